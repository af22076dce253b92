"""Runs the rules, and saves and compares audits."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.roles import Role, require_role
from skills.audit import counts
from skills.audit.counts import Period
from skills.audit.demand import unmet_demand
from skills.audit.facts import Finding, gather
from skills.audit.health import FEWEST, health
from skills.audit.overlap import overlap
from skills.audit.privacy import Viewer
from skills.audit.unused import not_called, unused
from skills.definition import Invalid
from skills.models import Keep, SavedAudit, Skill
from skills.routing import router

DEFAULT_DAYS = 30
KINDS = (
    "failing",
    "unused",
    "overlap",
    "bad_arguments",
    "unmet_demand",
    "slow",
    "repeated",
    "bloated",
    "rarely_used",
    "description",
)
"""The most important first."""


@dataclass(frozen=True)
class Report:
    findings: list[Finding]
    kept: list[tuple[Finding, Keep]]
    not_called_yet: list[str]
    turns: int
    mode: str
    calls: dict[str, int]
    """For each skill that was judged."""

    def could_find(self, finding: dict[str, Any]) -> bool:
        """Whether there was traffic enough for an earlier finding to turn up again, had its cause remained."""
        kind, skills = finding["kind"], finding["skills"]
        if kind == "description" or not self.calls.keys() >= set(skills[: 2 if kind == "overlap" else 1]):
            return True
        if kind == "unused":
            return finding["cause"] in ("unreachable", "unfindable") or skills[0] not in self.not_called_yet
        if kind in ("overlap", "rarely_used", "unmet_demand"):
            return self.turns >= settings.ENV.SKILLDESK_MIN_TURNS
        return self.calls[skills[0]] >= FEWEST

    def as_json(self) -> dict[str, Any]:
        kept = [
            finding.as_json() | {"reason": keep.reason, "until": keep.until.isoformat()} for finding, keep in self.kept
        ]
        findings = [finding.as_json() for finding in self.findings]
        return {
            "findings": findings,
            "kept": kept,
            "not_called_yet": self.not_called_yet,
            "turns": self.turns,
            "mode": self.mode,
        }


def audit(user: User | None, period: Period, grace_days: int | None = None) -> Report:
    if user:
        require_role(user, Role.REVIEWER)
    ranker = router.current()
    grace = settings.ENV.SKILLDESK_GRACE_DAYS if grace_days is None else grace_days
    facts = gather(ranker, Viewer.of(user, ranker.catalogue), period, grace)
    found = [finding for rule in (unused, overlap, health, unmet_demand) for finding in rule(facts)]
    found.sort(key=lambda finding: (KINDS.index(finding.kind), -finding.weight, finding.key))
    keeps = {keep.finding: keep for keep in Keep.objects.filter(until__gte=timezone.localdate())}
    if period == Period.of_days(DEFAULT_DAYS) and grace_days is None:
        _note_open_findings([finding for finding in found if finding.key not in keeps])
    inside = {entry.name for entry in facts.judged if period.domain in ("", entry.definition.domain)}
    explained = {finding.skills[0] for finding in found if finding.kind == "unused"}
    found = [finding for finding in found if not period.domain or inside.intersection(finding.skills)]
    return Report(
        [finding for finding in found if finding.key not in keeps],
        [(finding, keeps[finding.key]) for finding in found if finding.key in keeps],
        [
            entry.name
            for entry in not_called(facts)
            if entry.name in inside - explained and not entry.definition.internal
        ],
        facts.turns,
        ranker.mode,
        {entry.name: facts.of(entry).calls for entry in facts.judged},
    )


def _note_open_findings(findings: list[Finding]) -> None:
    """For the admin's list, which has to stay quick however long an audit takes."""
    now = Counter(name for finding in findings for name in finding.skills[: 2 if finding.kind == "overlap" else 1])
    stale = defaultdict(list)
    for name, noted in Skill.objects.values_list("name", "open_findings"):
        if noted != now[name]:
            stale[now[name]].append(name)
    for count, names in stale.items():
        for start in range(0, len(names), 500):
            Skill.objects.filter(name__in=names[start : start + 500]).update(open_findings=count)


def save(label: str, report: Report) -> SavedAudit:
    if not 0 < len(label.strip()) <= 100:
        raise Invalid({"label": _("A label has 1 to 100 characters.")})
    today = Period.of_days(1)
    so_far = {
        "turns": counts.turns(today),
        "skills": {skill: vars(found) for skill, found in counts.by_skill(today).items()},
    }
    findings = [
        finding.as_json() | {"evidence": {"summary": finding.evidence["summary"]}} for finding in report.findings
    ]
    try:
        with transaction.atomic():
            return SavedAudit.objects.create(label=label.strip(), findings=findings, counts=so_far)
    except IntegrityError:
        raise Invalid({"label": _("An audit is saved under this label already.")}) from None


def compare(earlier: SavedAudit, later: SavedAudit | Report) -> dict[str, list[dict[str, Any]]]:
    findings = later.as_json()["findings"] if isinstance(later, Report) else later.findings
    before, after = ({finding["key"] for finding in side} for side in (earlier.findings, findings))
    gone = [finding for finding in earlier.findings if finding["key"] not in after]
    unjudged = [finding for finding in gone if isinstance(later, Report) and not later.could_find(finding)]
    return {
        "new": [finding for finding in findings if finding["key"] not in before],
        "resolved": [finding for finding in gone if finding not in unjudged],
        "remaining": [finding for finding in findings if finding["key"] in before],
        "not_judged_yet": unjudged,
    }
