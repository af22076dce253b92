"""Keeps the daily counts, in the same transactions as what they count, and the counts of skills called together."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any

from django.conf import settings
from django.db import connection, models, transaction
from django.db.models import Max
from django.utils import timezone

from skills.definitions.failures import NOT_FAILURES, NOT_THE_SKILLS_FAULT, is_refusal
from skills.definitions.results import Code, Status
from skills.models import Call, DailyTurns, DailyUsage, RoutingRecord, SkillPair, Traffic

MAX_PAIRED = 16
NOT_USABLE = (Code.FORBIDDEN, Code.UNKNOWN_SKILL)


def day_of(moment: datetime) -> date:
    return timezone.localdate(moment, timezone.get_default_timezone())


def count_offered(carried_by_id: Mapping[int, bool], traffic: str, at: datetime) -> None:
    """Count each skill as offered, and as carried if it was. Rows are locked in the order of their skills' ids."""
    rows = {
        (day_of(at), skill_id, traffic): {"offered": 1, "carried": int(carried)}
        for skill_id, carried in sorted(carried_by_id.items())
    }
    _add_to_counts(DailyUsage, ("day", "skill_id", "traffic"), rows)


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
        key = (day_of(call.created_at), call.skill_id, call.traffic)
        _add_to_counts(DailyUsage, ("day", "skill_id", "traffic"), {key: amounts_of_call(call)})
        if _teaches_pairs(call):
            # Afterwards, so that the turn's transaction holds no lock on these rows. Losing one count does no harm.
            transaction.on_commit(lambda: _count_pairs(call), robust=True)


def _teaches_pairs(call: Call) -> bool:
    is_request = call.in_turn and call.parent_id is None and call.code not in NOT_USABLE
    return is_request and call.traffic in (Traffic.REAL, Traffic.STAFF) and settings.ENV.SKILLDESK_LEARNING


def _count_pairs(call: Call) -> None:
    """At a conversation's first call to a skill, pair it with itself and with the skills called before it."""
    earlier = Call.objects.filter(scope=call.scope_id, parent=None, created_at__lt=call.created_at)
    skills = earlier.exclude(skill=None).exclude(code__in=NOT_USABLE).values("skill").annotate(last=Max("created_at"))
    others = [row["skill"] for row in skills.order_by("-last")]
    if call.skill_id not in others:
        partners = [call.skill_id, *others[:MAX_PAIRED]]
        pairs = sorted({pair for other in partners for pair in [(call.skill_id, other), (other, call.skill_id)]})
        rows = {pair: {"conversations": 1, "day": day_of(call.created_at)} for pair in pairs}
        _add_to_counts(SkillPair, ("skill_id", "other_id"), rows, overwrite="day")


def amounts_of_turn(record: RoutingRecord) -> dict[str, int]:
    sums = {name: getattr(record, name) for name in ("duration_ms", "tokens", "cached_tokens")}
    return {"turns": 1, "served": int(bool(record.chosen)), **sums}


def count_turn(record: RoutingRecord) -> None:
    key = (day_of(record.created_at), record.domain, record.traffic)
    _add_to_counts(DailyTurns, ("day", "domain", "traffic"), {key: amounts_of_turn(record)})


def _add_to_counts(
    model: type[models.Model], key: Sequence[str], rows: Mapping[Any, Mapping[str, Any]], overwrite: str = ""
) -> None:
    """Add amounts to rows, which are given by their keys, in one atomic upsert. The ORM's can only overwrite."""
    if not rows:
        return
    table, names = model._meta.db_table, list(next(iter(rows.values())))
    places = ", ".join([f"({', '.join(['%s'] * (len(key) + len(names)))})"] * len(rows))
    updates = ", ".join(
        f"{name} = excluded.{name}" + ("" if name == overwrite else f" + {table}.{name}") for name in names
    )
    values = [value for row_key, amounts in rows.items() for value in (*row_key, *amounts.values())]
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({', '.join([*key, *names])}) VALUES {places} "
            f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {updates}",
            [value.isoformat() if isinstance(value, date) else value for value in values],
        )
