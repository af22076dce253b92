"""What an orchestrator asks: whether this process lives, and whether it can serve."""

from collections.abc import Callable

from django.conf import settings
from django.core.cache import cache
from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse

from config import metrics
from config.middleware import View
from skills.models import CatalogueVersion


def alive(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> HttpResponse:
    checks = {"database": _database_answers()} | ({"redis": _redis_answers()} if settings.SCALED_OUT else {})
    well = all(checks.values())
    return JsonResponse({"status": "ok" if well else "unavailable", **checks}, status=200 if well else 503)


def _database_answers() -> bool:
    try:
        CatalogueVersion.objects.exists()
    except Error:
        return False
    return True


def _redis_answers() -> bool:
    cache.set("ready", True)
    return bool(cache.get("ready"))


PROBES: dict[str, Callable[[HttpRequest], HttpResponse]] = {
    "/healthz": alive,
    "/readyz": ready,
    "/metrics": metrics.page,
}


def probes(view: View) -> View:
    """Answers before the checks of host and scheme, since a probe comes to a process's own address, without TLS."""
    return lambda request: PROBES.get(request.path, view)(request)
