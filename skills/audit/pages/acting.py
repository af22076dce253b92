"""The pages on which something is done about a finding."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from accounts.roles import Role, has_role
from skills import catalogue
from skills.actions import audits
from skills.actions.catalogue import WouldBreak
from skills.audit import report
from skills.audit.counts import Period
from skills.audit.privacy import Viewer, masked
from skills.definition import Invalid
from skills.editing import Loosens
from skills.errors import Conflict
from skills.models import AuditAction, RoutingRecord, SavedAudit
from skills.staff_pages import needs, page, proposal_diffs
from skills.storable import clean_text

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


@needs(Role.REVIEWER)
def actions(request: HttpRequest, user: User) -> HttpResponse:
    for verb, decide in {"undo": audits.undo, "reject": audits.reject}.items():
        if (number := request.POST.get(verb, "")).isdecimal() and len(number) < 18:
            try:
                decide(user, get_object_or_404(AuditAction, pk=number))
            except (Invalid, Conflict) as error:
                messages.error(request, str(error))
            return redirect("audit-actions")
    listed = Paginator(AuditAction.objects.select_related("proposed_by", "decided_by"), 30).get_page(
        request.GET.get("page")
    )
    states = {"proposed": _("Proposed"), "applied": _("Applied"), "undone": _("Undone"), "rejected": _("Rejected")}
    shown = [
        {"action": one, "title": TITLES[one.kind], "state": states[one.state], "can_undo": audits.can_undo(one)}
        for one in listed
    ]
    return page(
        request, "audit/actions.html", _("Changes"), rows=listed, actions=shown, may_apply=has_role(user, Role.OPERATOR)
    )


class KeepForm(forms.Form):
    finding = forms.CharField(max_length=400, widget=forms.HiddenInput)
    reason = forms.CharField(label=gettext_lazy("Reason"), max_length=500)
    until = forms.DateField(label=gettext_lazy("Until"), widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))


@needs(Role.REVIEWER)
def keep(request: HttpRequest, user: User) -> HttpResponse:
    initial = {"finding": request.GET.get("finding"), "until": timezone.localdate() + timedelta(days=90)}
    form = KeepForm(request.POST or None, initial=initial, label_suffix="")
    if "stop" in request.POST:
        audits.stop_keeping(user, request.POST["stop"])
    elif form.is_valid():
        audits.keep(user, **form.cleaned_data)
    else:
        return page(request, "audit/keep.html", _("Keep"), form=form)
    return redirect("audit")


@needs(Role.REVIEWER)
def review_queue(request: HttpRequest, user: User) -> HttpResponse:
    """Messages that users rated, or explained by picking a skill."""
    skills = catalogue.current()
    viewer = Viewer.of(user, skills)
    signalled = RoutingRecord.objects.filter(awaits_review=True, follow_up=False).order_by("-created_at")
    rows = [
        {
            "record": record,
            "text": masked(record.text),
            "skill": record.corrected_to or (record.chosen[0] if record.chosen and record.rating > 0 else ""),
        }
        for record in signalled[:200]
        if viewer.may_quote(record)
    ]
    return page(request, "audit/review.html", _("Review queue"), rows=rows[:50], names=list(skills.entries)[:2000])


@require_POST
@needs(Role.REVIEWER)
def review(request: HttpRequest, user: User, trace: UUID) -> HttpResponse:
    record, kind, skill = (
        get_object_or_404(RoutingRecord, pk=trace),
        request.POST.get("do", ""),
        request.POST.get("skill", "").strip(),
    )
    if not Viewer.of(user, catalogue.current()).may_quote(record):
        raise Http404
    given = {"skill": skill, "message": masked(record.text)}
    try:
        if kind in ("example", "case") and has_role(user, Role.OPERATOR):
            audits.apply(user, AuditAction(kind=kind, arguments=given, proposed_by=user))
        elif kind in ("example", "case"):
            audits.propose(user, kind, given, "", record)
    except WouldBreak:
        audits.review(user, record, skill)
        return redirect(f"/audit/act/{kind}/?proposal={audits.propose(user, kind, given, '', record).pk}")
    except Invalid as error:
        messages.error(request, str(error))
    else:
        audits.review(user, record, skill if kind != "dismiss" else "")
    return redirect("audit-review")


@needs(Role.REVIEWER)
def saved(request: HttpRequest, user: User) -> HttpResponse:
    def now() -> report.Report:
        return report.audit(user, Period.of_days(report.DEFAULT_DAYS))

    if request.method == "POST":
        try:
            report.save(clean_text(request.POST.get("label", "")), now())
        except Invalid as error:
            messages.error(request, str(error))
        return redirect("audit-saved")
    earlier, later = (
        SavedAudit.objects.filter(label=clean_text(request.GET.get(side, ""))).first() for side in ("earlier", "later")
    )
    compared = report.compare(earlier, later or now()) if earlier else {}
    titles = {
        "new": _("New"),
        "resolved": _("Resolved"),
        "remaining": _("Remaining"),
        "not_judged_yet": _("Too little traffic to tell"),
    }
    sections = [(titles[state], findings) for state, findings in compared.items()]
    return page(
        request,
        "audit/saved.html",
        _("Saved audits"),
        audits=SavedAudit.objects.only("label", "created_at")[:200],
        sections=sections,
    )
