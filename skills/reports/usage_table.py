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
    "refused": _("Refused"),
    "declined": _("User declined"),
    "waiting": _("Waiting"),
    "steps": _("As a step"),
    "mean_ms": _("Mean ms"),
}
COLUMNS = {"skill": _("Skill"), "domain": _("Domain"), **COUNT_COLUMNS}
_NEWER_COLUMNS = ["refused", "ranked", "carried", "declined", "waiting"]
EXPORTED_COLUMNS = [name for name in COLUMNS if name not in _NEWER_COLUMNS] + _NEWER_COLUMNS
"""Newer columns go last, so that a program which reads an export by position keeps working."""


def usage_rows(period: Period, order: str) -> list[dict[str, Any]]:
    """Return a row for each skill, sorted by the column that `order` names. A leading minus sign reverses it."""
    found, waiting = counts.by_skill(period), counts.open_calls(period)

    def figure(skill_id: int, column: str) -> int:
        return waiting[skill_id] if column == "waiting" else getattr(found.get(skill_id, Counts()), column) or 0

    rows: list[dict[str, Any]] = [
        {"skill": entry.name, "domain": entry.definition.domain}
        | {name: figure(entry.id, name) for name in COUNT_COLUMNS}
        for entry in audited_entries(current_catalogue())
        if period.domain in ("", entry.definition.domain)
    ]
    column = order.removeprefix("-") if order.removeprefix("-") in COLUMNS else "chosen"
    return sorted(rows, key=lambda row: row[column], reverse=order.startswith("-"))
