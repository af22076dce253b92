"""Static files, served and compressed from where they are installed, so that there is no step to collect them."""

from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from servestatic import ServeStaticASGI
from starlette.middleware.gzip import GZipMiddleware

THEME_SECONDS = 3600


def _cache_admin_theme(headers: Any, path: str, url: str) -> None:
    """Let browsers keep the theme's twenty files. Our own are checked each time, since an upgrade changes them."""
    if url.removeprefix(settings.STATIC_URL).startswith(("unfold/", "admin/")):
        headers["Cache-Control"] = f"max-age={THEME_SECONDS}, public"


def static_files(otherwise: Any) -> Any:
    files = ServeStaticASGI(otherwise, max_age=0, add_headers_function=_cache_admin_theme)
    of_apps = [Path(app.path, "static") for app in apps.get_app_configs()]
    for folder in reversed([*settings.STATICFILES_DIRS, *of_apps]):  # The first to have a name wins, as in Django.
        if folder.is_dir():
            files.add_files(folder, settings.STATIC_URL)
    return GZipMiddleware(files, compresslevel=6)
