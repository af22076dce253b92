"""The page on which users look after their own password, tokens and data."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import logout, update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import PasswordChangeForm
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from accounts.access import requester
from accounts.actions import issue_token, revoke_token
from accounts.host import is_customer
from chat import personal_data
from skills.errors import Conflict


@never_cache
@login_required
def page(request: HttpRequest) -> HttpResponse:
    user, wish = requester(request), request.POST.get("do")
    form = PasswordChangeForm(user, request.POST if wish == "password" else None)
    form.fields["old_password"].widget.attrs.pop("autofocus")
    context: dict[str, Any] = {"form": form, "tokens": user.tokens.filter(expires_at=None).order_by("-created_at")}
    context["customer"] = is_customer(user)  # A token of their own would outlast what the host says of them.
    if wish == "password" and form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, _("Your password is changed."))
        return redirect("account")
    if wish == "token" and not context["customer"]:
        context["secret"] = issue_token(user)
    elif token := request.POST.get("revoke"):
        revoke_token(user, token)
    elif wish in ("erase", "leave") and request.POST.get("confirm", "").strip() != user.username:
        messages.error(request, _("Nothing was deleted. Type your user name to confirm."))
    elif wish in ("erase", "leave"):
        try:
            personal_data.erase(user, account_too=wish == "leave")
        except Conflict as error:
            messages.error(request, str(error))
        else:
            if wish == "leave":
                logout(request)
            return redirect("chat")
    return render(request, "accounts/account.html", context)


@login_required
def download(request: HttpRequest) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="my-data.json"'}
    return JsonResponse(
        personal_data.collect(requester(request)), headers=headers, json_dumps_params={"ensure_ascii": False}
    )
