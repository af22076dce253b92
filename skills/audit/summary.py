"""Sums a report up: each skill's state, and the findings that are most worth acting on."""

from collections import Counter

from skills.audit.facts import Finding
from skills.audit.report import Report

SKILL_STATES = ("healthy", "needs_work", "broken", "unused", "not_called_yet")
URGENCY = {
    "failing": 100,
    "unreachable": 70,
    "unmet_demand": 60,
    "shadowed": 55,
    "missed": 52,
    "bad_arguments": 50,
    "unfindable": 45,
    "overlap": 40,
    "slow": 35,
    "repeated": 25,
    "bloated": 20,
    "no_demand": 15,
    "rarely_used": 10,
    "description": 5,
}
"""A finding's urgency, by its cause or else its kind. What fails users now comes before what is only clutter."""
REPEAT_FACTOR = 0.6
MIN_MESSAGES_FROM_ONE_SENDER = 3


def state_of(finding: Finding) -> str:
    """The state into which a finding puts its skills. Advice on wording leaves a skill healthy."""
    if finding.kind == "failing" or finding.cause == "unreachable":
        return "broken"
    return {"unused": "unused", "description": "healthy"}.get(finding.kind, "needs_work")


def skill_states(report: Report) -> dict[str, str]:
    """For each skill that was judged, the worst state that an open finding gives it."""
    states = {name: "not_called_yet" if name in report.uncalled else "healthy" for name in report.calls}
    for state in ("needs_work", "unused", "broken"):
        found = (name for finding in report.findings if state_of(finding) == state for name in finding.subjects)
        states |= {name: state for name in found if name in states}
    return states


def _is_slight_demand(finding: Finding) -> bool:
    """Whether the finding is demand from one person who asked too seldom for it to be a priority."""
    evidence = finding.evidence
    return (
        finding.kind == "unmet_demand" and evidence["senders"] == 1 and evidence["count"] < MIN_MESSAGES_FROM_ONE_SENDER
    )


def priorities(report: Report, count: int = 3) -> list[Finding]:
    """Return the most urgent findings, each about different skills. A repeated kind counts for less each time."""
    chosen: list[Finding] = []
    taken: Counter[str] = Counter()

    def urgency(finding: Finding) -> float:
        category = finding.cause or finding.kind
        return URGENCY.get(category, URGENCY["overlap"]) * REPEAT_FACTOR ** taken[category]

    candidates = [finding for finding in report.findings if not _is_slight_demand(finding)]
    while candidates and len(chosen) < count:
        chosen.append(best := max(candidates, key=urgency))
        taken[best.cause or best.kind] += 1
        candidates = [
            other for other in candidates if other is not best and set(best.skills).isdisjoint(other.subjects)
        ]
    return chosen
