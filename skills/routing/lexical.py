"""BM25 over words and over fragments of words. A word that only a skill's "when not" has counts against it."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from skills.catalogue.snapshot import Entry
from skills.routing import skill_texts
from skills.routing.words import fragments, terms, without_ids

K1, B = 1.5, 0.75
FRAGMENT_WEIGHT = 0.1
WHEN_NOT_WEIGHT = 1.5
MIN_CATALOGUE_SIZE = 150
"""A word's rarity is computed as if there were at least this many skills. Among three, no word would be rare."""

Scores = NDArray[np.float32]


@dataclass(frozen=True)
class _Document:
    ids: NDArray[np.int32]
    counts: Scores
    """How often each term occurs. A word that only the skill's "when not" has gets a negative count."""
    lengths: Scores
    """For a word, the document's number of words. For a fragment, its number of fragments, negated."""


_vocabulary: dict[str, int] = {}
_documents: WeakKeyDictionary[Entry, _Document] = WeakKeyDictionary()
_lock = threading.Lock()


def _build_document(entry: Entry) -> _Document:
    definition = entry.definition
    head = " ".join([definition.name, definition.description, *skill_texts.titles(definition)])
    text = "\n".join(
        [
            head,
            head,
            *map(without_ids, skill_texts.positive_texts(definition)[1:]),
            *skill_texts.parameter_words(definition.parameters),
        ]
    )
    words, parts = Counter(terms(text)), Counter(fragments(text))
    # A single Chinese character says too little to count against a skill.
    against = {
        term: -2
        for sentence in skill_texts.negative_texts(definition)
        for term in terms(sentence)
        if term not in words and len(term) > 1
    }
    counts = {**words, **against, **parts}
    lengths = [words.total()] * (len(words) + len(against)) + [-parts.total()] * len(parts)
    ids = [_vocabulary.setdefault(term, len(_vocabulary)) for term in counts]
    return _Document(
        np.array(ids, np.int32), np.array(list(counts.values()), np.float32), np.array(lengths, np.float32)
    )


@lru_cache(maxsize=8192)
def _query_terms(text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return a message's words and its fragments of words, each without repeats."""
    return tuple(dict.fromkeys(terms(text))), tuple(dict.fromkeys(fragments(text)))


class LexicalIndex:
    def __init__(self, entries: Sequence[Entry]) -> None:
        with _lock:
            documents = [
                _documents.get(entry) or _documents.setdefault(entry, _build_document(entry)) for entry in entries
            ]
            terms_known = len(_vocabulary)
        self.size = len(entries)
        owners = np.repeat(np.arange(self.size, dtype=np.int32), [len(document.ids) for document in documents])
        ids, counts, lengths = (
            np.concatenate([np.zeros(0, kind), *(getattr(document, part) for document in documents)])
            for part, kind in (("ids", np.int32), ("counts", np.float32), ("lengths", np.float32))
        )
        is_fragment = lengths < 0
        means = [max(counts[(counts > 0) & sort].sum() / max(self.size, 1), 1) for sort in (is_fragment, ~is_fragment)]
        damping = K1 * (1 - B + B * np.abs(lengths) / np.where(is_fragment, *means))
        self._rarity = self._idf(np.bincount(ids[counts > 0], minlength=terms_known))
        weights = self._rarity[ids] * counts / (np.abs(counts) + damping) * np.where(is_fragment, FRAGMENT_WEIGHT, 1)
        weights[counts < 0] *= WHEN_NOT_WEIGHT
        order = np.argsort(ids, kind="stable")
        self._owners, self._weights = owners[order], weights[order].astype(np.float32)
        self._starts = np.concatenate([[0], np.cumsum(np.bincount(ids, minlength=terms_known))])

    def _idf(self, frequency: NDArray[np.int64]) -> Scores:
        size = max(self.size, MIN_CATALOGUE_SIZE)
        rarity: Scores = np.log(1 + (size - frequency + 0.5) / (np.maximum(frequency, 1) + 0.5)).astype(np.float32)
        return rarity

    def _id(self, term: str) -> int | None:
        number = _vocabulary.get(term)
        return number if number is not None and number < len(self._rarity) else None

    def _postings(self, number: int) -> slice:
        return slice(self._starts[number], self._starts[number + 1])

    def scores(self, text: str) -> Scores:
        words, parts = _query_terms(text)
        found = [self._postings(number) for term in words + parts if (number := self._id(term)) is not None]
        if not found:
            return np.zeros(self.size, np.float32)
        owners, weights = (np.concatenate([column[span] for span in found]) for column in (self._owners, self._weights))
        return np.bincount(owners, weights, self.size).astype(np.float32)

    def weight_of(self, text: str) -> float:
        """Return the sum of the rarity of a message's words, leaving out ids and numbers."""
        unknown = float(self._idf(np.zeros(1, np.int64))[0])
        rarities = (
            (unknown if (number := self._id(term)) is None else float(self._rarity[number]))
            * (1 if term.isascii() else 0.4)
            for term in _query_terms(without_ids(text))[0]
            if not any(map(str.isdigit, term))
        )
        return sum(rarities)

    def matched(self, text: str, position: int) -> dict[str, float]:
        """The words of a message that count for one skill, or against it."""
        spans = {
            term: self._postings(number) for term in _query_terms(text)[0] if (number := self._id(term)) is not None
        }
        weights = {
            term: float(self._weights[span][self._owners[span] == position].sum()) for term, span in spans.items()
        }
        return {term: weight for term, weight in weights.items() if weight}
