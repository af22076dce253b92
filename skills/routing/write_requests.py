"""Tells a request to act from a message that only mentions the action, though both have the same words."""

from itertools import takewhile

import regex

from skills.routing.extraction.reading import Reading
from skills.routing.extraction.tokens import TokenRole, blanked, span_of

_FORBIDS = regex.compile(
    r"^\W*(?:please |请)?(?:don['’]?t|do not|never|先?别|不要|不用)(?! forget|忘)", regex.IGNORECASE
)
_ENQUIRES = regex.compile(
    r"^\W*(?:has|have (?:i|you|they|my)|did|was|were|does|(?:is|are)(?! (?:it possible|there a way|you able))"
    r"|when|why|where|who|which|should|what (?:happens|if)|how (?:does|long))\b"
    r"|了吗|了没|为什么|什么时候|会怎",
    regex.IGNORECASE,
)
_REQUEST_OPENING = regex.compile(
    r"(?:\b(?:hi|hello|hey|ok(?:ay)?|thanks|please|pls|kindly|now|and|also|then|just|let['’]s|help me|get|give me"
    r"|(?:can|could|would|will) (?:you|i)|(?:i|we)(?:['’]d| would)? (?:want|need|like)(?: you)?|to|an?|the|my)\b"
    r"|[你您]好|能不能|可以|麻烦|需要|然后|另外|顺便|一下|[请帮给我你想要能把再的]|\W)*+",
    regex.IGNORECASE,
)
_QUESTION_WORD = regex.compile(r"\b(?:how|what|if|whether|already)\b|怎么样?|如何|是否|已经|如果|谁", regex.IGNORECASE)


def is_enquiry(text: str) -> bool:
    """Whether a text asks about something, as "Has my room been booked?" does."""
    return bool(_ENQUIRES.search(text))


def forbids(text: str) -> bool:
    return bool(_FORBIDS.search(text))


def words_in_doubt(reading: Reading) -> list[str]:
    """The words that keep a message from being a plain request, such as "I just" in "I just locked my card".

    A plain request has only polite words before those that ask for the skill, and no word that the skill can't use.
    """
    text, tokens = reading.text, reading.tokens
    opening = list(takewhile(lambda token: token.role is TokenRole.FILLER, tokens))
    words = span_of(text, opening).value if opening else ""
    is_usual = any(example.lower().startswith(words.lower()) for example in reading.skill.definition.examples)
    return [
        *([] if _REQUEST_OPENING.fullmatch(words) or (is_usual and words.lower() not in ("i", "we")) else [words]),
        *(word for word in _QUESTION_WORD.findall(blanked(text, reading.used)) if word not in words),
        *(run.value for run in reading.leftover),
    ]
