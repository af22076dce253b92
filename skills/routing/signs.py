"""What a message's form says about the skill that it wants, apart from its words' meaning."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from skills.catalogue import Entry
from skills.routing import values
from skills.routing.lexical import Scores
from skills.routing.words import skeleton

SAME_AS_EXAMPLE = 0.3
HAS_ITS_ID = 0.1
LACKS_A_NUMBER = -0.03
MAX_PATTERNS = 100


class Signs:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._examples: dict[str, set[int]] = defaultdict(set)
        patterns: dict[str, set[int]] = defaultdict(set)
        self._numbers_needed = np.zeros(len(entries), np.float32)
        for position, entry in enumerate(entries):
            definition = entry.definition
            for example in definition.examples:
                self._examples[skeleton(example)].add(position)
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
        scores[list(self._examples.get(skeleton(text), []))] += SAME_AS_EXAMPLE
        return scores
