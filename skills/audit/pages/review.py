"""The review queue."""

from uuid import UUID

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.roles import Role, has_role
from skills import catalogue
from skills.actions import audits
from skills.actions.catalogue import WouldBreak
from skills.audit.privacy import Viewer, masked
from skills.audit.review_queue import waiting_items
from skills.definition import Invalid
from skills.models import AuditAction, RoutingRecord
from skills.staff_pages import needs, page


@needs(Role.REVIEWER)
def review_queue(request: HttpRequest, user: User) -> HttpResponse:
    """Messages that users rated, or explained by picking a skill."""
    skills = catalogue.current()
    rows = waiting_items(Viewer.of(user, skills))
    return page(request, "audit/review.html", _("Review queue"), rows=rows, names=list(skills.entries)[:2000])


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
