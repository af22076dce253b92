from importlib import import_module

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ChatConfig(AppConfig):
    name = "chat"
    verbose_name = _("Chat")

    def ready(self) -> None:
        for module in ("chat.turns.receivers", "chat.actions.personal_data", "chat.tasks"):
            import_module(module)  # Each registers signal receivers or jobs.
