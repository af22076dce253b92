"""The page on which a finding is accepted for a while."""

from datetime import timedelta

from django import forms
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.roles import Role
from skills.actions import findings
from skills.staff_pages import needs, page


class KeepForm(forms.Form):
    finding = forms.CharField(max_length=400, widget=forms.HiddenInput)
    reason = forms.CharField(label=gettext_lazy("Reason"), max_length=500)
    until = forms.DateField(label=gettext_lazy("Until"), widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))


@needs(Role.REVIEWER)
def keep(request: HttpRequest, user: User) -> HttpResponse:
    initial = {"finding": request.GET.get("finding"), "until": timezone.localdate() + timedelta(days=90)}
    form = KeepForm(request.POST or None, initial=initial, label_suffix="")
    if "stop" in request.POST:
        findings.stop_keeping(user, request.POST["stop"])
    elif form.is_valid():
        findings.keep(user, **form.cleaned_data)
    else:
        return page(request, "audit/keep.html", _("Keep"), form=form)
    return redirect("audit")
