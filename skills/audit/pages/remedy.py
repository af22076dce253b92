"""The page on which a remedy for a finding is previewed, then proposed or applied."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.roles import Role, has_role
from skills import catalogue
from skills.actions import audits
from skills.audit.privacy import Viewer
from skills.definition import Invalid
from skills.editing import Loosens
from skills.errors import Conflict
from skills.models import AuditAction
from skills.staff_pages import needs, page, proposal_diffs

TITLES = {
    "disable": gettext_lazy("Disable"),
    "retire": gettext_lazy("Retire"),
    "merge": gettext_lazy("Merge"),
    "separate": gettext_lazy("Add a “when not” to both"),
    "draft": gettext_lazy("Start a draft skill"),
    "example": gettext_lazy("Add as an example"),
    "case": gettext_lazy("Add as a case"),
}


def _text(label: str, *, lines: int = 1, **options: Any) -> forms.CharField:
    return forms.CharField(
        label=label, max_length=5000, widget=forms.Textarea({"rows": lines}) if lines > 1 else None, **options
    )


def _form(kind: str, data: dict[str, str]) -> forms.Form:
    skill, other = data.get("skill", ""), data.get("other", "")
    pointer = _("Finish the sentence, such as: The user wants …: use %(name)s.")
    fields = {
        "merge": {"skill": _text(_("Skill")), "other": _text(_("Merge into"))},
        "separate": {
            "skill": _text(_("Skill")),
            "skill_when_not": _text(_("When not"), lines=2, help_text=pointer % {"name": other}),
            "other": _text(_("The other skill")),
            "other_when_not": _text(_("When not"), lines=2, help_text=pointer % {"name": skill}),
        },
        "draft": {
            "name": _text(_("Name")),
            "description": _text(_("What it does"), lines=2),
            "messages": _text(_("Examples"), lines=6, required=False),
        },
        **{name: {"skill": _text(_("Skill")), "message": _text(_("Message"), lines=2)} for name in ("example", "case")},
    }.get(kind) or {"skill": _text(_("Skill"))}
    complete = all(data.get(name) for name, field in fields.items() if field.required)
    form = forms.Form(data if complete or "do" in data else None, initial=data, label_suffix="")
    form.fields = {**fields, "reason": _text(_("Reason"), required=False)}
    return form


def _proposed(user: User, kind: str, number: str) -> AuditAction | None:
    if not (number.isdecimal() and len(number) < 18):
        return None
    action, viewer = get_object_or_404(AuditAction, pk=number, kind=kind), Viewer.of(user, catalogue.current())
    skill = action.arguments.get("skill", "")
    if not (viewer.may_quote(action.record, skill) if action.record else viewer.may_read([skill])):
        action.arguments = action.subject
    return action


@needs(Role.REVIEWER)
def act(request: HttpRequest, user: User, kind: str) -> HttpResponse:
    if kind not in TITLES:
        raise Http404
    proposed = _proposed(user, kind, request.GET.get("proposal", ""))
    form = _form(
        kind,
        request.POST.dict() or (proposed.arguments | {"reason": proposed.reason} if proposed else request.GET.dict()),
    )
    context: dict[str, Any] = {"form": form, "may_apply": has_role(user, Role.OPERATOR)}
    if form.is_valid():
        given, wish = dict(form.cleaned_data), request.POST.get("do")
        action = proposed or AuditAction(kind=kind, proposed_by=user)
        action.reason, action.arguments = given.pop("reason")[:500], given
        try:
            if wish == "propose":
                audits.propose(user, kind, given, action.reason)
            elif wish in ("save", "force"):
                audits.apply(user, action, force=wish == "force")
            if wish in ("propose", "save", "force"):
                return redirect("audit-actions")
        except (Invalid, Conflict, Loosens) as error:
            form.add_error(None, str(error))
        try:
            proposal, context["preview"] = audits.rehearse(user, kind, given)
            context["changes"] = proposal_diffs(proposal)
        except Invalid as error:
            if not form.errors:
                form.add_error(None, str(error))
    return page(request, "audit/act.html", str(TITLES[kind]), **context)
