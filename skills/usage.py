"""Keeps the daily counts, in the same transactions as the things that they count."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from skills.models import Call, DailyUsage, Skill, Traffic
from skills.results import Code, Status

COUNTS = ("offered", "chosen", "succeeded", "failed", "steps")
NOT_FAILURES = (Code.DECLINED, Code.STOPPED)


def count_offered(skill_ids: Iterable[int], traffic: str, at: datetime) -> None:
    _add(sorted(skill_ids), traffic, at, {"offered": 1})


def count_call(call: Call) -> None:
    if call.skill_id is None:
        return
    succeeded = call.status == Status.SUCCESS
    own = {"chosen": 1, "succeeded": int(succeeded), "failed": int(not succeeded and call.code not in NOT_FAILURES)}
    _add([call.skill_id], call.traffic, call.created_at, {"steps": 1} if call.parent_id else own)


def _add(skill_ids: list[int], traffic: str, at: datetime, amounts: dict[str, int]) -> None:
    """One upsert, which both databases make atomic. The ORM's can only overwrite, not add."""
    if not skill_ids:
        return
    table = DailyUsage._meta.db_table
    day = timezone.localdate(at, timezone.get_default_timezone())
    rows = [(day.isoformat(), skill_id, traffic, *amounts.values()) for skill_id in skill_ids]
    values = ", ".join([f"({', '.join(['%s'] * len(rows[0]))})"] * len(rows))
    sums = ", ".join(f"{name} = {table}.{name} + excluded.{name}" for name in amounts)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} (day, skill_id, traffic, {', '.join(amounts)}) VALUES {values} "
            f"ON CONFLICT (day, skill_id, traffic) DO UPDATE SET {sums}",
            [value for row in rows for value in row],
        )


def totals(days: int) -> QuerySet[Skill, dict[str, Any]]:
    """Each skill's counts over the last days, today included."""
    since = timezone.localdate() - timedelta(days=days - 1)
    counted = Q(usage__day__gte=since) & ~Q(usage__traffic=Traffic.TEST)
    sums = {name: Coalesce(Sum(f"usage__{name}", filter=counted), 0) for name in COUNTS}
    return Skill.objects.filter(retired_at=None).values("name").annotate(**sums).order_by("name")
