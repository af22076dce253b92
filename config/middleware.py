"""The Content-Security-Policy of every page."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

View = Callable[[HttpRequest], HttpResponse]

STRICT = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
# The admin's theme evaluates Alpine.js expressions and sets its colours inline. Inline scripts stay forbidden.
STAFF = f"{STRICT}; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"


def content_security_policy(view: View) -> View:
    def respond(request: HttpRequest) -> HttpResponse:
        response = view(request)
        policy = STAFF if request.path.startswith(("/admin/", "/audit/")) else STRICT
        response.headers.setdefault("Content-Security-Policy", policy)
        return response

    return respond
