from typing import Any

from celery import current_app
from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from chat.management import running


class Command(BaseCommand):
    help = "Run turns, background skills and the periodic jobs of a scaled-out deployment."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--queue", choices=["turns", "jobs"], help="take only this kind of work")

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.SCALED_OUT:
            raise CommandError(
                "A worker needs DATABASE_URL and REDIS_URL. Without them, `skilldesk serve` does this work."
            )
        running.start(self.stdout)
        current_app.worker_main(
            ["worker", "--pool", "threads", "--concurrency", "256", "--queues", options["queue"] or "turns,jobs"]
        )
