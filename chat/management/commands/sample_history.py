from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from tqdm import tqdm

from chat.actions import samples
from skills.lib.errors import Conflict
from skills.management.embedding_progress import prepare_embeddings


class Command(BaseCommand):
    help = "Add sample traffic for the shop, so that the audit has every kind of finding to show."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--remove", action="store_true")

    def handle(self, *args: Any, **options: Any) -> str:
        try:
            if options["remove"]:
                samples.remove_history()
                return "The sample history is removed."
            prepare_embeddings(self.stderr, download=False)
            with tqdm(desc="Sample conversations", disable=None, leave=False) as bar:

                def show_progress(done: int, total: int) -> None:
                    bar.total = total
                    bar.update(done - bar.n)

                return (
                    f"Added {samples.add_history(show_progress)} sample turns. See /audit/, or run `skilldesk audit`."
                )
        except Conflict as error:
            raise CommandError(error) from None
