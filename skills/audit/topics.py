"""Names a group of messages by the words that they share."""

from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from skills.routing.words import STOP_CHARACTERS, UNSPACED, terms

MAX_WORDS = 4
MAX_TOPIC_LENGTH = 40

_POLITE_TERMS = frozenset(terms("please need want would like could get hi hello thanks help tell know 需要 请问 你好"))
_NUMBER_OR_ID = regex.compile(r"(?<![A-Za-z])[A-Za-z]{1,20}-\d[A-Za-z\d-]*|(?<![A-Za-z])\d+(?![A-Za-z])")
_WORD = regex.compile(rf"(?V1)([{UNSPACED}]+)|([[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+)")


def without_numbers(text: str) -> str:
    return " ".join(_NUMBER_OR_ID.sub(" ", text).split()).strip(" ,，:：")


def content_terms(text: str) -> set[str]:
    return set(terms(text)) - _POLITE_TERMS


def count_terms(texts: Iterable[str]) -> Counter[str]:
    """For each term, the number of texts that have it."""
    return Counter(term for text in texts for term in content_terms(text))


def topic(texts: Sequence[str]) -> str:
    """Return the words of the first text that at least half of the texts have, or else that text's own words."""
    if not texts:
        return ""
    shared = {term for term, count in count_terms(texts).items() if count >= max(2, len(texts) / 2)}
    words = _words_among(texts[0], shared) or _words_among(texts[0], content_terms(texts[0])) or [texts[0]]
    return " ".join(list(dict.fromkeys(words))[:MAX_WORDS])[:MAX_TOPIC_LENGTH]


def _words_among(text: str, wanted: set[str]) -> list[str]:
    """The text's words that are among these terms, as they were written."""
    found = []
    for unspaced, word in _WORD.findall(text):
        if wanted.intersection(terms(word)):
            found.append(word)
        covered = {
            index + step for index in range(len(unspaced)) if unspaced[index : index + 2] in wanted for step in (0, 1)
        }
        runs = "".join(character if index in covered else " " for index, character in enumerate(unspaced)).split()
        found += [bare for run in runs if len(bare := run.strip("".join(STOP_CHARACTERS))) > 1]
    return found
