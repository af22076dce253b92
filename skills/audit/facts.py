"""Everything that the audit's rules look at, gathered once. The rules themselves touch no database."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.utils import timezone

from accounts.roles import HELD_BY, Role
from skills.access import Audience
from skills.audit import counts
from skills.audit.counts import Counts, Period
from skills.audit.privacy import Viewer, masked
from skills.catalogue import Catalogue, Entry
from skills.definition import Kind
from skills.models import Call, RoutingRecord, Skill
from skills.results import Status
from skills.routing.router import Router

MAX_RECORDS = 3000
MAX_FAILURES = 3000
MAX_EVIDENCE = 5


@dataclass(frozen=True)
class Finding:
    kind: str
    skills: list[str]
    evidence: dict[str, Any]
    """Always has `summary`. Users' words are only ever under `messages`."""
    suggestion: str
    cause: str | None = None
    weight: float = 0
    topic: str = ""

    @property
    def key(self) -> str:
        """What makes it the same finding in another audit."""
        subjects = sorted(self.skills) if self.kind == "overlap" else self.skills[:1]
        return ":".join([self.kind, *subjects, *filter(None, [self.topic])])

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("kind", "skills", "cause", "evidence", "suggestion", "key")}


@dataclass(frozen=True)
class Facts:
    router: Router
    viewer: Viewer
    judged: list[Entry]
    counts: dict[int, Counts]
    turns: int
    contested: Sequence[RoutingRecord]
    unserved: Sequence[RoutingRecord]
    heirs: set[str]
    """Skills into which one that was called has been merged."""
    audiences: set[Audience]
    too_new: set[str]
    """Skills that haven't had the time or the traffic to be missed."""
    codes: dict[str, Counter[str]] = field(default_factory=dict)
    faulty_arguments: dict[str, Counter[str]] = field(default_factory=dict)

    @property
    def catalogue(self) -> Catalogue:
        return self.router.catalogue

    def of(self, entry: Entry) -> Counts:
        return self.counts.get(entry.id, Counts())

    def quote(self, records: Iterable[RoutingRecord], *skills: str) -> list[str]:
        """A few of these messages, masked, if the viewer may read them."""
        readable = (record for record in records if self.viewer.may_quote(record, *skills))
        return list(dict.fromkeys(masked(record.text) for record in readable))[:MAX_EVIDENCE]


def gather(router: Router, viewer: Viewer, period: Period, grace_days: int) -> Facts:
    entries = router.catalogue.entries.values()
    turns, by_skill = counts.turns(period), counts.by_skill(period)
    records = RoutingRecord.objects.filter(period.records).defer("offered").order_by("-created_at")
    new = Skill.objects.filter(created_at__gt=timezone.now() - timedelta(days=grace_days)).values_list(
        "name", flat=True
    )
    too_new = (
        set()
        if not grace_days
        else set(new)
        if turns >= settings.ENV.SKILLDESK_MIN_TURNS
        else set(router.catalogue.entries)
    )
    return Facts(
        router,
        viewer,
        [entry for entry in entries if entry.definition.enabled and entry.definition.kind is not Kind.DRAFT],
        by_skill,
        turns,
        list(records.filter(contested=True)[:MAX_RECORDS]),
        list(records.filter(unserved=True)[:MAX_RECORDS]),
        _heirs(router.catalogue, by_skill),
        _audiences(),
        too_new,
        *_failures(period),
    )


def _heirs(catalogue: Catalogue, by_skill: dict[int, Counts]) -> set[str]:
    retired = Skill.objects.exclude(retired_at=None).values_list("pk", "name")
    return {
        heir.name for pk, name in retired if pk in by_skill and by_skill[pk].calls and (heir := catalogue.find(name))
    }


def _audiences() -> set[Audience]:
    """By their groups alone: that an administrator can run anything doesn't make a skill reachable."""
    groups: dict[int, set[str]] = defaultdict(set)
    for user, name in User.objects.filter(is_active=True).values_list("pk", "groups__name"):
        groups[user].update(filter(None, [name]))
    return {Audience(frozenset(names), bool(HELD_BY[Role.OPERATOR] & names)) for names in groups.values()}


def _failures(period: Period) -> tuple[dict[str, Counter[str]], dict[str, Counter[str]]]:
    codes: dict[str, Counter[str]] = defaultdict(Counter)
    arguments: dict[str, Counter[str]] = defaultdict(Counter)
    failed = Call.objects.filter(period.records, status__in=[Status.FATAL, Status.RETRIABLE]).order_by("-created_at")
    for name, code, result in failed.values_list("name", "code", "result")[:MAX_FAILURES]:
        codes[name][code] += 1
        if code == "invalid_arguments" and isinstance(result["data"], dict):
            arguments[name].update(filter(None, result["data"].get("fields") or []))
    return codes, arguments
