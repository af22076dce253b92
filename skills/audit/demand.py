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
from skills.audit.facts import MAX_EVIDENCE, Facts, Finding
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
MIN_GROUP_SIZE = 2
GROUPING_THRESHOLD = {"semantic": 0.55, "lexical": 0.3}
SCORE_GAIN = 0.1
"""How much better a skill must fit a message than it did at the time, to count as serving it now."""


@dataclass(frozen=True)
class DemandGroup:
    id: str
    topic: str
    """A few of the users' words. It is never stored, and is empty for a viewer who may not read them."""
    unmet: list[RoutingRecord]
    """Its messages in the period that no skill would serve today, the most typical first."""
    is_served: bool
    """Whether live skills would now serve most of its messages."""

    @property
    def key(self) -> str:
        return f"unmet_demand:{self.id}"


def demand_groups(facts: Facts) -> list[DemandGroup]:
    """Return the groups of the period's unserved messages, and the groups that other audits have reported."""
    recent = _group_by_request(filter(is_unserved, facts.unserved), facts, MAX_MESSAGES)
    earlier = _group_by_request(facts.grouped_outside_period, facts, MAX_EARLIER_MESSAGES)
    records = {text: recent.get(text, []) + earlier.get(text, []) for text in recent | earlier}
    if not (texts := list(records)):
        return []
    served = _served_now([record for duplicates in records.values() for record in duplicates], facts)
    known_ids = [next(filter(None, (record.demand_group for record in records[text])), "") for text in texts]
    sizes = np.array([sum(record not in served for record in recent.get(text, [])) for text in texts], np.float32)
    all_term_counts, used_ids, found = topics.count_terms(texts), set(known_ids), []
    for group_id, members in _partition(
        _similarity_matrix(facts.router, texts), sizes, known_ids, GROUPING_THRESHOLD[facts.router.mode]
    ):
        group_texts = [texts[member] for member in members]
        unmet = [record for text in group_texts for record in recent.get(text, []) if record not in served]
        if not group_id and len(unmet) < MIN_GROUP_SIZE:
            continue
        group_id = group_id or _new_id(group_texts, all_term_counts, used_ids)
        used_ids.add(group_id)
        readable = [text for text in group_texts if any(map(facts.viewer.may_quote, records[text]))]
        is_served = 2 * sum(served.issuperset(records[text]) for text in group_texts) > len(group_texts)
        found.append(DemandGroup(group_id, topics.topic(readable), unmet, is_served))
    return found


def unmet_demand_findings(groups: Iterable[DemandGroup], facts: Facts) -> Iterator[Finding]:
    for group in groups:
        count = len(group.unmet)
        if count >= MIN_GROUP_SIZE:
            summary = _("%(count)d messages asked for something like this, and no skill served them.") % {
                "count": count
            }
            evidence = {"summary": summary, "count": count, "topic": group.topic, "messages": facts.quote(group.unmet)}
            evidence["senders"] = len({record.user_id for record in group.unmet})
            if draft := _draft_for(group, facts):
                evidence["draft"] = draft
                suggestion = _("A draft exists, %(name)s. Give it a handler.") % {"name": draft}
            elif any(record.pk in facts.in_proposed_drafts for record in group.unmet):
                evidence["draft_is_proposed"] = True
                suggestion = _("A draft has been proposed. An operator decides it under Changes.")
            else:
                suggestion = _("Start a draft skill from them.")
            yield Finding("unmet_demand", [], evidence, suggestion, None, count, group.id)


def _draft_for(group: DemandGroup, facts: Facts) -> str | None:
    """Return the draft that would take at least half of the group's most typical messages if it had a handler."""
    if not facts.draft_names:
        return None
    texts = list(dict.fromkeys(record.text for record in group.unmet))[:MAX_EVIDENCE]
    requests = [texts_to_rank(without_details(text, facts.names))[0] for text in texts]
    rankings = facts.router.test_view.rank(requests, depth=4)
    winners = Counter(ranking.matches[0].name for ranking in rankings if decision_for(ranking) != "none")
    return next((name for name, won in winners.items() if name in facts.draft_names and 2 * won >= len(texts)), None)


def _group_by_request(records: Iterable[RoutingRecord], facts: Facts, limit: int) -> dict[str, list[RoutingRecord]]:
    """Group messages by their text without names and numbers, since sharing those doesn't make two requests alike."""
    requests: dict[str, str] = {}
    found: dict[str, list[RoutingRecord]] = defaultdict(list)
    for record in records:
        if record.text not in requests and len(requests) < limit:
            requests[record.text] = topics.without_numbers(without_details(record.text, facts.names))
        if topics.content_terms(request := requests.get(record.text, "")):
            found[request].append(record)
    return dict(found)


def _served_now(records: list[RoutingRecord], facts: Facts) -> set[RoutingRecord]:
    """Return the messages for which today's catalogue has a live skill that their sender may use."""
    by_audience: dict[Audience, list[RoutingRecord]] = defaultdict(list)
    for record in records:
        by_audience[facts.audiences.get(record.user_id, Audience())].append(record)
    served = set()
    for audience, own in by_audience.items():
        texts = list({record.text for record in own})
        ranked = facts.router.view(audience).rank([texts_to_rank(text)[0] for text in texts], depth=4)
        rankings = dict(zip(texts, ranked, strict=True))
        served |= {record for record in own if _would_be_served(record, rankings[record.text])}
    return served


def _would_be_served(record: RoutingRecord, ranking: Ranking) -> bool:
    if decision_for(ranking) == "none":
        return False
    best = ranking.matches[0]
    gained = record.mode == ranking.mode and best.score >= dict(record.ranking).get(best.name, 0) + SCORE_GAIN
    return gained or best.score >= THRESHOLDS[ranking.mode].sure


def _similarity_matrix(router: Router, texts: list[str]) -> Vectors:
    if router.semantic and router.mode == "semantic":
        vectors = router.semantic.encoder.embed_messages(texts)
        return router.semantic.encoder.scale(vectors @ vectors.T)
    columns = {term: index for index, (term, _count) in enumerate(topics.count_terms(texts).most_common(MAX_TERMS))}
    matrix = np.zeros((len(texts), len(columns)), np.float32)
    for row, text in enumerate(texts):
        matrix[row, [columns[term] for term in topics.content_terms(text) if term in columns]] = 1
    return normalise_vectors(matrix) @ normalise_vectors(matrix).T


def _partition(
    similarity: Vectors, sizes: Vectors, known_ids: list[str], threshold: float
) -> Iterator[tuple[str, list[int]]]:
    """Each group's id and members, the most typical first. A new group has no id yet.

    A message joins the known group whose centre is nearest, if that is near enough. Of the rest, the message with the
    most neighbours forms a group with them, until none is left.
    """

    def most_typical_first(members: list[int]) -> list[int]:
        return sorted(members, key=lambda member: -float(similarity[member, members].sum()))

    known: dict[str, list[int]] = defaultdict(list)
    for position, group_id in enumerate(known_ids):
        if group_id:
            known[group_id].append(position)
    centres = {most_typical_first(members)[0]: group_id for group_id, members in known.items()}
    ungrouped = np.array([not group_id for group_id in known_ids]) & (sizes > 0)
    for position in np.flatnonzero(ungrouped).tolist() if centres else []:
        nearest = max(centres, key=similarity[position].item)
        if similarity[position, nearest] >= threshold:
            known[centres[nearest]].append(position)
            ungrouped[position] = False
    yield from ((group_id, most_typical_first(members)) for group_id, members in known.items())
    near = (similarity >= threshold) | np.eye(len(sizes), dtype=bool)
    while ungrouped.any():
        centre = int(np.where(ungrouped, near[:, ungrouped] @ sizes[ungrouped], -1).argmax())
        members = np.flatnonzero(near[centre] & ungrouped).tolist()
        ungrouped[members] = False
        yield "", most_typical_first(members)


def _new_id(texts: list[str], all_term_counts: Counter[str], used: set[str]) -> str:
    """Return a hash of the group's most distinctive word, so that two concurrent audits give it the same id."""
    term_counts = topics.count_terms(texts)
    group_id = content_hash(max(sorted(term_counts), key=lambda term: 2 * term_counts[term] - all_term_counts[term]))[
        :8
    ]
    while group_id in used:
        group_id = content_hash(group_id)[:8]
    return group_id
