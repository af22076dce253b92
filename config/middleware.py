"""Middleware that limits a request's size, and sets the response's Content-Security-Policy."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse

from skills.importers.parsing import MAX_FILE_BYTES

GetResponse = Callable[[HttpRequest], HttpResponse]

NO_FRAME_ANCESTORS = "'none'"
STRICT_POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'"
# The admin's theme evaluates Alpine.js expressions and sets its colours inline. Inline scripts stay forbidden.
STAFF_POLICY = (
    f"{STRICT_POLICY}; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"
)


def size_limit(get_response: GetResponse) -> GetResponse:
    """Refuse a request whose Content-Length is too large, before anything parses its body."""

    def middleware(request: HttpRequest) -> HttpResponse:
        length = request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > MAX_FILE_BYTES + 65_536:
            return JsonResponse(
                {"detail": f"The upload is too large: the limit is {MAX_FILE_BYTES >> 20} MB."}, status=413
            )
        return get_response(request)

    return middleware


def content_security_policy(get_response: GetResponse) -> GetResponse:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        policy = STAFF_POLICY if request.path.startswith(("/admin/", "/audit/")) else STRICT_POLICY
        ancestors = " ".join(settings.ENV.SKILLDESK_EMBED_ORIGINS) if request.path == "/panel/" else ""
        response.headers.setdefault(
            "Content-Security-Policy", f"{policy}; frame-ancestors {ancestors or NO_FRAME_ANCESTORS}"
        )
        return response

    return middleware
