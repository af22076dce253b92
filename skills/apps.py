from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SkillsConfig(AppConfig):
    name = "skills"
    verbose_name = _("Catalogue")

    def ready(self) -> None:
        from skills import tasks  # It imports models, so it can't be imported earlier.

        tasks.register()
