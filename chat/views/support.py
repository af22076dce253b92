"""The page on which support answers conversations that are handed off."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import ensure_csrf_cookie

from accounts.roles import Role
from chat.views.rendering import render_page


@login_required
@ensure_csrf_cookie
def support_page(request: HttpRequest) -> HttpResponse:
    return render_page(request, "chat/support.html", Role.SUPPORT)
