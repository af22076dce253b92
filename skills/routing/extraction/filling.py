"""Fills a chosen skill's arguments: from the message, a lookup or the conversation. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import regex

from skills.catalogue.snapshot import Entry
from skills.definitions.arguments import Arguments, coerce, is_valid, missing_names
from skills.definitions.definition import Definition
from skills.definitions.params import lookup_of
from skills.definitions.schema import Schema
from skills.routing.extraction import free_text, lookups
from skills.routing.extraction.reading import Reading, read, sort_of
from skills.routing.router import RouterView

CARRY_TURNS = 3

_POINTING = regex.compile(r"\b(?:it|that|those|these|them|this|same)\b|[它这那该]", regex.IGNORECASE)


@dataclass(frozen=True)
class EarlierCall:
    skill: str
    arguments: Arguments
    age: int
    """How many messages ago. The last one is 0."""
    succeeded: bool = True


@dataclass(frozen=True)
class Memory:
    """Newest first."""

    calls: Sequence[EarlierCall] = ()
    messages: Sequence[str] = ()


@dataclass(frozen=True)
class FilledCall:
    entry: Entry
    arguments: Arguments
    lookups: dict[str, Arguments] = field(default_factory=dict)
    """For each parameter that is to be looked up, the lookup's arguments."""
    candidates: dict[str, list[Any]] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {
            "skill": self.entry.name,
            "arguments": self.arguments,
            "lookups": self.lookups,
            "candidates": self.candidates,
        }


def with_other_words(view: RouterView, entry: Entry, arguments: Arguments, words: str) -> FilledCall | None:
    """The last call again, with these words in the one place where words can go."""
    rules = entry.definition.properties
    places = [
        name
        for name in arguments
        if name in rules and (sort_of(name, rules[name]) == "text" or _searchable(view, entry, name))
    ]
    if len(places) != 1:
        return None
    kept = {name: value for name, value in arguments.items() if name != places[0]}
    if (finder := _finder(view, entry, places[0])) and (search := lookups.search_for(finder, words)):
        return FilledCall(entry, kept, {places[0]: search})
    return FilledCall(entry, kept | {places[0]: words}) if is_valid(words, rules[places[0]]) else None


def _finder(view: RouterView, entry: Entry, name: str) -> Definition | None:
    return lookups.finder(entry.definition.properties[name], view.catalogue)


def _searchable(view: RouterView, entry: Entry, name: str) -> bool:
    return bool((finder := _finder(view, entry, name)) and lookups.query_parameter(finder))


def read_for(view: RouterView, entry: Entry, text: str, now: datetime) -> Reading:
    """Words for a parameter with a lookup are left over, to be looked up: they aren't the value itself."""
    definition = entry.definition
    finders = {name: finder for name in definition.properties if (finder := _finder(view, entry, name))}
    rules = {
        name: rule
        for name, rule in definition.properties.items()
        if name not in finders or sort_of(name, rule) not in ("text", "number")
    }
    asking = free_text.asking_words([definition, *finders.values()])
    reading = read(definition.parameters | {"properties": rules}, text, now.date(), asking)
    for name in finders.keys() - rules.keys():  # Unless they look like an id.
        if len(ids := regex.findall(r"(?<![A-Za-z0-9-])(?:[A-Za-z]+-?|#)\d[A-Za-z0-9-]*", reading.rest)) == 1:
            value = coerce(ids[0].lstrip("#"), definition.properties[name])
            reading.values |= {name: value} if is_valid(value, definition.properties[name]) else {}
    return reading


def request_for(
    view: RouterView,
    entry: Entry,
    text: str,
    memory: Memory,
    now: datetime,
    message: str = "",
    earlier: Sequence[FilledCall] = (),
) -> FilledCall:
    """Arguments come from the text, then the rest of its message, then a lookup or the conversation."""
    definition = entry.definition
    reading = read_for(view, entry, text, now)
    arguments, searches = dict(reading.values), {}
    nearby = read_for(view, entry, message, now).values if message and message != text else {}
    for name in missing_names(arguments, definition.parameters):
        rule = definition.properties[name]
        if name in reading.candidates:
            continue
        if name in nearby and sort_of(name, rule) in ("id", "enum", "date"):
            arguments[name] = nearby[name]
            continue
        shared = next((request for request in reversed(earlier) if name in request.lookups), None)
        carried, finder = _carried(name, rule, memory), _finder(view, entry, name)
        refers_back = bool(_POINTING.search(text)) or not reading.rest
        if finder and shared and refers_back:
            searches[name] = shared.lookups[name]
        elif (
            finder
            and (search := lookups.search_for(finder, reading.rest)) is not None
            and (carried is None or not _meant(text, reading, finder))
        ):
            searches[name] = search
        elif carried is not None and (sort_of(name, rule) == "id" or refers_back):
            arguments[name] = carried
    return FilledCall(entry, arguments, searches, reading.candidates)


def _meant(text: str, reading: Reading, finder: Definition) -> bool:
    """Whether the thing last spoken of is meant again: "cancel it", or "how much for 3?", but not "cancel an order"."""
    if lookups.query_parameter(finder):
        return not reading.rest or bool(
            regex.search(r"\b(?:it|them|(?:that|this|those|these)(?! \w))\b|它", text, regex.IGNORECASE)
        )
    return bool(_POINTING.search(text))


def _carried(name: str, rule: Schema, memory: Memory) -> Any:
    """The value that the latest turn to use this parameter gave it, if that turn gave it only one."""
    sort = sort_of(name, rule)
    if (sort in ("number", "flag", "other") and not lookup_of(rule)) or (
        sort == "text" and free_text.is_prose(name, rule)
    ):
        return None
    uses = [call for call in memory.calls if call.age < CARRY_TURNS and call.succeeded and name in call.arguments]
    latest = [call.arguments[name] for call in uses if call.age == uses[0].age]
    return latest[0] if latest and all(value == latest[0] for value in latest) and is_valid(latest[0], rule) else None
