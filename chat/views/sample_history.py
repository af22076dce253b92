"""The audit page's buttons that add and remove sample history."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from accounts.access import requester
from accounts.roles import Role
from chat.actions import samples
from skills.lib.errors import Conflict


@require_POST
def add_or_remove(request: HttpRequest) -> HttpResponse:
    requester(request, Role.OPERATOR)
    try:
        samples.remove_history() if "remove" in request.POST else samples.start_adding_history()
    except Conflict as error:
        messages.error(request, str(error))
    return redirect("audit")
