"""Messages that no skill served, grouped by what they ask for."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import regex
from django.utils.translation import gettext as _

from skills.audit.facts import Facts, Finding
from skills.models import RoutingRecord
from skills.routing.decisions import THRESHOLDS
from skills.routing.encoders import Vectors, unit
from skills.routing.router import Router
from skills.routing.words import terms
from skills.storable import digest

MAX_MESSAGES = 500
SMALLEST_GROUP = 2
TOGETHER = {"semantic": 0.55, "lexical": 0.3}

_SMALL_TALK = regex.compile(
    r"(?:\b(?:hi|hiya|hello|hey|there|good|great|nice|cool|morning|afternoon|evening|night|day|thanks?|thx|cheers"
    r"|you|so|very|much|a lot|bye|goodbye|see|later|ok(?:ay)?|yes|no|sure|lol|haha|how(?:'s| is) it going|how are"
    r"|who are|what's up|doing|today|have a|got it|never mind|test|for (?:your|the) help|that's all|perfect|awesome)\b"
    r"|[你您]们?好|早上好|晚上好|下午好|早安|晚安|嗨|哈喽|在吗|谢谢[你您]?|多谢|非常感谢|辛苦了"
    r"|再见|拜拜|好的|没事了?|你是谁|[嗯哈哦呀啊啦吗]|\W)*+",
    regex.IGNORECASE,
)


def is_small_talk(text: str) -> bool:
    return bool(_SMALL_TALK.fullmatch(text[:200])) or not any(map(str.isalpha, terms(text)))


def _unserved(record: RoutingRecord) -> bool:
    """If the router was sure of a skill and none was called, the model was asking for a missing value."""
    sure = bool(record.ranking) and record.ranking[0][1] >= THRESHOLDS[record.mode].sure
    ended = record.outcome in ("done", "handed_off") and not record.fault
    return ended and not (
        record.chosen or record.corrected_to or record.follow_up or sure or is_small_talk(record.text)
    )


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


def unmet_demand(facts: Facts) -> Iterator[Finding]:
    by_text: dict[str, list[RoutingRecord]] = defaultdict(list)
    for record in filter(_unserved, facts.records):
        by_text[record.text[:500]].append(record)
    if not (messages := list(by_text)[:MAX_MESSAGES]):
        return
    router = facts.router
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
            common = Counter(term for record in records for term in sorted(set(terms(record.text)))).most_common(1)
            yield Finding(
                "unmet_demand",
                [],
                evidence,
                _("Start a draft skill from them."),
                weight=len(records),
                topic=digest(common[0][0])[:8],
            )
