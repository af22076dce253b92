"""Messages that no skill served, grouped by what they ask for.

A message stays in the group in which an audit first reported it, so a group keeps its key as it grows.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from django.utils.translation import gettext as _

from skills.audit import topics
from skills.audit.evidence import is_unserved
from skills.audit.facts import Facts, Finding
from skills.catalogue.access import Audience
from skills.evaluation.masking import without_details
from skills.lib.storable import content_hash
from skills.models import RoutingRecord
from skills.routing.decisions import THRESHOLDS, decision_for
from skills.routing.embeddings.encoders import Vectors, normalise_vectors
from skills.routing.router import Ranking, Router, texts_to_rank

MAX_MESSAGES = 500
MAX_EARLIER_MESSAGES = 200
MAX_TERMS = 5000
SMALLEST_GROUP = 2
TOGETHER = {"semantic": 0.55, "lexical": 0.3}
SCORE_GAIN = 0.1
"""How much better a skill must fit a message than it did at the time, to count as serving it now."""


@dataclass(frozen=True)
class DemandGroup:
    id: str
    topic: str
    """Made of users' words, so it is empty for a viewer who may not read them, and is never stored."""
    unmet: list[RoutingRecord]
    """Its messages in the period that no skill would serve today, the most typical first."""
    is_served: bool
    """Whether live skills would now serve most of its messages."""

    @property
    def key(self) -> str:
        return f"unmet_demand:{self.id}"


def demand_groups(facts: Facts) -> list[DemandGroup]:
    """The groups of the period's messages, and those that other audits have reported."""
    recent = _by_request(filter(is_unserved, facts.unserved), facts, MAX_MESSAGES)
    earlier = _by_request(facts.grouped_outside_period, facts, MAX_EARLIER_MESSAGES)
    records = {text: recent.get(text, []) + earlier.get(text, []) for text in recent | earlier}
    if not (texts := list(records)):
        return []
    served = _served_now([record for same in records.values() for record in same], facts)
    known_ids = [next(filter(None, (record.demand_group for record in records[text])), "") for text in texts]
    sizes = np.array([sum(record not in served for record in recent.get(text, [])) for text in texts], np.float32)
    everywhere, used_ids, found = topics.count_terms(texts), set(known_ids), []
    for group_id, members in _partition(_likeness(facts.router, texts), sizes, known_ids, TOGETHER[facts.router.mode]):
        own = [texts[member] for member in members]
        unmet = [record for text in own for record in recent.get(text, []) if record not in served]
        if not group_id and len(unmet) < SMALLEST_GROUP:
            continue
        group_id = group_id or _new_id(own, everywhere, used_ids)
        used_ids.add(group_id)
        readable = [text for text in own if any(map(facts.viewer.may_quote, records[text]))]
        is_served = 2 * sum(served.issuperset(records[text]) for text in own) > len(own)
        found.append(DemandGroup(group_id, topics.topic(readable), unmet, is_served))
    return found


def unmet_demand(groups: Iterable[DemandGroup], facts: Facts) -> Iterator[Finding]:
    for group in groups:
        count = len(group.unmet)
        if count >= SMALLEST_GROUP:
            summary = _("%(count)d messages asked for something like this, and no skill served them.") % {
                "count": count
            }
            evidence = {"summary": summary, "count": count, "topic": group.topic, "messages": facts.quote(group.unmet)}
            yield Finding("unmet_demand", [], evidence, _("Start a draft skill from them."), None, count, group.id)


def _by_request(records: Iterable[RoutingRecord], facts: Facts, limit: int) -> dict[str, list[RoutingRecord]]:
    """Messages by what they ask for, since a shared name, phone number or order number doesn't make two alike."""
    requests: dict[str, str] = {}
    found: dict[str, list[RoutingRecord]] = defaultdict(list)
    for record in records:
        if record.text not in requests and len(requests) < limit:
            requests[record.text] = topics.without_numbers(without_details(record.text, facts.names))
        if topics.content_terms(request := requests.get(record.text, "")):
            found[request].append(record)
    return dict(found)


def _served_now(records: list[RoutingRecord], facts: Facts) -> set[RoutingRecord]:
    """The messages for which today's catalogue has a live skill that their sender may use."""
    by_audience: dict[Audience, list[RoutingRecord]] = defaultdict(list)
    for record in records:
        by_audience[facts.audiences.get(record.user_id, Audience())].append(record)
    served = set()
    for audience, own in by_audience.items():
        texts = list({record.text for record in own})
        ranked = facts.router.view(audience).rank([texts_to_rank(text)[0] for text in texts], depth=4)
        rankings = dict(zip(texts, ranked, strict=True))
        served |= {record for record in own if _has_a_skill(record, rankings[record.text])}
    return served


def _has_a_skill(record: RoutingRecord, now: Ranking) -> bool:
    if decision_for(now) == "none":
        return False
    best = now.matches[0]
    gained = record.mode == now.mode and best.score >= dict(record.ranking).get(best.name, 0) + SCORE_GAIN
    return gained or best.score >= THRESHOLDS[now.mode].sure


def _likeness(router: Router, texts: list[str]) -> Vectors:
    if router.semantic and router.mode == "semantic":
        vectors = router.semantic.encoder.messages(texts)
        return router.semantic.encoder.scale(vectors @ vectors.T)
    columns = {term: at for at, (term, _count) in enumerate(topics.count_terms(texts).most_common(MAX_TERMS))}
    matrix = np.zeros((len(texts), len(columns)), np.float32)
    for row, text in enumerate(texts):
        matrix[row, [columns[term] for term in topics.content_terms(text) if term in columns]] = 1
    return normalise_vectors(matrix) @ normalise_vectors(matrix).T


def _partition(
    likeness: Vectors, sizes: Vectors, known_ids: list[str], threshold: float
) -> Iterator[tuple[str, list[int]]]:
    """Each group's id and members, the most typical first. A new group has no id yet.

    A message joins the known group whose centre is nearest, if that is near enough. Of the rest, the message with the
    most neighbours forms a group with them, until none is left.
    """

    def by_likeness(members: list[int]) -> list[int]:
        return sorted(members, key=lambda member: -float(likeness[member, members].sum()))

    known: dict[str, list[int]] = defaultdict(list)
    for position, group_id in enumerate(known_ids):
        if group_id:
            known[group_id].append(position)
    centres = {by_likeness(members)[0]: group_id for group_id, members in known.items()}
    left = np.array([not group_id for group_id in known_ids]) & (sizes > 0)
    for position in np.flatnonzero(left).tolist() if centres else []:
        nearest = max(centres, key=likeness[position].item)
        if likeness[position, nearest] >= threshold:
            known[centres[nearest]].append(position)
            left[position] = False
    yield from ((group_id, by_likeness(members)) for group_id, members in known.items())
    near = (likeness >= threshold) | np.eye(len(sizes), dtype=bool)
    while left.any():
        centre = int(np.where(left, near[:, left] @ sizes[left], -1).argmax())
        members = np.flatnonzero(near[centre] & left).tolist()
        left[members] = False
        yield "", by_likeness(members)


def _new_id(texts: list[str], everywhere: Counter[str], used: set[str]) -> str:
    """A digest of the word that sets the group apart, so that two audits at once give it the same id."""
    inside = topics.count_terms(texts)
    group_id = content_hash(max(sorted(inside), key=lambda term: 2 * inside[term] - everywhere[term]))[:8]
    while group_id in used:
        group_id = content_hash(group_id)[:8]
    return group_id
