"""The pages that show use and findings."""

import json
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.roles import Role, has_role
from skills import catalogue, tables, usage
from skills.audit import counts, report
from skills.audit.counts import Counts
from skills.audit.pages import charts
from skills.audit.pages.filters import Filters
from skills.audit.privacy import Viewer, masked
from skills.models import Call, DailyTurns, RoutingRecord, Skill, Traffic
from skills.staff_pages import download, needs, page

SHOWN_OF_A_KIND = 30
KIND_TITLES = {
    "failing": gettext_lazy("Failing"),
    "unused": gettext_lazy("Unused"),
    "overlap": gettext_lazy("Overlap"),
    "bad_arguments": gettext_lazy("Bad arguments"),
    "unmet_demand": gettext_lazy("Unmet demand"),
    "slow": gettext_lazy("Slow"),
    "repeated": gettext_lazy("Repeated"),
    "bloated": gettext_lazy("Bloated"),
    "rarely_used": gettext_lazy("Rarely used"),
    "description": gettext_lazy("Wording"),
}
COLUMNS = {
    "skill": gettext_lazy("Skill"),
    "domain": gettext_lazy("Domain"),
    "offered": gettext_lazy("Offered"),
    "chosen": gettext_lazy("Chosen"),
    "succeeded": gettext_lazy("Succeeded"),
    "failed": gettext_lazy("Failed"),
    "steps": gettext_lazy("As a step"),
    "mean_ms": gettext_lazy("Mean ms"),
}


def _funnel(filters: Filters, order: str) -> list[dict[str, Any]]:
    found, rows = counts.by_skill(filters.period), []
    for entry in catalogue.current().entries.values():
        if filters.period.domain in ("", entry.definition.domain):
            own = found.get(entry.id, Counts())
            rows.append(
                {"skill": entry.name, "domain": entry.definition.domain}
                | {name: getattr(own, name) or 0 for name in list(COLUMNS)[2:]}
            )
    key = order.removeprefix("-") if order.removeprefix("-") in COLUMNS else "chosen"
    return sorted(rows, key=lambda row: row[key], reverse=order.startswith("-"))


@needs(Role.REVIEWER)
def overview(request: HttpRequest, user: User) -> HttpResponse:
    filters = Filters(request)
    period, days = filters.period, filters.period.days
    found = report.audit(user, period, filters.grace)
    turns, calls = counts.turns_by(period, "day"), counts.by_day(period)
    graphs = [
        charts.chart(
            _("Turns"),
            days,
            {day: sums["turns"] for day, sums in turns.items()},
            sum(sums["turns"] for sums in turns.values()),
        ),
        charts.ratio(
            _("Served by a skill"), days, {day: (sums["served"], sums["turns"]) for day, sums in turns.items()}, "%"
        ),
        charts.ratio(
            _("Calls that succeeded"),
            days,
            {day: (own.succeeded, own.succeeded + own.failed) for day, own in calls.items()},
            "%",
        ),
        charts.ratio(
            _("Time for a turn"),
            days,
            {day: (sums["duration_ms"], sums["turns"]) for day, sums in turns.items()},
            " ms",
        ),
        charts.chart(
            _("Tokens"),
            days,
            {day: sums["tokens"] for day, sums in turns.items()},
            sum(sums["tokens"] for sums in turns.values()),
        ),
    ]
    by_kind = ((kind, [finding for finding in found.findings if finding.kind == kind]) for kind in report.KINDS)
    limit = {request.GET.get("all"): 1000}
    sections = [
        {
            "kind": kind,
            "title": KIND_TITLES[kind],
            "count": len(all_),
            "findings": all_[: limit.get(kind, SHOWN_OF_A_KIND)],
        }
        for kind, all_ in by_kind
        if all_
    ]
    order = request.GET.get("order", "-chosen")
    return page(
        request,
        "audit/overview.html",
        _("Audit"),
        filters=filters,
        report=found,
        charts=graphs,
        sections=sections,
        domains=sorted(counts.turns_by(period, "domain").items(), key=lambda item: -item[1]["turns"])[:20],
        columns=[(title, name if order == f"-{name}" else f"-{name}") for name, title in COLUMNS.items()],
        rows=Paginator(_funnel(filters, order), 50).get_page(request.GET.get("page")),
        has_samples=DailyTurns.objects.filter(traffic=Traffic.SAMPLE).exists(),
        may_apply=has_role(user, Role.OPERATOR),
    )


@needs(Role.REVIEWER)
def export(request: HttpRequest, user: User, name: str) -> HttpResponse:
    filters = Filters(request)
    subject, _dot, kind = name.partition(".")
    if subject == "usage":
        records = _funnel(filters, "skill")
        rows = [list(COLUMNS), *(list(record.values()) for record in records)]
    else:
        findings = report.audit(user, filters.period, filters.grace).findings
        records = [finding.as_json() for finding in findings]
        rows = [["kind", "cause", "skills", "summary", "suggestion", "messages"]]
        rows += [
            [
                f.kind,
                f.cause,
                " ".join(f.skills),
                f.evidence["summary"],
                f.suggestion,
                "\n".join(f.evidence.get("messages", [])),
            ]
            for f in findings
        ]
    if kind == "csv":
        return download(tables.to_csv(rows), name, "text/csv")
    return download(json.dumps({subject: records}, ensure_ascii=False, indent=2).encode(), name, "application/json")


@needs(Role.REVIEWER)
def skill(request: HttpRequest, user: User, name: str) -> HttpResponse:
    row, filters = get_object_or_404(Skill, name=name), Filters(request)
    days, found = filters.period.days, counts.by_day(filters.period, row.pk)
    revisions = list(row.revisions.defer("definition").order_by("-number")[:50])
    marks = [usage.day_of(revision.created_at) for revision in revisions]
    graphs = [
        charts.chart(
            str(COLUMNS[column]),
            days,
            values := {day: getattr(own, column) for day, own in found.items()},
            sum(values.values()),
            marks=marks,
        )
        for column in ("offered", "chosen")
    ]
    graphs.append(
        charts.ratio(
            _("Calls that succeeded"),
            days,
            {day: (own.succeeded, own.succeeded + own.failed) for day, own in found.items()},
            "%",
            marks,
        )
    )
    calls = row.calls.defer("result", "withheld").order_by("-created_at")[:20]
    context = {"skill": row, "filters": filters, "charts": graphs, "revisions": revisions, "calls": calls}
    return page(request, "audit/skill.html", row.name, may_apply=has_role(user, Role.OPERATOR), **context)


def _traces_starting(reference: str) -> tuple[UUID, UUID]:
    digits = reference.strip(" .").replace("-", "")
    try:
        return UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f")) if len(digits) >= 8 else UUID("")
    except ValueError:
        raise Http404 from None


@needs(Role.REVIEWER)
def trace(request: HttpRequest, user: User) -> HttpResponse:
    """Other people's calls show the names of their arguments, their codes and their times, and no values."""
    try:
        bounds = _traces_starting(request.GET.get("reference", ""))
    except Http404:
        return page(request, "audit/trace.html", _("Look up a turn"))
    record = RoutingRecord.objects.filter(trace__range=bounds).first()
    calls = (
        Call.objects.filter(trace__range=(record.trace,) * 2 if record else bounds)
        .select_related("revision")
        .order_by("created_at")
    )
    shown = [
        {
            "call": call,
            "arguments": call.shown_arguments if call.user_id == user.pk else ", ".join(_known_names(call)),
            "summary": call.result["summary"] if call.result and call.user_id == user.pk else "",
        }
        for call in calls[:200]
    ]
    readable = record and Viewer.of(user, catalogue.current()).may_quote(record)
    text = masked(record.text) if record and readable else ""
    fault = record.fault.partition(" (")[0] if record and not has_role(user, Role.ADMIN) else record and record.fault
    return page(request, "audit/trace.html", _("Look up a turn"), record=record, text=text, fault=fault, calls=shown)


def _known_names(call: Call) -> list[str]:
    known = call.revision.parsed.properties if call.revision else {}
    return [name if name in known else "?" for name in call.arguments]
