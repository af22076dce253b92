import sys
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib.admin.apps import AdminConfig

_POSTGRES = "django.contrib.postgres"


class Admin(AdminConfig):
    default_site = "config.site.Site"

    def ready(self) -> None:
        if not settings.SCALED_OUT and _POSTGRES not in sys.modules:
            _import_without_postgres("unfold.overrides", "rest_framework.compat")
        super().ready()


def _import_without_postgres(*names: str) -> None:
    """These load PostgreSQL's driver if they can, which costs 8 MB that an embedded installation has no use for."""
    modules: dict[str, Any] = sys.modules
    modules[_POSTGRES] = None
    try:
        for name in names:
            import_module(name)
    finally:
        del modules[_POSTGRES]
