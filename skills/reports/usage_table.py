"""The table of each skill's use, for the overview and the export."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from skills.audit import counts
from skills.audit.counts import Counts, Period
from skills.audit.facts import audited_entries
from skills.catalogue.snapshot import current_catalogue

COUNT_COLUMNS = {
    "offered": _("Offered"),
    "ranked": _("Ranked"),
    "carried": _("Carried"),
    "chosen": _("Chosen"),
    "succeeded": _("Succeeded"),
    "failed": _("Failed"),
    "steps": _("As a step"),
    "mean_ms": _("Mean ms"),
    "refused": _("Refused"),
}
COLUMNS = {"skill": _("Skill"), "domain": _("Domain"), **COUNT_COLUMNS}
EXPORTED_COLUMNS = sorted(COLUMNS, key=lambda name: name in ("ranked", "carried"))
"""Newer columns go last, so that a program which reads an export by position keeps working."""


def usage_rows(period: Period, order: str) -> list[dict[str, Any]]:
    """Return a row for each skill, sorted by the column that `order` names. A leading minus sign reverses it."""
    found = counts.by_skill(period)
    rows: list[dict[str, Any]] = [
        {"skill": entry.name, "domain": entry.definition.domain}
        | {name: getattr(found.get(entry.id, Counts()), name) or 0 for name in COUNT_COLUMNS}
        for entry in audited_entries(current_catalogue())
        if period.domain in ("", entry.definition.domain)
    ]
    column = order.removeprefix("-") if order.removeprefix("-") in COLUMNS else "chosen"
    return sorted(rows, key=lambda row: row[column], reverse=order.startswith("-"))
