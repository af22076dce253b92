"""Finds the skills that nobody called, and gives each the first cause that fits."""

from collections import Counter
from collections.abc import Iterator

from django.conf import settings
from django.utils.translation import gettext as _

from skills.audit.facts import MAX_RECORDS, Facts, Finding
from skills.catalogue.snapshot import Entry
from skills.evaluation import case_runner, preview


def not_called(facts: Facts) -> list[Entry]:
    """Return the unused skills. A waiting call counts as use, and so does being a step of a flow that is used."""
    called = [
        entry
        for entry in facts.judged
        if facts.counts_for(entry).calls or facts.open_calls[entry.id] or entry.name in facts.successors_of_called
    ]
    in_use = {part.name for entry in called for part in facts.catalogue.parts(entry)}
    return [entry for entry in facts.judged if entry.name not in in_use]


def unused_findings(facts: Facts) -> Iterator[Finding]:
    entries = not_called(facts)
    preview.embed_cases(facts.router, (case for entry in entries for case in entry.definition.cases))
    for entry in entries:
        if (
            finding := unreachable(entry, facts)
            or shadowed(entry, facts)
            or unfindable(entry, facts)
            or no_demand(entry, facts)
        ):
            yield finding


def unreachable(entry: Entry, facts: Facts) -> Finding | None:
    if entry.missing:
        summary, suggestion = _("Its handler is missing."), _("Deploy its code again, or retire it.")
    elif step_name := facts.catalogue.unavailable_step(entry):
        summary = _("Its step %(name)s is disabled or has no handler.") % {"name": step_name}
        suggestion = _("Bring that skill back, or take it out of the flow.")
    elif facts.audiences and not any(audience.may_run(entry, facts.catalogue) for audience in facts.distinct_audiences):
        summary, suggestion = (
            _("No active user is in a group that may use it."),
            _("Add people to its groups, or have an administrator widen them."),
        )
    else:
        return None
    return Finding("unused", [entry.name], {"summary": summary}, suggestion, "unreachable", 4)


def shadowed(entry: Entry, facts: Facts) -> Finding | None:
    lost = facts.lost_messages.get(entry.name)
    if entry.name in facts.too_new or not lost:
        return None
    ((winner, count),) = Counter(record.chosen[0] for record in lost).most_common(1)
    evidence = {
        "summary": _("%(winner)s took messages that fit it as well or better: %(count)d.")
        % {"winner": winner, "count": count},
        "messages": facts.quote((record for record in lost if record.chosen[0] == winner), entry.name),
    }
    suggestion = _("If the two do the same, merge them. If not, give each a “when not”.")
    return Finding("unused", [entry.name, winner], evidence, suggestion, "shadowed", 3 + count / (count + 1))


def unfindable(entry: Entry, facts: Facts) -> Finding | None:
    view, size = facts.router.test_view, settings.ENV.SKILLDESK_SHORTLIST
    cases = [case for case in entry.definition.cases if entry.name in case.skills and not entry.definition.internal]
    lost = [
        case.message
        for case in cases
        if entry.name not in case_runner.run_on_router(view, case, quick=True).ranked[:size]
    ]
    if len(lost) * 2 <= len(cases):
        return None
    summary = _("%(lost)d of its %(cases)d cases don't bring it into the shortlist.") % {
        "lost": len(lost),
        "cases": len(cases),
    }
    suggestion = _("Reword its description in users' words, and add examples.")
    return Finding("unused", [entry.name], {"summary": summary, "cases": lost[:5]}, suggestion, "unfindable", 2)


def no_demand(entry: Entry, facts: Facts) -> Finding | None:
    if entry.name in facts.too_new:
        return None
    summary = _("Nobody asked for it in %(turns)d turns.") % {"turns": facts.turns}
    if len(facts.contested) >= MAX_RECORDS:
        suggestion = _(
            "Too many messages were contested to look through them all. Try a shorter period before you retire it."
        )
    elif entry.definition.internal:
        suggestion = _("It runs only as a step. Decide about the flows that use it.")
    elif any(entry.name in case.skills for case in entry.definition.cases):
        suggestion = _("Tell users about it, or retire it.")
    else:
        suggestion = _("It has no cases, so it may only be hard to find. Add some before you retire it.")
    return Finding(
        "unused",
        [entry.name],
        {"summary": summary, "offered": facts.counts_for(entry).offered, "ranked": facts.counts_for(entry).ranked},
        suggestion,
        "no_demand",
        1,
    )
