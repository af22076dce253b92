"""Keeps the daily counts, in the same transactions as the things that they count."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any

from django.db import connection, models
from django.utils import timezone

from skills.definitions.failures import NOT_FAILURES, NOT_THE_SKILLS_FAULT, is_refusal
from skills.definitions.results import Code, Status
from skills.models import Call, DailyTurns, DailyUsage, RoutingRecord


def day_of(moment: datetime) -> date:
    return timezone.localdate(moment, timezone.get_default_timezone())


def count_offered(skill_ids: Iterable[int], traffic: str, at: datetime) -> None:
    add(DailyUsage, "skill_id", [(day_of(at), skill_id, traffic) for skill_id in sorted(skill_ids)], {"offered": 1})


def amounts_of_call(call: Call) -> dict[str, int]:
    succeeded, is_step = call.status == Status.SUCCESS, call.parent_id is not None
    amounts = {
        "chosen": not is_step,
        "succeeded": not is_step and succeeded,
        "failed": not is_step and not succeeded and call.code not in NOT_FAILURES,
        "steps": is_step,
        "invalid": call.code == Code.INVALID_ARGUMENTS,
        "repeated": call.code == Code.REPEATED_CALL,
        "broke": not succeeded and call.code not in NOT_THE_SKILLS_FAULT,
        "refused": is_refusal(call.status, call.code),
        "slow": call.slow,
        "cut": call.cut and not is_step,
        "duration_ms": call.duration_ms,
    }
    return {name: int(amount) for name, amount in amounts.items()}


def count_call(call: Call) -> None:
    if call.skill_id is not None:
        add(DailyUsage, "skill_id", [(day_of(call.created_at), call.skill_id, call.traffic)], amounts_of_call(call))


def amounts_of_turn(record: RoutingRecord) -> dict[str, int]:
    return {"turns": 1, "served": int(bool(record.chosen)), "duration_ms": record.duration_ms, "tokens": record.tokens}


def count_turn(record: RoutingRecord) -> None:
    add(DailyTurns, "domain", [(day_of(record.created_at), record.domain, record.traffic)], amounts_of_turn(record))


def add(
    model: type[models.Model], subject: str, keys: Sequence[tuple[date, Any, str]], amounts: dict[str, int]
) -> None:
    """One upsert, which both databases make atomic. The ORM's can only overwrite, not add."""
    if not keys:
        return
    table = model._meta.db_table
    values = ", ".join([f"({', '.join(['%s'] * (3 + len(amounts)))})"] * len(keys))
    sums = ", ".join(f"{name} = {table}.{name} + excluded.{name}" for name in amounts)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} (day, {subject}, traffic, {', '.join(amounts)}) VALUES {values} "
            f"ON CONFLICT (day, {subject}, traffic) DO UPDATE SET {sums}",
            [value for day, *rest in keys for value in (day.isoformat(), *rest, *amounts.values())],
        )
