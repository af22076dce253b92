"""What holds for every request: its size, and the Content-Security-Policy of its answer."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse

from skills.importers.parsing import MAX_BYTES

View = Callable[[HttpRequest], HttpResponse]

NOBODY = "'none'"
STRICT = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'"
# The admin's theme evaluates Alpine.js expressions and sets its colours inline. Inline scripts stay forbidden.
STAFF = f"{STRICT}; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"


def size_limit(view: View) -> View:
    """Refuses by the declared length, before anything parses the body."""

    def respond(request: HttpRequest) -> HttpResponse:
        length = request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > MAX_BYTES + 65_536:
            return JsonResponse({"detail": f"The upload is too large: the limit is {MAX_BYTES >> 20} MB."}, status=413)
        return view(request)

    return respond


def content_security_policy(view: View) -> View:
    def respond(request: HttpRequest) -> HttpResponse:
        response = view(request)
        policy = STAFF if request.path.startswith(("/admin/", "/audit/")) else STRICT
        framers = " ".join(settings.ENV.SKILLDESK_EMBED_ORIGINS) if request.path == "/panel/" else ""
        response.headers.setdefault("Content-Security-Policy", f"{policy}; frame-ancestors {framers or NOBODY}")
        return response

    return respond
