"""Finds pairs of skills that are alike or get confused. It works without traffic, and uses any that there is."""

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

SIMILARITY_THRESHOLD = {"semantic": 0.75, "lexical": 0.45}
CONFUSION_THRESHOLD = 0.4
MIN_CONTESTED_MESSAGES = 3
MAX_PAIRS = 300
BLOCK_SIZE = 500
"""Rows compared at a time. All 10,000 at once would take 400 MB."""


@dataclass(frozen=True)
class SimilarPair:
    similarity: float
    mutual: bool
    """Whether each skill is the other's nearest neighbour."""
    confusion: float
    misrouted_examples: list[str]
    """The examples of either skill that are closer to the other."""


_pairs_cache: WeakKeyDictionary[Router, dict[str, dict[tuple[str, str], SimilarPair]]] = WeakKeyDictionary()


def similar_pairs(router: Router) -> dict[tuple[str, str], SimilarPair]:
    """Pair each skill with its nearest neighbour. A threshold on all pairs would flag hundreds in a dense catalogue."""
    by_mode = _pairs_cache.setdefault(router, {})
    if router.mode not in by_mode:
        nearest = dict(_nearest_neighbours(router))
        closest = sorted(nearest, key=lambda index: -nearest[index][1])[: MAX_PAIRS * 2]
        pairs = {}
        for index in closest:
            other, similarity = nearest[index]
            first, second = (router.entries[position] for position in sorted((index, other)))
            if (first.name, second.name) not in pairs:
                misrouted = _misrouted_examples(router, index, other) + _misrouted_examples(router, other, index)
                share = len(misrouted) / max(len(first.definition.examples) + len(second.definition.examples), 4)
                pairs[first.name, second.name] = SimilarPair(
                    similarity, nearest.get(other, (None,))[0] == index, share, misrouted
                )
        by_mode[router.mode] = pairs
    return by_mode[router.mode]


def _nearest_neighbours(router: Router) -> Iterator[tuple[int, tuple[int, float]]]:
    candidates = np.flatnonzero([entry.name in router.test_view.entries for entry in router.entries])
    for start in range(0, len(candidates) if len(candidates) > 1 else 0, BLOCK_SIZE):
        rows = candidates[start : start + BLOCK_SIZE]
        similarity = _similarity_rows(router, rows.tolist())[:, candidates]
        similarity[np.arange(len(rows)), np.arange(start, start + len(rows))] = -np.inf
        for index, row in zip(rows, similarity, strict=True):
            yield int(index), (int(candidates[row.argmax()]), float(row.max()))


def _similarity_rows(router: Router, rows: list[int]) -> Vectors:
    if router.semantic and router.mode == "semantic":
        return router.semantic.encoder.scale(router.semantic.skills[rows] @ router.semantic.skills.T)
    # By keywords: how well a skill's own words score on another, as a share of their score on itself.
    definitions = (router.entries[index].definition for index in rows)
    scores = np.array(
        [
            router.lexical.scores(" ".join([skill.description, *skill_texts.positive_texts(skill)[1:]]))
            for skill in definitions
        ]
    )
    shares: Vectors = scores / np.maximum(scores[np.arange(len(rows)), rows], 1)[:, None]
    return shares


def _misrouted_examples(router: Router, index: int, other: int) -> list[str]:
    """Return a skill's examples that are closer to the other skill.

    Each is left out of its own skill's vector first.
    """
    skill = router.entries[index].definition
    if not (router.semantic and router.mode == "semantic" and skill.examples):
        return []
    own = router.semantic.encoder.embed_catalogue_texts(skill_texts.positive_texts(skill))
    total, rival = np.sum(list(own.values()), axis=0), router.semantic.skills[other]
    return [
        example
        for example in skill.examples
        if own[example] @ rival > own[example] @ normalise_vectors(total - own[example])
    ]


def _are_distinguished(first: Entry, second: Entry, facts: Facts) -> bool:
    """Whether the pair is deliberate: each names the other under "when not", or one is a step of the other."""
    pointing = [b.name in skill_texts.named_in_when_not(a.definition) for a, b in ((first, second), (second, first))]
    return (
        all(pointing)
        or first.definition in facts.catalogue.parts(second)
        or second.definition in facts.catalogue.parts(first)
    )


def overlap_findings(facts: Facts) -> Iterator[Finding]:
    alike, usable = similar_pairs(facts.router), facts.router.test_view.entries
    contested: dict[tuple[str, str], list[RoutingRecord]] = defaultdict(list)
    for loser, records in facts.lost_messages.items():
        for record in records:
            contested[min(loser, record.chosen[0]), max(loser, record.chosen[0])].append(record)
    judged = {entry.name for entry in facts.judged}
    for names in alike | contested:
        if not judged.issuperset(names) or not all(name in usable for name in names):
            continue
        pair, records = alike.get(names, SimilarPair(0, False, 0, [])), contested.get(names, [])
        entries = [usable[name] for name in names]
        limit = SIMILARITY_THRESHOLD[facts.router.mode]
        looks_alike = (
            (pair.mutual and pair.similarity >= limit)
            or pair.similarity >= 0.95
            or pair.confusion >= CONFUSION_THRESHOLD
        )
        if len(records) >= MIN_CONTESTED_MESSAGES or (
            looks_alike and not _are_distinguished(entries[0], entries[1], facts)
        ):
            summary = _(
                "Likeness %(likeness).2f. Examples that land on the other: %(strays)d. Contested messages: %(count)d."
            )
            evidence = {
                "summary": summary
                % {"likeness": pair.similarity, "strays": len(pair.misrouted_examples), "count": len(records)},
                "count": len(records),
                "descriptions": {entry.name: entry.definition.description for entry in entries},
                "cases": pair.misrouted_examples[:5],
                "messages": facts.quote(records, *names),
            }
            suggestion = _("If the two do the same, merge them. If not, give each a “when not”.")
            # A merge retires the first, so a skill that works comes last, and then the one that is used more.
            entries.sort(key=lambda entry: (entry.has_handler, facts.counts_for(entry).calls))
            yield Finding(
                "overlap",
                [entry.name for entry in entries],
                evidence,
                suggestion,
                weight=pair.similarity + 0.3 * pair.confusion + 0.05 * len(records),
            )
