"""Pairs of skills that are alike, or get confused. It needs no traffic, and uses what there is."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from django.utils.translation import gettext as _

from skills.audit.facts import Facts, Finding
from skills.catalogue.snapshot import Entry
from skills.models import RoutingRecord
from skills.routing import skill_texts
from skills.routing.embeddings.encoders import Vectors, normalise_vectors
from skills.routing.router import Router

ALIKE = {"semantic": 0.75, "lexical": 0.45}
CONFUSED = 0.4
CONTESTS = 3
MAX_PAIRS = 300
BLOCK = 500
"""Rows compared at a time. All 10,000 at once would take 400 MB."""


@dataclass(frozen=True)
class Pair:
    likeness: float
    mutual: bool
    confusion: float
    strays: list[str]
    """Examples that land on the other skill."""


_known: WeakKeyDictionary[Router, dict[str, dict[tuple[str, str], Pair]]] = WeakKeyDictionary()


def alike_pairs(router: Router) -> dict[tuple[str, str], Pair]:
    """Each skill with its nearest neighbour. One threshold on all pairs would flag hundreds in a dense catalogue."""
    by_mode = _known.setdefault(router, {})
    if router.mode not in by_mode:
        nearest = dict(_nearest(router))
        closest = sorted(nearest, key=lambda at: -nearest[at][1])[: MAX_PAIRS * 2]
        pairs = {}
        for at in closest:
            other, likeness = nearest[at]
            first, second = (router.entries[position] for position in sorted((at, other)))
            if (first.name, second.name) not in pairs:
                strays = _strays(router, at, other) + _strays(router, other, at)
                share = len(strays) / max(len(first.definition.examples) + len(second.definition.examples), 4)
                pairs[first.name, second.name] = Pair(likeness, nearest.get(other, (None,))[0] == at, share, strays)
        by_mode[router.mode] = pairs
    return by_mode[router.mode]


def _nearest(router: Router) -> Iterator[tuple[int, tuple[int, float]]]:
    among = np.flatnonzero([entry.name in router.test_view.entries for entry in router.entries])
    for start in range(0, len(among) if len(among) > 1 else 0, BLOCK):
        rows = among[start : start + BLOCK]
        likeness = _likeness(router, rows.tolist())[:, among]
        likeness[np.arange(len(rows)), np.arange(start, start + len(rows))] = -np.inf
        for at, row in zip(rows, likeness, strict=True):
            yield int(at), (int(among[row.argmax()]), float(row.max()))


def _likeness(router: Router, rows: list[int]) -> Vectors:
    if router.semantic and router.mode == "semantic":
        return router.semantic.encoder.scale(router.semantic.skills[rows] @ router.semantic.skills.T)
    # By keywords: how well a skill's own words score on another, as a share of their score on itself.
    definitions = (router.entries[at].definition for at in rows)
    scores = np.array(
        [
            router.lexical.scores(" ".join([skill.description, *skill_texts.positive_texts(skill)[1:]]))
            for skill in definitions
        ]
    )
    shares: Vectors = scores / np.maximum(scores[np.arange(len(rows)), rows], 1)[:, None]
    return shares


def _strays(router: Router, at: int, other: int) -> list[str]:
    """Each example is left out of its own skill's vector, or it would always find its way home."""
    skill = router.entries[at].definition
    if not (router.semantic and router.mode == "semantic" and skill.examples):
        return []
    own = router.semantic.encoder.catalogue_texts(skill_texts.positive_texts(skill))
    total, rival = np.sum(list(own.values()), axis=0), router.semantic.skills[other]
    return [
        example
        for example in skill.examples
        if own[example] @ rival > own[example] @ normalise_vectors(total - own[example])
    ]


def _told_apart(first: Entry, second: Entry, facts: Facts) -> bool:
    """Someone has looked at this pair already: each points to the other, or one is made of the other."""
    pointing = [b.name in skill_texts.named_in_when_not(a.definition) for a, b in ((first, second), (second, first))]
    return (
        all(pointing)
        or first.definition in facts.catalogue.parts(second)
        or second.definition in facts.catalogue.parts(first)
    )


def overlap(facts: Facts) -> Iterator[Finding]:
    alike, usable = alike_pairs(facts.router), facts.router.test_view.entries
    contested: dict[tuple[str, str], list[RoutingRecord]] = defaultdict(list)
    for loser, records in facts.lost_messages.items():
        for record in records:
            contested[min(loser, record.chosen[0]), max(loser, record.chosen[0])].append(record)
    judged = {entry.name for entry in facts.judged}
    for names in alike | contested:
        if not judged.issuperset(names) or not all(name in usable for name in names):
            continue
        pair, records = alike.get(names, Pair(0, False, 0, [])), contested.get(names, [])
        entries = [usable[name] for name in names]
        limit = ALIKE[facts.router.mode]
        looks_alike = (pair.mutual and pair.likeness >= limit) or pair.likeness >= 0.95 or pair.confusion >= CONFUSED
        if len(records) >= CONTESTS or (looks_alike and not _told_apart(entries[0], entries[1], facts)):
            summary = _(
                "Likeness %(likeness).2f. Examples that land on the other: %(strays)d. Contested messages: %(count)d."
            )
            evidence = {
                "summary": summary % {"likeness": pair.likeness, "strays": len(pair.strays), "count": len(records)},
                "count": len(records),
                "descriptions": {entry.name: entry.definition.description for entry in entries},
                "cases": pair.strays[:5],
                "messages": facts.quote(records, *names),
            }
            step = _("If the two do the same, merge them. If not, give each a “when not”.")
            # A merge retires the first, so a skill that works comes last, and then the one that is used more.
            entries.sort(key=lambda entry: (entry.has_handler, facts.of(entry).calls))
            yield Finding(
                "overlap",
                [entry.name for entry in entries],
                evidence,
                step,
                weight=pair.likeness + 0.3 * pair.confusion + 0.05 * len(records),
            )
