"""Reads the daily counts and the open calls. It reads no finished call, so its cost doesn't grow with traffic."""

from collections import Counter
from dataclasses import dataclass, fields
from datetime import date, datetime, time, timedelta
from typing import Any, Self

from django.db.models import Count, Q, Sum
from django.utils import timezone

from skills.execution.usage import day_of
from skills.models import Call, ConversationOutcome, DailyTurns, DailyUsage, SavedAudit, Traffic

CONVERSATION_OUTCOMES = ("succeeded", "handed_off", "abandoned", "rated_down")


@dataclass(frozen=True)
class Period:
    """The days, domain and traffic that an audit covers. It may start or end at a saved audit."""

    first: date
    last: date
    domain: str = ""
    with_staff: bool = True
    since: SavedAudit | None = None
    until: SavedAudit | None = None

    @classmethod
    def of_days(cls, days: int, **more: Any) -> Self:
        today = day_of(timezone.now())
        return cls(today - timedelta(days=days - 1), today, **more)

    @classmethod
    def after(cls, saved: SavedAudit, until: SavedAudit | None = None) -> Self:
        end = until.created_at if until else timezone.now()
        return cls(day_of(saved.created_at), day_of(end), since=saved, until=until)

    @property
    def traffic(self) -> list[str]:
        return [Traffic.REAL, Traffic.SAMPLE, *([Traffic.STAFF] if self.with_staff else [])]

    @property
    def count_filter(self) -> Q:
        """A filter for the period's daily counts. If it ends at a saved audit, its last day's counts come from that."""
        last = self.last - timedelta(days=1) if self.until else self.last
        return Q(day__range=(self.first, last), traffic__in=self.traffic)

    @property
    def record_filter(self) -> Q:
        """A filter for the period's routing records and calls."""
        zone = timezone.get_default_timezone()
        start, end = (datetime.combine(day, time.min, zone) for day in (self.first, self.last + timedelta(days=1)))
        return Q(
            created_at__gte=self.since.created_at if self.since else start,
            created_at__lt=self.until.created_at if self.until else end,
            traffic__in=self.traffic,
        )

    @property
    def days(self) -> list[date]:
        return [self.first + timedelta(days=number) for number in range((self.last - self.first).days + 1)]


@dataclass(frozen=True)
class Counts:
    offered: int = 0
    carried: int = 0
    chosen: int = 0
    succeeded: int = 0
    failed: int = 0
    steps: int = 0
    invalid: int = 0
    repeated: int = 0
    broke: int = 0
    refused: int = 0
    slow: int = 0
    cut: int = 0
    duration_ms: int = 0

    @property
    def ranked(self) -> int:
        """The offers for a message that pointed to the skill. In the others, its conversation only carried it along."""
        return max(0, self.offered - self.carried)

    @property
    def calls(self) -> int:
        return self.chosen + self.steps

    @property
    def declined(self) -> int:
        """The calls that their users declined or stopped, which neither succeeded nor failed."""
        return max(0, self.chosen - self.succeeded - self.failed)

    @property
    def faults(self) -> int:
        """The calls and steps in which the skill went wrong, without those in which it refused the request."""
        return max(0, self.broke - self.refused)

    @property
    def success(self) -> float | None:
        return self.succeeded / (self.succeeded + self.failed) if self.succeeded + self.failed else None

    @property
    def mean_ms(self) -> int | None:
        return round(self.duration_ms / self.calls) if self.calls else None


COUNT_FIELDS = [field.name for field in fields(Counts)]


def _sums(period: Period, group_by: str, where: Q) -> dict[Any, Counts]:
    rows = (
        DailyUsage.objects.filter(period.count_filter, where)
        .values_list(group_by)
        .annotate(*(Sum(name) for name in COUNT_FIELDS))
    )
    return {key: Counts(*map(int, sums)) for key, *sums in rows}


def _partial_days(period: Period) -> list[tuple[SavedAudit, int]]:
    """Return the saved audits at the period's ends, with 1 if their day's counts are added and -1 if subtracted."""
    return [(saved, sign) for saved, sign in ((period.until, 1), (period.since, -1)) if saved]


def by_skill(period: Period) -> dict[int, Counts]:
    """Return the period's counts for each skill, by the skill's id."""
    counts = _sums(period, "skill", Q())
    for saved, sign in _partial_days(period):
        for skill_id, partial in saved.counts["skills"].items():
            whole = counts.get(int(skill_id), Counts())
            counts[int(skill_id)] = Counts(
                **{name: max(0, getattr(whole, name) + sign * partial.get(name, 0)) for name in COUNT_FIELDS}
            )
    return counts


def open_calls(period: Period) -> Counter[int]:
    """Count the period's calls that still run or wait, by their skill's id."""
    calls = Call.objects.filter(period.record_filter, finished_at=None).exclude(skill=None)
    return Counter(calls.values_list("skill", flat=True))


def by_day(period: Period, skill_id: int | None = None) -> dict[date, Counts]:
    in_domain = Q(skill__domain__name=period.domain) if period.domain else Q()
    return _sums(period, "day", Q(skill=skill_id) if skill_id else in_domain)


def turns_by(period: Period, key: str) -> dict[Any, dict[str, int]]:
    names = ("turns", "served", "duration_ms", "tokens", "cached_tokens")
    rows = DailyTurns.objects.filter(period.count_filter, Q(domain=period.domain) if period.domain else Q())
    return {
        found: dict(zip(names, map(int, sums), strict=True))
        for found, *sums in rows.values_list(key).annotate(*(Sum(name) for name in names))
    }


def turns(period: Period) -> int:
    total = DailyTurns.objects.filter(period.count_filter).aggregate(turns=Sum("turns"))["turns"] or 0
    return int(max(0, total + sum(sign * saved.counts["turns"] for saved, sign in _partial_days(period))))


def conversations(period: Period) -> dict[str, int]:
    """How many conversations began in the period (`total`), and how many of them had each outcome."""
    rows = ConversationOutcome.objects.filter(period.count_filter, Q(domain=period.domain) if period.domain else Q())
    outcomes = {f"all_{name}": Count("pk", filter=Q((name, True))) for name in CONVERSATION_OUTCOMES}
    return {name.removeprefix("all_"): count for name, count in rows.aggregate(total=Count("pk"), **outcomes).items()}


def has_traffic() -> bool:
    """Whether anything was ever counted, in any period."""
    counted = Q(traffic__in=Period.of_days(1).traffic)
    return DailyTurns.objects.filter(counted).exists() or DailyUsage.objects.filter(counted).exists()


def has_sample_history() -> bool:
    return DailyTurns.objects.filter(traffic=Traffic.SAMPLE).exists()
