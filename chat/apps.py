from importlib import import_module

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ChatConfig(AppConfig):
    name = "chat"
    verbose_name = _("Chat")

    def ready(self) -> None:
        from chat import tasks  # It imports models, so it can't be imported earlier.

        tasks.register()
        for module in ("chat.turns.receivers", "chat.actions.personal_data"):
            import_module(module)  # Each connects its signal receivers.
