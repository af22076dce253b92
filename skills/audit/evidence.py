"""Which messages are evidence. They are marked as their turns end, so that an audit finds them among any number."""

import regex

from skills.models import RoutingRecord
from skills.routing.decisions import THRESHOLDS
from skills.routing.router import NEAR_TIE
from skills.routing.words import terms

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


def is_unserved(record: RoutingRecord) -> bool:
    """If the router was sure of a skill and none was called, the model was asking for a missing value."""
    sure = bool(record.ranking) and record.ranking[0][1] >= THRESHOLDS[record.mode].sure
    ended = record.outcome in ("done", "handed_off") and not record.fault
    return ended and not (
        record.chosen or record.corrected_to or record.follow_up or sure or is_small_talk(record.text)
    )


def losers(record: RoutingRecord) -> set[str]:
    """The skills that didn't get a message although they ranked first or nearly, or were named by a person."""
    if not (record.chosen and record.ranking) or record.follow_up:
        return set()
    floor = max(max(score for _name, score in record.ranking) - NEAR_TIE, THRESHOLDS[record.mode].plausible * 0.8)
    rivals = (
        {record.corrected_to} if record.corrected_to else {name for name, score in record.ranking if score >= floor}
    )
    return rivals - set(record.chosen)


def mark(record: RoutingRecord) -> None:
    record.contested, record.unserved = bool(losers(record)), is_unserved(record)
