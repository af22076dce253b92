"""A vector for each skill, and one for each sentence of its "when not"."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from skills.catalogue.snapshot import Entry
from skills.routing import skill_texts
from skills.routing.embeddings.encoders import Encoder, Progress, Vectors, normalise_vectors

REPULSION = 0.7
REPULSION_MARGIN = 0.05

_known: WeakKeyDictionary[Encoder, WeakKeyDictionary[Entry, tuple[Vectors, list[Vectors]]]] = WeakKeyDictionary()


def texts_needed(encoder: Encoder, entries: Sequence[Entry]) -> set[str]:
    known = _known.setdefault(encoder, WeakKeyDictionary())
    fresh = (entry.definition for entry in entries if entry not in known)
    return {
        text
        for definition in fresh
        for text in [*skill_texts.positive_texts(definition), *skill_texts.negative_texts(definition)]
    }


class SemanticIndex:
    def __init__(
        self, encoder: Encoder, entries: Sequence[Entry], progress: Progress = lambda done, total: None
    ) -> None:
        self.encoder, self._scale = encoder, encoder.scale
        vectors = encoder.catalogue_texts(sorted(texts_needed(encoder, entries)), progress)
        known = _known[encoder]
        for entry in entries:
            if entry not in known:
                mean = normalise_vectors(
                    np.mean([vectors[text] for text in skill_texts.positive_texts(entry.definition)], axis=0)
                )
                known[entry] = mean, [vectors[text] for text in skill_texts.negative_texts(entry.definition)]
        self.skills: Vectors = np.array([known[entry][0] for entry in entries], np.float32)
        self._repelling = [known[entry][1] for entry in entries]

    def similarity(self, messages: Vectors) -> Vectors:
        """A row for each message."""
        if not len(self.skills):
            return np.zeros((len(messages), 0), np.float32)
        return self._scale(np.array([self.skills @ message for message in messages]))

    def repulsion(self, message: Vectors, position: int, similarity: float) -> float:
        """Only as far as a message is closer to what a skill isn't for than to what it is for."""
        if not self._repelling[position]:
            return 0.0
        nearest = float(self._scale(np.array(self._repelling[position]) @ message).max())
        return REPULSION * max(0.0, nearest - similarity + REPULSION_MARGIN)
