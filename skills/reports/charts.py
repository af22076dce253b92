"""Bar charts by day, drawn as SVG by a template."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from django.utils.translation import gettext as _

from skills.audit.counts import Counts


def _chart(
    title: str,
    days: Sequence[date],
    values: Mapping[date, float],
    overall: float | None,
    unit: str = "",
    marks: Sequence[date] = (),
) -> dict[str, Any]:
    top = 100 if unit == "%" else max(values.values(), default=0) or 1
    bars = [
        {"x": x, "day": day, "value": round(values[day]), "height": round(100 * values[day] / top)}
        for x, day in enumerate(days)
        if day in values
    ]
    return {
        "title": title,
        "total": "–" if overall is None else f"{overall:,.0f}{unit}",
        "top": f"{top:,.0f}{unit}",
        "days": days,
        "bars": bars,
        "marks": [days.index(day) for day in marks if day in days],
    }


def total(title: str, days: Sequence[date], values: Mapping[date, float], marks: Sequence[date] = ()) -> dict[str, Any]:
    return _chart(title, days, values, sum(values.values()), marks=marks)


def success(days: Sequence[date], calls: Mapping[date, Counts], marks: Sequence[date] = ()) -> dict[str, Any]:
    pairs = {day: (own.succeeded, own.succeeded + own.failed) for day, own in calls.items()}
    return ratio(_("Calls that succeeded"), days, pairs, "%", marks)


def ratio(
    title: str, days: Sequence[date], pairs: Mapping[date, tuple[float, float]], unit: str, marks: Sequence[date] = ()
) -> dict[str, Any]:
    """Each day's part over its whole, and for the period the sum of parts over the sum of wholes."""
    scale = 100 if unit == "%" else 1
    whole = sum(of for _part, of in pairs.values())
    overall = scale * sum(part for part, _of in pairs.values()) / whole if whole else None
    return _chart(
        title, days, {day: scale * part / of for day, (part, of) in pairs.items() if of}, overall, unit, marks
    )
