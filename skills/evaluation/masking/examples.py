"""Turns a masked message into an example for the router, which would otherwise learn its masks and small talk."""

import regex

from skills.evaluation.masking import without_masks
from skills.routing.small_talk import is_small_talk

_MASK = r"(?:[A-Za-z#-]{0,20}\[number\]|\[email\]|(?:\b(?:mrs?|ms|miss|dr|prof)\.? )?\[name\](?:['’]s|先生|女士|小姐)?)"
_CLAUSE = regex.compile(
    r".+?(?:(?:[,;!?]|(?<!\b(?:mrs?|ms|dr|prof))\.)+(?:\s+|$)|[，。；！？]+\s*|\s[-–—]+\s*|$)", regex.IGNORECASE
)
_SIGN_OFF = r"(?:(?:best|kind|warm|many) )?(?:regards|wishes|sincerely|cheers|thanks|thank you)|yours(?: \w+ly)?"
_ONLY_A_SIGN_OFF = regex.compile(rf"(?:{_SIGN_OFF}|best|please|此致|敬礼)\W*", regex.IGNORECASE)
_INTRODUCTION = regex.compile(
    rf"(?:\b(?:(?:hi|hello|hey) )?(?:my (?:\w+ )?name(?: is|['’]s)|i['’]?m|i am|this is|it['’]?s|call me|{_SIGN_OFF}) "
    rf"|[你您]好|我的?(?:名字|姓名)[叫是]?|我[叫是姓]|谢谢)+(?=[^\[]{{0,6}}\[name\]){_MASK}(?: and\b)?"
    r"|\[name\] (?:here|speaking)\b",
    regex.IGNORECASE,
)
_MASK_WITH_PREPOSITION = regex.compile(
    rf"(?:\b(?:for|to|from|under|by|with|of|at|on|is) |[给到是为])?[:：(（]? ?{_MASK}[)）的]?", regex.IGNORECASE
)
_ONLY_A_LABEL = regex.compile(r"\W*(?:(?:my |我的)?(?:\p{Han}{1,4}|[^\W\p{Han}]+(?: number| no| id)?))?\W*", regex.I)
_SPARE_SPACE = regex.compile(r" (?=[ ,.;!?，。；！？])|(?<=\p{Han}) (?=\p{Han})")


def as_example(message: str) -> str:
    """Return the request in a masked message, without masks, introductions, greetings or signatures.

    The result is empty if the message is only personal details. One that is only small talk stays as it is.
    """
    clauses = [clause for line in message.splitlines() for clause in _CLAUSE.findall(f"{line.strip()} ")]
    kept: list[str] = []
    for clause in clauses:
        request = _INTRODUCTION.sub(" ", clause)
        if _asks_nothing(request):
            continue
        bare = _MASK_WITH_PREPOSITION.sub(" ", request)
        # After the request, a word or two with a mask only give a detail: "passport [number]".
        if bare == clause or not (kept and _ONLY_A_LABEL.fullmatch(bare)):
            kept.append(bare)
    if kept == clauses or not (kept or regex.search(_MASK, message)):
        return " ".join(message.split())
    return _SPARE_SPACE.sub("", " ".join("".join(kept).split())).strip(" ,;，；-–—")


def _asks_nothing(clause: str) -> bool:
    """Whether a clause is only small talk, a sign-off or personal details. One with a figure says something."""
    rest = without_masks(clause)
    return bool(_ONLY_A_SIGN_OFF.fullmatch(clause)) or (is_small_talk(rest) and not any(map(str.isdigit, rest)))


def as_examples(messages: str) -> list[str]:
    """Return the distinct examples that these lines give."""
    return list(dict.fromkeys(filter(None, map(as_example, messages.splitlines()))))
