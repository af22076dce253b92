"""Puts any embedding model's cosines on the default model's scale, so that one set of thresholds suits them all.

Unrelated texts score about 0.05 with one model and 0.75 with another. A few fixed pairs show where a model puts related
and unrelated texts, and a straight line maps those two points onto the default model's.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Model-written, and about nothing that a catalogue or benchmark here has.
PAIRS = {
    "water plants: Turn on the garden's sprinklers.": "the lawn looks dry, can you give it some water",
    "find dentist: Search for a dentist nearby.": "my tooth hurts and I need to see someone",
    "print document: Send a file to the office printer.": "I need two paper copies of this report",
    "renew passport: Start a passport renewal.": "my passport runs out in May",
    "tune guitar: Play the reference notes for a guitar.": "give me an E so I can tune up",
    "report pothole: Report damage to a road.": "there is a big hole in our street",
    "adopt pet: List animals that are up for adoption.": "we would like to take in a rescue cat",
    "get tide: Give the times of high and low tide.": "when is the sea furthest out",
    "reset router: Restart the home network's router.": "the wifi is down again, reboot it",
    "grade essay: Mark a student's essay.": "how good is this piece my pupil wrote",
    "rent bicycle: Reserve a bicycle at a station.": "I want to hire a bike for the afternoon",
    "identify bird: Name a bird from its description.": "what has a red breast and sings in winter",
}
TEXTS = [*PAIRS, *PAIRS.values()]

# What the default model gives for these pairs.
UNRELATED, RELATED = 0.056, 0.477


@dataclass(frozen=True)
class Scale:
    slope: float
    offset: float

    def __call__(self, cosines: NDArray[np.float32]) -> NDArray[np.float32]:
        return cosines * np.float32(self.slope) + np.float32(self.offset)


def mean_cosines(vectors: NDArray[np.float32]) -> tuple[float, float]:
    """Return the mean cosine of the unrelated pairs and of the related ones, given the vectors of `TEXTS`."""
    cosines = vectors[: len(PAIRS)] @ vectors[len(PAIRS) :].T
    return float(cosines[~np.eye(len(PAIRS), dtype=bool)].mean()), float(cosines.diagonal().mean())


def fit_scale(vectors: NDArray[np.float32]) -> Scale:
    unrelated, related = mean_cosines(vectors)
    # The slope is capped, or the noise of a model that hardly tells the pairs apart would become high scores.
    slope = min((RELATED - UNRELATED) / max(related - unrelated, 1e-6), 0.95 / max(1 - unrelated, 1e-6) * 1.25)
    return Scale(slope, UNRELATED - slope * unrelated)
