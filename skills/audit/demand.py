"""Messages that no skill served, grouped by what they ask for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from django.utils.translation import gettext as _

from skills.audit.evidence import is_unserved
from skills.audit.facts import Facts, Finding
from skills.models import RoutingRecord
from skills.routing.encoders import Vectors, unit
from skills.routing.router import Router
from skills.routing.words import terms
from skills.storable import digest

MAX_MESSAGES = 500
SMALLEST_GROUP = 2
TOGETHER = {"semantic": 0.55, "lexical": 0.3}


def _vectors(router: Router, messages: list[str]) -> Vectors:
    if router.semantic and router.mode == "semantic":
        return router.semantic.encoder.messages(messages)
    words = [set(terms(message)) for message in messages]
    columns = {
        term: column
        for column, (term, _count) in enumerate(Counter(term for found in words for term in found).most_common(5000))
    }
    matrix = np.zeros((len(messages), len(columns)), np.float32)
    for row, found in enumerate(words):
        matrix[row, [columns[term] for term in found if term in columns]] = 1
    return unit(matrix)


def groups(likeness: Vectors, sizes: Vectors, threshold: float) -> Iterator[list[int]]:
    """Take the message with the most company, with that company, and go on with the rest. The centre comes first."""
    near, left = (likeness >= threshold) | np.eye(len(sizes), dtype=bool), np.ones(len(sizes), bool)
    while left.any():
        centre = int(np.where(left, near[:, left] @ sizes[left], -1).argmax())
        members = np.flatnonzero(near[centre] & left)
        left[members] = False
        yield members[np.argsort(-likeness[centre, members], kind="stable")].tolist()


def _words(messages: Iterable[str]) -> Counter[str]:
    return Counter(term for message in messages for term in set(terms(message)))


def unmet_demand(facts: Facts) -> Iterator[Finding]:
    """A group is known by the word that sets it apart from the rest, so that it stays the same finding as it grows."""
    by_text: dict[str, list[RoutingRecord]] = defaultdict(list)
    for record in filter(is_unserved, facts.unserved):
        by_text[record.text[:500]].append(record)
    if not (messages := list(by_text)[:MAX_MESSAGES]):
        return
    router, everywhere = facts.router, _words(messages)
    vectors = _vectors(router, messages)
    likeness = (
        router.semantic.encoder.scale(vectors @ vectors.T)
        if router.semantic and router.mode == "semantic"
        else vectors @ vectors.T
    )
    for members in groups(
        likeness, np.array([len(by_text[message]) for message in messages], np.float32), TOGETHER[router.mode]
    ):
        records = [record for member in members for record in by_text[messages[member]]]
        if len(records) >= SMALLEST_GROUP:
            summary = _("%(count)d messages asked for something like this, and no skill served them.") % {
                "count": len(records)
            }
            evidence = {"summary": summary, "count": len(records), "messages": facts.quote(records)}
            inside = _words(messages[member] for member in members)
            topic = max(sorted(inside), key=lambda term: 2 * inside[term] - everywhere[term], default=records[0].text)
            yield Finding(
                "unmet_demand",
                [],
                evidence,
                _("Start a draft skill from them."),
                weight=len(records),
                topic=digest(topic)[:8],
            )
