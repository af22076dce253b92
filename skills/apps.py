from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SkillsConfig(AppConfig):
    name = "skills"
    verbose_name = _("Catalogue")

    def ready(self) -> None:
        import skills.tasks  # noqa: F401 (registers the jobs)
