"""Looks up a turn by the reference that its user was shown."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from accounts.roles import Role, has_role
from skills.catalogue.snapshot import current_catalogue
from skills.evaluation.masking import masked
from skills.evaluation.privacy import MessageViewer
from skills.models import Call, RoutingRecord
from skills.reports.titles import call_outcome
from skills.staff.pages import render_staff_page, role_required

SHORTEST_REFERENCE = 8


@role_required(Role.REVIEWER)
def look_up_turn(request: HttpRequest, user: User) -> HttpResponse:
    bounds = _trace_range(request.GET.get("reference", ""))
    context = _turn_context(bounds, user) if bounds else {}
    return render_staff_page(request, "audit/trace.html", _("Look up a turn"), **context)


def _trace_range(reference: str) -> tuple[UUID, UUID] | None:
    """The lowest and highest id that start with this reference."""
    digits = reference.strip(" .").replace("-", "")
    with suppress(ValueError):
        if len(digits) >= SHORTEST_REFERENCE:
            return UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))
    return None


def _turn_context(bounds: tuple[UUID, UUID], user: User) -> dict[str, Any]:
    record = RoutingRecord.objects.filter(trace__range=bounds).first()
    calls = Call.objects.filter(trace__range=(record.trace, record.trace) if record else bounds)
    context: dict[str, Any] = {
        "record": record,
        "calls": [_call_row(call, user) for call in calls.select_related("revision").order_by("created_at")[:200]],
    }
    if record:
        context["text"] = masked(record.text) if MessageViewer.of(user, current_catalogue()).may_quote(record) else ""
        context["fault"] = record.fault if has_role(user, Role.ADMIN) else record.fault.partition(" (")[0]
    return context


def _call_row(call: Call, user: User) -> dict[str, Any]:
    """Return what a user may see of a call. For other people's calls, that is argument names, codes and times."""
    row = {"call": call, "outcome": call_outcome(call)}
    if call.user_id == user.pk:
        return row | {"arguments": call.shown_arguments, "summary": (call.result or {}).get("summary", "")}
    known = call.revision.parsed.properties if call.revision else {}
    return row | {"arguments": ", ".join(name if name in known else "?" for name in call.arguments)}
