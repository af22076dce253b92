"""Finds values in a message: ids by their pattern, words from a list, and numbers in digits or words."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import regex
from text_to_num import text2num

from skills.definitions.arguments import PATTERN_TIMEOUT_SECONDS, matches_pattern, search_with_timeout


@dataclass(frozen=True)
class FoundValue:
    value: Any
    start: int
    end: int

    def overlaps(self, other: "FoundValue") -> bool:
        return self.start < other.end and other.start < self.end


def apart(found: Iterable[FoundValue]) -> list[FoundValue]:
    """Where findings overlap, the longest stands. Findings of the very same words all stand."""
    kept: list[FoundValue] = []
    for item in sorted(found, key=lambda item: item.start - item.end):
        if all(not item.overlaps(other) or (item.start, item.end) == (other.start, other.end) for other in kept):
            kept.append(item)
    return sorted(kept, key=lambda item: item.start)


FORMATS = {
    "email": r"[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}",
    "uri": r"https?://[!-~]*[A-Za-z0-9/=]",
    "uuid": r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    "time": r"[0-2]?[0-9]:[0-5][0-9](?::[0-5][0-9])?",
}


@lru_cache(maxsize=1024)
def is_distinctive(pattern: str) -> bool:
    """Whether a match means something. `^[A-Z]+-\\d+$` finds an id, while `^\\w+$` would find any word."""
    return not any(matches_pattern(pattern, word) for word in ("", "the", "hello", "Hello", "hello there", "天气", "3"))


@lru_cache(maxsize=1024)
def _unanchored(pattern: str) -> "regex.Pattern[str] | None":
    inner = regex.sub(r"(?<![\\\[])\^|(?<!\\)\$|\\[AZz]", "", pattern)
    with suppress(regex.error):
        return regex.compile(
            rf"(?<![A-Za-z0-9]|[A-Za-z0-9][_-])(?:{inner})(?![A-Za-z0-9]|[_-][A-Za-z0-9])",
            regex.IGNORECASE | regex.ASCII,
        )
    return None


def by_pattern(pattern: str, text: str) -> list[FoundValue]:
    """An id with a digit in it may be typed in the wrong case. A plain word may not, or "the" would be a currency."""
    found, compiled = [], _unanchored(pattern)
    for hit in islice(_hits(compiled, text) if compiled else [], 50):
        spellings = [hit[0], hit[0].upper(), hit[0].lower()] if regex.search(r"\d", hit[0]) else [hit[0]]
        if value := next((spelling for spelling in spellings if matches_pattern(pattern, spelling)), None):
            found.append(FoundValue(value, *hit.span()))
    return found


def _hits(pattern: regex.Pattern[str], text: str) -> Iterator[regex.Match[str]]:
    start, deadline = 0, time.thread_time() + PATTERN_TIMEOUT_SECONDS
    while start <= len(text) and time.thread_time() < deadline and (hit := search_with_timeout(pattern, text, start)):
        yield hit
        start = max(hit.end(), hit.start() + 1)


def by_words(words: Mapping[str, Any], text: str) -> list[FoundValue]:
    """Each word, or its plural, as the value that it stands for."""
    found, folded = [], text.lower()
    for word, value in words.items():
        phrase = regex.split(r"[\s_-]+", word.strip().lower())
        if phrase[0] and phrase[0] in folded:
            spelled = r"[\s_-]*".join(map(regex.escape, phrase)) + ("(?:e?s)?" if len(word) > 2 else "")
            # A single capital, such as the size M or the grade A, counts only as written.
            flags = 0 if len(word) == 1 else regex.IGNORECASE
            hits = regex.finditer(
                rf"(?<![A-Za-z0-9']){spelled if flags else regex.escape(word)}(?![A-Za-z0-9'])", text, flags
            )
            found += [FoundValue(value, *hit.span()) for hit in hits]
    return apart(found)


_UNITS = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million"
)
ENGLISH_NUMBER = rf"(?:a (?=hundred|thousand|million))?(?:{_UNITS})(?:(?:[ -]|(?<=hundred|thousand) and )(?:{_UNITS}))*"
CHINESE_NUMBER = r"[零一二两三四五六七八九十][零〇一二两三四五六七八九十百千万]*(?:点[零一二三四五六七八九]+)?"
_COUNTERS = "件个条双只本张份台套瓶杯箱盒支把辆顶副"
_MEASURES = f"{_COUNTERS}位人包天晚次元块岁斤克米年周间部名页小分公号楼度倍"
_NUMBER = regex.compile(
    r"(?<![A-Za-z0-9_.:/]|[A-Za-z0-9]-|[0-9],)(?:[x×](?=\d))?(?P<digits>-?(?:\d{1,3}(?:,\d{3})+|\d{1,18})(?:\.\d{1,9})?)(?![0-9_万千百亿]|[kK]\b|[:/.,-][0-9]|-[A-Za-z]*\d|[A-Za-z]+\d|st\b|nd\b|rd\b|th\b)"
    r"|\b(?P<dozen>(?:half )?a dozen)\b"
    rf"|\b(?!(?<=\b(?:this|that|which|the|other|no|any|each|every|another) )one\b)(?P<english>{ENGLISH_NUMBER})\b"
    rf"|(?<![第周期])(?P<chinese>{CHINESE_NUMBER})(?:(?=[{_MEASURES}])|(?<=[十百千万].?)|(?=[^\u4e00-\u9fff]*$))",
    regex.IGNORECASE | regex.ASCII,
)


def number(text: str) -> float | None:
    """The number that some digits or words spell."""
    try:
        if regex.fullmatch(CHINESE_NUMBER, text):
            import cn2an

            value = float(cn2an.cn2an(text, "smart"))
        elif regex.search(r"\d", text):
            return float(text.replace(",", "")) if "." in text else int(text.replace(",", ""))
        else:
            # text2num 2, which Intel Macs get, can't read the "and" of "two hundred and five".
            words = regex.sub(r"(?<=hundred|thousand|illion) and\b", "", text.lower())
            value = text2num(regex.sub(r"^an?\b", "one", words), "en")
    except (ValueError, KeyError):
        return None
    return int(value) if value == int(value) else value


def numbers(text: str) -> Iterator[FoundValue]:
    for hit in _NUMBER.finditer(text):
        value = (6 if "half" in hit[0].lower() else 12) if hit["dozen"] else number(hit["digits"] or hit[0])
        if value is not None:
            counted = text[hit.end() : hit.end() + 1] in tuple(_COUNTERS)  # The 件 of 3件 belongs to the number.
            yield FoundValue(value, hit.start(), hit.end() + counted)


def count_numbers(text: str) -> int:
    return len(_NUMBER.findall(text))
