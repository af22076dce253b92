"""Skills that the model called although they hadn't been offered, or only after it had searched for them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from skills.audit.facts import Facts, Finding
from skills.models import RoutingRecord

Miss = tuple[RoutingRecord, dict[str, Any]]


def missed_findings(facts: Facts) -> Iterator[Finding]:
    by_skill: dict[str, list[Miss]] = defaultdict(list)
    for record in facts.with_missed_skills:
        for miss in record.missed or []:
            by_skill[facts.catalogue.current_name(miss["skill"])].append((record, miss))
    yield from (_finding(entry.name, by_skill[entry.name], facts) for entry in facts.judged if entry.name in by_skill)


def _finding(name: str, misses: list[Miss], facts: Facts) -> Finding:
    """The finding's second skill is the one that most often came before the missed one."""
    searched = sum(miss["searched"] for _record, miss in misses)
    before = (facts.catalogue.find(miss["after"]) for _record, miss in misses)
    after = dict(Counter(entry.name for entry in before if entry and entry.name != name).most_common(5))
    summary = _("Turns that called it without an offer: %(unoffered)d. Only after a search: %(searched)d.")
    evidence = {
        "summary": summary % {"unoffered": len(misses) - searched, "searched": searched},
        "count": len(misses),
        "searched": searched,
        "after": after,
        "messages": facts.quote((record for record, _miss in misses), name),
    }
    previous = list(after)[:1]
    if previous:
        step = _("It is needed after %(name)s. Put the two in one small domain, or add examples in users' words.")
        step %= {"name": previous[0]}
    else:
        step = _("Reword its description in users' words, and add examples.")
    return Finding("missed", [name, *previous], evidence, step, weight=len(misses))
