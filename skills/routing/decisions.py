"""What to make of a message with no model: run a skill, offer a few, or admit that nothing fits. Pure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Literal

import regex

from skills.catalogue.snapshot import Entry
from skills.definitions.arguments import Arguments
from skills.definitions.params import lookup_of
from skills.routing.extraction import free_text
from skills.routing.extraction.filling import EarlierCall, FilledCall, Memory, request_for, with_other_words
from skills.routing.extraction.reading import read
from skills.routing.router import (
    DEPTH,
    NEAR_TIE,
    Match,
    Ranking,
    RouterView,
    distinct_matches,
    merge_rankings,
    texts_to_rank,
)
from skills.routing.words import terms

Decision = Literal["run", "choose", "none"]

MAX_CHOICES = 3
MAX_REQUESTS = 3
CALIBRATED_AT = 150
UNRIVALLED = 0.45


@dataclass(frozen=True)
class Thresholds:
    sure: float
    lead: float
    plausible: float


THRESHOLDS = {"semantic": Thresholds(0.78, 0.13, 0.55), "lexical": Thresholds(0.8, 0.2, 0.45)}

_FOLLOWING = regex.compile(
    r"^\W*(?:(?:ok(?:ay)?|and|so|then|now)\W+)*(?:what about|how about|same for|and)\b|\b(?:instead|too|then)\W*$"
    r"|^(?:那么?|还有|换成|改成)|(?:呢|的话)[？?。\s]*$",
    regex.IGNORECASE,
)
_FORBIDDING = regex.compile(
    r"^\W*(?:please |请)?(?:don['’]?t|do not|never|先?别|不要|不用)(?! forget|忘)", regex.IGNORECASE
)
_WEAK_BOUNDARY = regex.compile(r" and |,(?!\d)|，", regex.IGNORECASE)


def decision_for(ranking: Ranking) -> Decision:
    limits = THRESHOLDS[ranking.mode]
    if not ranking.matches or ranking.matches[0].score < limits.plausible:
        return "none"
    best, *others = ranking.matches
    # A rival that lost a near tie by priority or level has been ruled on, and leaves no doubt.
    rivals = [
        other.score for other in others if other.score < best.score - NEAR_TIE or other.precedence >= best.precedence
    ]
    lead = best.score - max(rivals, default=0)
    # The name of a thing to look up is in no description, and so drags down the score of a skill that has no rival.
    unrivalled = lead >= UNRIVALLED and any(map(lookup_of, best.entry.definition.properties.values()))
    sure = best.score >= limits.sure - _allowance(ranking) and lead >= limits.lead
    if _FORBIDDING.search(ranking.text) and (best.entry.definition.effect == "write" or best.entry.definition.flow):
        return "choose"  # "Don't book a room" has all the words of "book a room".
    return "run" if sure or unrivalled else "choose"


def _allowance(ranking: Ranking) -> float:
    """Among fewer skills, a good score is less likely to be chance."""
    return 0.06 * math.log(CALIBRATED_AT / min(max(ranking.among, 12), CALIBRATED_AT))


def plausible_entries(ranking: Ranking) -> list[Entry]:
    floor = (
        max(THRESHOLDS[ranking.mode].plausible * 0.85, ranking.matches[0].score - 0.35)
        if decision_for(ranking) != "none"
        else float("inf")
    )
    return [match.entry for match in ranking.matches[:MAX_CHOICES] if match.score >= floor]


class Route:
    """Everything beyond the ranking is worked out only if someone asks for it."""

    def __init__(self, view: RouterView, message: str, memory: Memory, now: datetime, depth: int = DEPTH) -> None:
        self.view, self.message, self.memory, self.now = view, message, memory, now
        self.whole, *self.parts = view.rank(texts_to_rank(message), depth)
        self.matches = merge_rankings(self.whole, self.parts)
        self.follow_up = self._follow_up()
        if self.follow_up:
            score = max([THRESHOLDS[self.whole.mode].sure, *(match.score for match in self.matches[:1])])
            self.matches = distinct_matches([Match(self.follow_up.entry, form=score), *self.matches])

    @cached_property
    def _sure(self) -> list[Ranking]:
        """The texts that are each surely a request: several clauses, or else the whole message."""
        clauses = [part for part in self.parts or self._halves() if decision_for(part) == "run"]
        if len({part.matches[0].name for part in clauses}) > 1 or (len(clauses) > 1 and self.parts):
            return clauses[:MAX_REQUESTS]
        if decision_for(self.whole) == "run":
            return [self.whole]
        agrees = self.parts and clauses and clauses[0].matches[0].name == self.whole.matches[0].name
        return [replace(clauses[0], text=self.whole.text)] if agrees else []

    def _halves(self) -> list[Ranking]:
        """A bare "and" or comma may join two requests. It counts only if both halves are sure, of different skills."""
        halves = _WEAK_BOUNDARY.split(self.whole.text)
        return self.view.rank(halves) if len(halves) == 2 and all(map(terms, halves)) else []

    @property
    def running(self) -> list[str]:
        return [self.follow_up.entry.name] if self.follow_up else [ranking.matches[0].name for ranking in self._sure]

    @property
    def decision(self) -> Decision:
        return "run" if self.running else "choose" if self.choices else "none"

    @cached_property
    def choices(self) -> list[Entry]:
        """What to offer: for an unsure message, or for an unsure clause beside a sure one."""
        if self.follow_up:
            return []
        if not self._sure:
            entries = [
                *plausible_entries(self.whole)[:1],
                *(entry for part in self.parts for entry in plausible_entries(part)[:1]),
                *plausible_entries(self.whole),
            ]
            return list(dict.fromkeys(entries))[:MAX_CHOICES]
        running = {ranking.matches[0].entry for ranking in self._sure}
        strong = [part for part in self.parts if part.matches[0].score >= THRESHOLDS[part.mode].sure]
        return next((plausible_entries(part) for part in strong if running.isdisjoint(plausible_entries(part))), [])

    @cached_property
    def requests(self) -> list[FilledCall]:
        if self.follow_up:
            return [self.follow_up]
        requests: list[FilledCall] = []
        for ranking in self._sure:
            request = request_for(
                self.view, ranking.matches[0].entry, ranking.text, self.memory, self.now, self.message, requests
            )
            if request.as_json() not in [earlier.as_json() for earlier in requests]:
                requests.append(request)
        return requests

    @property
    def arguments(self) -> Arguments:
        """What would be read for the first skill, sure or not."""
        for request in self.requests:
            if request.entry is self.matches[0].entry:
                return request.arguments
        return (
            request_for(self.view, self.matches[0].entry, self.message, self.memory, self.now).arguments
            if self.matches
            else {}
        )

    def _follow_up(self) -> FilledCall | None:
        """A message that only changes a value of the last call: "and Shanghai?", 明天呢."""
        last = next((call for call in self.memory.calls if call.age <= 1), None)
        entry = self.view.entries.get(last.skill) if last else None
        if last is None or entry is None or len(self.message) > 80:
            return None
        bare, announced = _FOLLOWING.subn(" ", self.message)
        definition = entry.definition
        reading = read(definition.parameters | {"required": []}, bare, self.now.date(), set())
        if not reading.rest:
            changed = reading.values and (announced or not self.view.catalogue.writes(entry))
            return FilledCall(entry, last.arguments | reading.values) if changed and not reading.candidates else None
        # "And the price?" asks for something else. "And Paris?" has no word that asks for anything.
        if not announced or any(_uses_words_of(match.entry, reading.rest) for match in self.whole.matches[:2]):
            return None
        return with_other_words(self.view, entry, last.arguments | reading.values, reading.rest)


def _uses_words_of(entry: Entry, text: str) -> bool:
    return any(
        word.role is free_text.TokenRole.ASKING
        for word in free_text.tokens(text, free_text.asking_words([entry.definition]), [])
    )


def memory_from_history(view: RouterView, history: Sequence[str], now: datetime) -> Memory:
    """The memory that these earlier messages, oldest first, would have left. Nothing runs."""
    memory = Memory()
    for message in history:
        route = Route(view, message, memory, now)
        made = [(request.entry.name, request.arguments) for request in route.requests]
        if route.decision == "choose":
            made = [(route.matches[0].name, route.arguments)]
        older = [replace(call, age=call.age + 1) for call in memory.calls]
        memory = Memory(
            [*(EarlierCall(name, given, 0) for name, given in reversed(made)), *older], [message, *memory.messages]
        )
    return memory
