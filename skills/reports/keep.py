"""The page on which a finding is accepted for a while."""

from datetime import timedelta

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.roles import Role
from skills.actions import findings
from skills.definitions.definition import Invalid
from skills.lib.storable import storable_text
from skills.reports import titles
from skills.staff.pages import render_staff_page, role_required


class KeepForm(forms.Form):
    finding = forms.CharField(max_length=400, widget=forms.HiddenInput)
    reason = forms.CharField(label=gettext_lazy("Reason"), max_length=500)
    until = forms.DateField(label=gettext_lazy("Until"), widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))


@role_required(Role.REVIEWER)
def keep_page(request: HttpRequest, user: User) -> HttpResponse:
    if "stop" in request.POST:
        findings.stop_keeping(user, storable_text(request.POST["stop"]))
        messages.success(request, _("The finding is open again."))
        return redirect("audit")
    if not (key := request.POST.get("finding") or request.GET.get("finding")):
        return redirect("audit")
    initial = {"finding": key, "until": timezone.localdate() + timedelta(days=90)}
    form = KeepForm(request.POST or None, initial=initial, label_suffix="")
    if form.is_valid():
        try:
            findings.keep(user, **form.cleaned_data)
        except Invalid as error:
            form.add_error("until", error.fields["until"])
        else:
            messages.success(request, _("The finding is kept until %(until)s.") % form.cleaned_data)
            return redirect("audit")
    kind, *skills = key.split(":")
    subject = "" if kind == "unmet_demand" else " · ".join(skills)
    return render_staff_page(
        request, "audit/keep.html", _("Keep"), form=form, kind=titles.KIND_TITLES.get(kind, ""), subject=subject
    )
