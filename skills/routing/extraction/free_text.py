"""Finds a free-text value: what is left of a message without the words with which people ask for the skill."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby, pairwise

import regex

from skills.definitions.definition import Definition
from skills.definitions.schema import Schema
from skills.routing import skill_texts
from skills.routing.extraction import values
from skills.routing.extraction.values import FoundValue
from skills.routing.words import STOP_CHARACTERS, STOP_WORDS, UNSPACED, name_as_words, stem

_TOKEN = regex.compile(
    rf"(?V1)[{UNSPACED}]|[[\p{{L}}\p{{N}}]--[{UNSPACED}]][[\p{{L}}\p{{M}}\p{{N}}'’_-]--[{UNSPACED}]]*"
)
_QUOTED = regex.compile(r"""["“「《]([^"”」》]+)["”」》]|(?<![\w'])'([^']+)'(?!\w)""")
_AFTER_COLON = regex.compile(r"(?:(?<!\d):(?!//)|：)\s*(\S.*)", regex.DOTALL)
_POLITE = frozenset(
    """please hi hello hey thanks thank could would want need like tell show give get know let what's i'd
    i'm how's much many check find look got also instead""".split()
)
_CHINESE_FILLERS = frozenset(
    """帮我 给我 请问 麻烦 一下 怎么 么样 如何 多少 什么 有没 没有 知道 告诉 看看 查询 查查 需要
    可以 谢谢 你好 你们 是不 不是 要不 不要 会不 不会 查一 换成 改成""".split()
)
_PLACING = {"in", "for", "at", "to", "from", "about", "of", "near", "named", "called", "by", "在", "去", "到", "从"}
_PROSE_NAMES = frozenset(
    """text messag note queri content titl descript task item question bodi comment reason keyword search q
    term subject topic prompt summari""".split()
)


class TokenRole(Enum):
    FILLER = auto()
    ASKING = auto()
    """One of the skill's own words."""
    TAKEN = auto()
    """Part of another argument."""
    CONTENT = auto()


@dataclass(frozen=True)
class TextToken:
    text: str
    start: int
    end: int
    role: TokenRole


def _is_character(word: str) -> bool:
    return bool(regex.match(rf"[{UNSPACED}]", word))


def _keys(text: str) -> list[str]:
    """Stems, and pairs of neighbouring characters."""
    hits = list(_TOKEN.finditer(text))
    pairs = [
        a[0] + b[0] for a, b in pairwise(hits) if a.end() == b.start() and _is_character(a[0]) and _is_character(b[0])
    ]
    return [stem(hit[0].lower()) for hit in hits if not _is_character(hit[0])] + pairs


def asking_words(definitions: Iterable[Definition]) -> set[str]:
    """An example mixes asking with a value. Its words count if the value is known, or if other examples share them."""
    words: set[str] = set()
    for definition in definitions:
        rules = definition.properties
        samples = {str(example): 1 for rule in rules.values() for example in rule.get("examples", [])}
        labels = [
            label
            for name, rule in rules.items()
            for label in (name_as_words(name), rule.get("title", ""), *rule.get("x-titles", {}).values())
        ]
        own = [
            name_as_words(definition.name),
            definition.description,
            definition.when,
            *skill_texts.titles(definition),
            *labels,
        ]
        words.update(_keys(_blanked("\n".join(own), values.by_words(samples, "\n".join(own)))))
        seen: Counter[str] = Counter()
        for example in definition.examples:
            known = values.by_words(samples, example)
            known += [
                found
                for rule in rules.values()
                if "pattern" in rule
                for found in values.by_pattern(rule["pattern"], example)
            ]
            lead = regex.split(r"[:：]", example)[0]
            keys = _keys(_blanked(example, known))
            words.update(
                keys
                if known
                else _keys(lead)
                if lead != example
                else _keys(example[:3] if _is_character(example) else example)[: 2 if _is_character(example) else 1]
            )
            seen.update(set(keys))
        words.update(key for key, count in seen.items() if count > 1)
    return words


def _blanked(text: str, spans: Iterable[FoundValue]) -> str:
    for span in spans:
        text = text[: span.start] + "|" * (span.end - span.start) + text[span.end :]
    return text


def tokens(text: str, asking: set[str], taken: Sequence[FoundValue]) -> list[TextToken]:
    def role(word: str, start: int, end: int) -> TokenRole:
        keys = {text[max(start - 1, 0) : end], text[start : end + 1]} if _is_character(word) else {stem(word)}
        if any(span.start < end and start < span.end for span in taken):
            return TokenRole.TAKEN
        if word in STOP_WORDS or word in _POLITE or word in STOP_CHARACTERS or keys & _CHINESE_FILLERS:
            return TokenRole.FILLER
        return TokenRole.ASKING if keys & asking else TokenRole.CONTENT

    return [
        TextToken(hit[0], *hit.span(), role(hit[0].lower().replace("’", "'"), *hit.span()))
        for hit in _TOKEN.finditer(text)
    ]


def marked(text: str) -> list[FoundValue]:
    """What the writer has set apart: in quotes, or after a colon."""
    hits = list(_QUOTED.finditer(text)) or list(_AFTER_COLON.finditer(text))
    return [FoundValue(hit[hit.lastindex or 0].strip(), *hit.span(hit.lastindex or 0)) for hit in hits]


def is_prose(name: str, rule: Schema) -> bool:
    """Prose, such as a note or a query, runs to the end of what is said. A name, such as a city, is a few words."""
    examples = [str(example) for example in rule.get("examples", [])]
    return bool(_PROSE_NAMES & {stem(word) for word in name_as_words(name).lower().split()}) or any(
        len(example.split()) > 3 for example in examples
    )


def prose(text: str, words: Sequence[TextToken]) -> list[FoundValue]:
    content = [index for index, word in enumerate(words) if word.role is TokenRole.CONTENT]
    if not content:
        return []
    first, last = content[0], content[-1]
    # A small word that touches the content belongs to it ("down payment", 买个包), unless it only leads up to it.
    while (
        first
        and words[first - 1].text.lower() in ("down", "up", "off", "out", "over", "under")
        and first > 1
        and words[first - 2].role is TokenRole.FILLER
    ):
        first -= 1
    if all(word.role is TokenRole.FILLER for word in words[last + 1 :]):
        last = max(
            index
            for index, word in enumerate(words)
            if index <= last or word.text.lower() not in ("please", "thanks", "吗", "呢", "吧", "啊", "谢")
        )
    return [FoundValue(text[words[first].start : words[last].end], words[first].start, words[last].end)]


def names(text: str, words: Sequence[TextToken], *, strict: bool) -> list[FoundValue]:
    """Short runs that stand where a name would. With `strict`, being left over isn't evidence enough."""
    capitals = _runs(
        words, lambda index: index > 0 and words[index].text[0].isupper() and words[index].role is TokenRole.CONTENT
    )
    runs = capitals or [
        run
        for run in _runs(words, lambda index: words[index].role is TokenRole.CONTENT)
        if _is_placed(run, words, strict)
    ]
    return [
        FoundValue(text[words[run[0]].start : words[run[-1]].end], words[run[0]].start, words[run[-1]].end)
        for run in runs
    ]


def _runs(words: Sequence[TextToken], belongs: Callable[[int], bool]) -> list[list[int]]:
    return [list(run) for inside, run in groupby(range(len(words)), belongs) if inside]


def _is_placed(run: list[int], words: Sequence[TextToken], strict: bool) -> bool:
    before = words[run[0] - 1] if run[0] else None
    after = words[run[-1] + 1] if run[-1] + 1 < len(words) else None
    follows_placing = before is not None and before.text.lower() in _PLACING
    if _is_character(words[run[0]].text):
        leads_on = after is not None and (after.text == "的" or after.role in (TokenRole.ASKING, TokenRole.TAKEN))
        return 2 <= len(run) <= (5 if strict else 12) and (follows_placing or leads_on or not strict)
    if strict:
        follows_placing = follows_placing and before is not None and before.text.lower() in ("in", "at", "near", "from")
        return len(run) <= 3 and (
            follows_placing or (before is None and after is not None and after.role is TokenRole.ASKING)
        )
    return len(run) <= 4 and (follows_placing or before is None or before.role is TokenRole.ASKING)
