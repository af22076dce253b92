"""What a message's form says about the skill that it wants, apart from its words' meaning."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from skills.catalogue.snapshot import Entry
from skills.definitions.definition import Definition
from skills.routing.extraction import values
from skills.routing.extraction.free_text import TokenRole, is_prose, tokens
from skills.routing.lexical import Scores
from skills.routing.words import skeleton

SAME_AS_EXAMPLE = 0.5
OPENS_LIKE_EXAMPLE = 0.35
HAS_ITS_ID = 0.1
LACKS_A_NUMBER = -0.03
MAX_PATTERNS = 100


class FormScorer:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._examples: dict[str, set[int]] = defaultdict(set)
        self._openings: dict[str, set[int]] = defaultdict(set)
        patterns: dict[str, set[int]] = defaultdict(set)
        self._numbers_needed = np.zeros(len(entries), np.float32)
        for position, entry in enumerate(entries):
            definition = entry.definition
            for example in definition.examples:
                self._examples[skeleton(example)].add(position)
            for opening in _openings(definition):
                self._openings[opening].add(position)
            for name, rule in definition.properties.items():
                if "pattern" in rule and values.is_distinctive(rule["pattern"]):
                    patterns[rule["pattern"]].add(position)
                if rule.get("type") in ("integer", "number") and name in definition.parameters.get("required", []):
                    self._numbers_needed[position] += 1
        self._examples.pop("", None)
        self._patterns = {pattern: list(patterns[pattern]) for pattern in sorted(patterns)[:MAX_PATTERNS]}

    def scores(self, text: str) -> Scores:
        scores = np.zeros_like(self._numbers_needed)
        for pattern, positions in self._patterns.items():
            if values.by_pattern(pattern, text[:1000]):
                scores[positions] = HAS_ITS_ID
        scores += LACKS_A_NUMBER * np.clip(self._numbers_needed - values.count_numbers(text[:1000]), 0, 2)
        bare = skeleton(text)
        scores[list(self._examples.get(bare, []))] += SAME_AS_EXAMPLE
        scores[list({at for end in range(min(len(bare), 40)) for at in self._openings.get(bare[:end], [])})] += (
            OPENS_LIKE_EXAMPLE
        )
        return scores


def _openings(definition: Definition) -> Iterator[str]:
    """How examples lead up to free text: "Remind me to". What follows can be about anything, and drown those words."""
    rules = definition.properties.items() if definition.examples else []
    samples = {str(value): value for name, rule in rules if is_prose(name, rule) for value in rule.get("examples", [])}
    for example in definition.examples if samples else []:
        for found in values.by_words(samples, example)[:1]:
            opening = example[: found.start]
            if found.end == len(example.rstrip("?？.。")) and any(
                word.role is not TokenRole.FILLER for word in tokens(opening, set(), [])
            ):
                yield skeleton(opening)
