"""Saves audits, and says what has become of a saved audit's findings. The page and the command both use this."""

from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from skills.audit import counts, report
from skills.audit.counts import Period
from skills.audit.facts import subjects
from skills.audit.health import MIN_BAD_CALLS
from skills.audit.overlap import MIN_CONTESTED_MESSAGES
from skills.audit.report import Report
from skills.definitions.definition import Invalid
from skills.models import Keep, SavedAudit

FINDING_STATES = ("new", "resolved", "remaining", "still_kept", "not_judged_yet")
CALL_FINDING_KINDS = ("failing", "missed", "slow", "bad_arguments", "repeated", "bloated")

FindingJSON = dict[str, Any]
Comparison = dict[str, list[FindingJSON]]


def save_audit(label: str, found: Report) -> SavedAudit:
    label = label.strip()
    if not 0 < len(label) <= 100 or len(label.splitlines()) > 1:
        raise Invalid({"label": _("A label is one line of 1 to 100 characters.")})
    today = Period.of_days(1)
    so_far = {
        "turns": counts.turns(today),
        "skills": {skill: vars(own) for skill, own in counts.by_skill(today).items()},
    }
    findings = [_without_users_words(finding) for finding in _findings_as_json(found)]
    try:
        with transaction.atomic():
            return SavedAudit.objects.create(label=label, findings=findings, counts=so_far)
    except IntegrityError:
        raise Invalid({"label": _("An audit is saved under this label already.")}) from None


def get_saved_audit(label: str) -> SavedAudit:
    if saved := SavedAudit.objects.filter(label=label.strip()).first():
        return saved
    raise Invalid({"label": _("No audit is saved as %(label)s.") % {"label": label}})


def compare(
    user: User | None, earlier: SavedAudit, later: SavedAudit | None = None, grace_days: int | None = None
) -> tuple[Report, Comparison]:
    """Audit the use between a saved audit and a later one, or now. Return that report, and the findings by state."""
    between = report.run_audit(user, Period.after(earlier, later), grace_days)
    findings = _later_findings(later, between) if later else _findings_as_json(between)
    before, after = ({finding["key"] for finding in side} for side in (earlier.findings, findings))
    kept_now = set(Keep.objects.filter(until__gte=timezone.localdate()).values_list("finding", flat=True))
    comparison: Comparison = {state: [] for state in FINDING_STATES}
    for finding in findings:
        open_state = "remaining" if finding["key"] in before else "new"
        state = "still_kept" if finding.get("kept") else open_state
        comparison[state].append(_with_topic(finding, between))
    for finding in earlier.findings:
        if finding["key"] not in after:
            state = _state_of_absent(finding, between)
            kept = state != "resolved" and finding["key"] in kept_now
            comparison["still_kept" if kept else state].append(_with_topic(finding, between))
    return between, comparison


def _findings_as_json(found: Report) -> list[FindingJSON]:
    return [
        *(finding.as_json() for finding in found.findings),
        *(finding.as_json() | {"kept": True} for finding, _keep in found.kept),
    ]


def _without_users_words(finding: FindingJSON) -> FindingJSON:
    evidence = finding["evidence"]
    return finding | {"evidence": {name: evidence[name] for name in ("summary", "count") if name in evidence}}


def _later_findings(later: SavedAudit, between: Report) -> list[FindingJSON]:
    """Return the later audit's findings, except those about calls that all came before the earlier audit."""
    recurring = {finding["key"] for finding in _findings_as_json(between)}
    return [
        finding
        for finding in later.findings
        if finding["kind"] not in CALL_FINDING_KINDS
        or finding["key"] in recurring
        or finding["skills"][0] not in between.calls
    ]


def _state_of_absent(finding: FindingJSON, between: Report) -> str:
    """Return the state of a finding that wasn't found again.

    It is resolved only if there was enough traffic to tell.
    """
    kind, skills = finding["kind"], subjects(finding["kind"], finding["skills"])
    group = between.demand.get(finding["key"])
    # One more message isn't a finding, but shows that the need remains.
    if group and group.unmet and not group.is_served:
        return "remaining"
    if kind == "description" or (group and group.is_served) or not between.calls.keys() >= set(skills):
        judged = True
    elif kind == "unused":
        judged = finding["cause"] in ("unreachable", "unfindable") or skills[0] not in between.uncalled
    elif kind == "overlap" and finding["evidence"].get("count", MIN_CONTESTED_MESSAGES) < MIN_CONTESTED_MESSAGES:
        judged = True  # It was found by the two skills' wording alone.
    elif kind in CALL_FINDING_KINDS:
        judged = between.calls[skills[0]] >= MIN_BAD_CALLS
    else:
        judged = between.turns >= settings.ENV.SKILLDESK_MIN_TURNS
    return "resolved" if judged else "not_judged_yet"


def _with_topic(finding: FindingJSON, between: Report) -> FindingJSON:
    """Add a demand group's topic from the messages that are still kept, since a saved audit has no users' words."""
    group = between.demand.get(finding["key"])
    return finding | {"evidence": finding["evidence"] | {"topic": group.topic}} if group else finding
