"""The page behind a one-time link."""

from django.contrib.auth import login
from django.contrib.auth.forms import SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from accounts import actions


@never_cache
def welcome(request: HttpRequest, secret: str) -> HttpResponse:
    try:
        invitation = actions.open_invitation(secret)
    except Http404:
        return render(request, "accounts/link_used.html", status=404)
    data = request.POST if request.method == "POST" else None
    form: SetPasswordForm[User] | UserCreationForm[User]
    form = SetPasswordForm(invitation.user, data) if invitation.user else UserCreationForm(data)
    if not form.is_valid():
        return render(request, "accounts/welcome.html", {"form": form, "invited": invitation.user})
    user = form.save(commit=False)
    actions.accept(invitation, user)
    login(request, user)
    return redirect("/")
