"""Reads a plain yes or no, in English or Chinese. A message with any word beyond these lists isn't plain."""

import unicodedata
from collections.abc import Iterable
from enum import Enum, auto

import regex

MAX_LENGTH = 100


class YesOrNo(Enum):
    YES = auto()
    OKAY = auto()
    """A yes to a question that was just asked. After any other reply, it may be meant for that reply."""
    NO = auto()


_ACTIONS = "go ahead|do (?:it|that|so)|proceed|confirm|approve"
_CHINESE_ACTIONS = "确认|确定|同意|批准|执行"
_ENGLISH = {
    "no": rf"(?:don't|dont|do not)(?: (?:{_ACTIONS}|continue|bother))?|no|nope|nah|n|never ?mind|nvm"
    r"|forget (?:about )?(?:it|that)|(?:i )?changed my mind|keep it|leave it"
    r"|(?:absolutely|definitely|certainly|of course|(?:i'd )?rather|better) not",
    "yes": rf"{_ACTIONS}|yes|yeah|yea|yep|yup|y|confirmed|approved|go for it|please do",
    "okay": r"ok|okay|sure|fine|alright|all right|of course|certainly|correct|right|(?:sounds|looks) (?:good|right)"
    r"|continue|agreed?|absolutely|definitely",
    "cancel": r"cancel|stop|abort|declined?|reject|deny",
    "thanks": r"thanks|thank you|thx",
    "filler": r"please|pls|(?:it|that|this)(?: is|'s)?|the|my|now|then|just|and|with|i am|i'm|i do|i|let's|oh|actually",
}
_CHINESE = {
    "no": rf"(?:不需要|不想|不要|不用|不必|不|别)(?:{_CHINESE_ACTIONS}|继续|可以|是|对|行|好)?|算了|否|放弃",
    "yes": rf"{_CHINESE_ACTIONS}|是的?|就这样|就这么办",
    "okay": "好的?|对的?|没错|继续|行|可以|嗯|没问题|要|👍",
    "cancel": "取消|拒绝|停止",
    "thanks": "谢谢[你您]?|多谢",
    "filler": "还是|麻烦[你您]?|帮我|[请我那就先了吧啊呀啦哦哈的]",
}
_WORD = regex.compile(
    "|".join(rf"(?P<{kind}>(?:{_ENGLISH[kind]})(?![a-z0-9'])|{_CHINESE[kind]})" for kind in _ENGLISH), regex.POSIX
)
_DOUBT = regex.compile(
    r"\b(?:not|never|if|unless|when|until|after|before|later|wait|but|except|(?<!(?:it|that|this) )is)\b"
    r"|[不别否吗呢等先再但]|没(?!错|问题)|如果|[对是]吧|[对好行]了\W*$"
)
"""Words of denial, condition, delay or question. A message with one is no yes, even if the subject has it too."""
_SEPARATORS = regex.compile(r"[\s,.!;:~、。…—-]*")
_OPENING_OKAY = regex.compile(r"^(?:ok|okay|好的|好吧|嗯)[\s,.。]")


def read_yes_or_no(text: str, subject: Iterable[str] = ()) -> YesOrNo | None:
    """The answer that a message gives, or None if it says anything else as well.

    `subject` has the titles and values of what was asked, which an answer may repeat: "Yes, cancel my order".
    """
    text = _normalised(text)
    kinds = _kinds_of_words(text, _subject_words(subject)) if len(text) <= MAX_LENGTH else None
    if kinds is None:
        return None
    if kinds & {"no", "cancel"}:
        is_mixed = "yes" in kinds or ("okay" in kinds and not ("no" in kinds and _OPENING_OKAY.match(text)))
        return None if is_mixed else YesOrNo.NO
    if _DOUBT.search(text):
        return None
    if "yes" in kinds:
        return YesOrNo.YES
    return YesOrNo.OKAY if "okay" in kinds and "thanks" not in kinds else None


def _normalised(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def _subject_words(subject: Iterable[str]) -> list[str]:
    """Each text whole, its English words and its pairs of Chinese characters, longest first."""
    texts = [_normalised(text) for text in subject]
    words = {word for text in texts for word in [text, *regex.findall(r"[a-z]+", text)]}
    pairs = {pair for text in texts for pair in regex.findall(r"\p{Han}{2}", text, overlapped=True)}
    return sorted(filter(None, words | pairs), key=len, reverse=True)


def _kinds_of_words(text: str, subject_words: list[str]) -> set[str] | None:
    """The lists that a text's words are in, or None if one is in no list. "Cancel" is no refusal of a cancellation."""
    kinds = set()
    while text := _SEPARATORS.sub("", text, count=1):
        listed = _WORD.match(text)
        repeated = next((word for word in subject_words if _starts_with_word(text, word)), "")
        if listed and len(listed[0]) >= len(repeated) and not (listed["cancel"] and repeated):
            kinds |= {kind for kind, word in listed.groupdict().items() if word}
            text = text[listed.end() :]
        elif repeated:
            text = text.removeprefix(repeated)
        else:
            return None
    return kinds


def _starts_with_word(text: str, word: str) -> bool:
    return text.startswith(word) and not regex.fullmatch(r"[a-z0-9]{2}", text[len(word) - 1 : len(word) + 1])
