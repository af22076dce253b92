"""The review queue."""

from contextlib import suppress
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.roles import Role, has_role
from skills.actions import audits
from skills.actions.catalogue import NeedsConsent
from skills.audit.review_queue import remedy_arguments, waiting_items
from skills.catalogue.snapshot import current_catalogue
from skills.definitions.definition import Invalid
from skills.evaluation.privacy import MessageViewer
from skills.lib.errors import Conflict
from skills.models import AuditAction, RoutingRecord
from skills.staff.pages import render_staff_page, role_required
from skills.staff.previews import consent_from, report_saved


@role_required(Role.REVIEWER)
def review_queue(request: HttpRequest, user: User) -> HttpResponse:
    """Messages that users rated, or explained by picking a skill."""
    return _render_queue(request, user)


def _render_queue(
    request: HttpRequest, user: User, refused: RoutingRecord | None = None, error: str = ""
) -> HttpResponse:
    """Render the queue. `error` is shown beside the `refused` message, or above the queue if that has left it."""
    skills = current_catalogue()
    rows = waiting_items(MessageViewer.of(user, skills))
    if error and all(row.record != refused for row in rows):
        messages.error(request, error)
    context = {"rows": rows, "names": list(skills.entries)[:2000], "refused": refused, "error": error}
    return render_staff_page(request, "audit/review.html", _("Review queue"), **context)


def quotable_record(user: User, trace: UUID | str) -> RoutingRecord:
    """The routing record of a message that this user may read. Raises Http404."""
    with suppress(ValidationError):
        record = get_object_or_404(RoutingRecord, pk=trace)
        if MessageViewer.of(user, current_catalogue()).may_quote(record):
            return record
    raise Http404


@require_POST
@role_required(Role.REVIEWER)
def review_message(request: HttpRequest, user: User, trace: UUID) -> HttpResponse:
    """Dismiss a message, or make it an example or a case: at once for an operator, as a proposal for a reviewer."""
    record, kind, skill = quotable_record(user, trace), request.POST.get("do"), request.POST.get("skill", "").strip()
    if kind not in ("example", "case"):
        audits.dismiss_message(user, record)
        return redirect("audit-review")
    given = {"skill": skill} | remedy_arguments(record, MessageViewer.of(user, current_catalogue()))
    action = AuditAction(kind=kind, arguments=given, proposed_by=user, record=record)
    try:
        if has_role(user, Role.OPERATOR):
            report_saved(request, audits.apply_action(user, action, consent_from(request)))
        elif audits.preview_action(user, action).concerns:
            return _redirect_to_preview(kind, record, skill)
        else:
            audits.propose_action(user, action)
            messages.success(request, _("Proposed. An operator decides it under Changes."))
    except NeedsConsent:
        return _redirect_to_preview(kind, record, skill)
    except Invalid as error:
        return _render_queue(request, user, record, str(error) if error.entry else " ".join(error.fields.values()))
    except Conflict as error:
        messages.error(request, str(error))
    return redirect("audit-review")


def _redirect_to_preview(kind: str, record: RoutingRecord, skill: str) -> HttpResponse:
    return redirect(reverse("audit-act", args=[kind], query={"record": str(record.pk), "skill": skill}))
