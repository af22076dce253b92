"""Serves and compresses static files from where they are installed, so that `collectstatic` isn't needed."""

from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from servestatic import ServeStaticASGI
from starlette.middleware.gzip import GZipMiddleware

THEME_MAX_AGE_SECONDS = 3600


def _cache_admin_theme(headers: Any, path: str, url: str) -> None:
    """Let browsers keep the theme's twenty files. Our own are checked each time, since an upgrade changes them."""
    if url.removeprefix(settings.STATIC_URL).startswith(("unfold/", "admin/")):
        headers["Cache-Control"] = f"max-age={THEME_MAX_AGE_SECONDS}, public"


def static_files(fallback: Any) -> Any:
    files = ServeStaticASGI(fallback, max_age=0, add_headers_function=_cache_admin_theme)
    app_folders = [Path(app.path, "static") for app in apps.get_app_configs()]
    for folder in reversed([*settings.STATICFILES_DIRS, *app_folders]):  # As in Django, the first folder wins a clash.
        if folder.is_dir():
            files.add_files(folder, settings.STATIC_URL)
    return GZipMiddleware(files, compresslevel=6)
