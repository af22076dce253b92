"""One skill's use over time, with its latest calls and revisions."""

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from accounts.roles import Role, has_role
from skills.audit import counts
from skills.catalogue.snapshot import current_catalogue
from skills.execution import usage
from skills.models import Skill
from skills.reports import charts, titles
from skills.reports.filters import AuditFilterForm
from skills.staff.pages import render_staff_page, role_required, skill_title


@role_required(Role.REVIEWER)
def skill_usage(request: HttpRequest, user: User, name: str) -> HttpResponse:
    row, filters = get_object_or_404(Skill, name=name), AuditFilterForm(request, dates_only=True)
    days, found = filters.period.days, counts.by_day(filters.period, row.pk)
    revisions = list(row.revisions.defer("definition").order_by("-number")[:50])
    edited = [usage.day_of(revision.created_at) for revision in revisions]
    return render_staff_page(
        request,
        "audit/skill.html",
        skill_title(row),
        skill=row,
        successor=current_catalogue().find(row.name) if row.retired_at else None,
        filters=filters,
        charts=[
            charts.total_chart(_("Offered"), days, {day: own.offered for day, own in found.items()}, edited),
            charts.total_chart(_("Ranked"), days, {day: own.ranked for day, own in found.items()}, edited),
            charts.total_chart(_("Chosen"), days, {day: own.chosen for day, own in found.items()}, edited),
            charts.success_chart(days, found, edited),
        ],
        revisions=revisions,
        calls=[
            {"call": call, "entrance": titles.ENTRANCE_TITLES[call.entrance], "outcome": titles.call_outcome(call)}
            for call in row.calls.defer("result", "withheld").order_by("-created_at")[:20]
        ],
        may_apply=has_role(user, Role.OPERATOR),
    )
