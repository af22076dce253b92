"""Reads a skill's arguments from a message, by their schema alone. Between two candidates it takes neither."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import regex

from skills.definitions.arguments import Arguments, is_valid
from skills.definitions.params import words_for
from skills.definitions.schema import Schema, types_of
from skills.routing.extraction import free_text, values
from skills.routing.extraction.dates import dates, times
from skills.routing.extraction.free_text import TextToken
from skills.routing.extraction.values import FoundValue
from skills.routing.words import name_as_words, terms

MAX_READ = 2000

NOT_A_VALUE = object()

_DENIAL = regex.compile(
    r"(?:\b(?:no|not|without|except|exclude|excluding|don't \w+)\s+(?:(?:in|at|from|the|an?)\s+)*"
    r"|(?:[不无别][要用需是在]?|除了))$",
    regex.IGNORECASE,
)
_DIRECTIONS = {
    r"(?:\bfrom|\bbetween|\bsince|从|自)\s*$": {
        "from",
        "source",
        "origin",
        "start",
        "departure",
        "since",
        "base",
        "in",
    },
    r"(?:\b(?:to|into|until|till)|[到至去成往])\s*$": {
        "to",
        "target",
        "destination",
        "end",
        "arrival",
        "until",
        "return",
        "out",
    },
}


@dataclass
class Reading:
    text: str
    values: Arguments = field(default_factory=dict)
    candidates: dict[str, list[Any]] = field(default_factory=dict)
    """For each parameter that the message gives several values for or, if empty, one that can't be used."""
    taken: list[FoundValue] = field(default_factory=list)
    words: list[TextToken] = field(default_factory=list)

    @property
    def rest(self) -> str:
        """What the message says besides asking for the skill and giving these values."""
        return next((str(found.value) for found in free_text.prose(self.text, self.words)), "")


def _item(rule: Schema) -> Schema:
    """The schema of one value: for a list, that of its items."""
    item: Schema = rule["items"] if "array" in types_of(rule) and isinstance(rule.get("items"), dict) else rule
    return item


def sort_of(name: str, rule: Schema) -> str:
    rule = _item(rule)
    types = types_of(rule) or ["string"]
    if "enum" in rule:
        return "enum"
    says_date = (
        rule.get("format") == "date"
        or "date" in name_as_words(name).lower().split()
        or "YYYY-MM-DD" in rule.get("description", "")
    )
    if (
        "string" in types
        and (says_date or ("pattern" in rule and values.is_distinctive(rule["pattern"])))
        and is_valid("2026-01-31", rule)
    ):
        return "date"
    if "string" in types:
        is_id = rule.get("format") in values.FORMATS or ("pattern" in rule and values.is_distinctive(rule["pattern"]))
        return "id" if is_id else "text"
    return "number" if {"integer", "number"} & set(types) else "flag" if "boolean" in types else "other"


def read(schema: Schema, message: str, today: date, asking: set[str]) -> Reading:
    """The most distinctive sorts go first and take their words, so that the 123 of AB-123 isn't also a quantity."""
    text = regex.sub(r"[０-９Ａ-Ｚａ-ｚ－]", lambda hit: unicodedata.normalize("NFKC", hit[0]), message[:MAX_READ])
    reader = _Reader(schema, Reading(text))
    reader.assign("id", lambda name, rule: _ids(rule, text))
    reader.assign("date", lambda name, rule: dates(text, today))
    reader.assign("enum", lambda name, rule: _unless_denied(values.by_words(_enum_words(rule), text), text))
    reader.assign("flag", lambda name, rule: _flags(name, rule, text))
    reader.assign("text", lambda name, rule: _examples(name, rule, text))
    not_numbers = dates(text, today)
    reader.assign(
        "number", lambda name, rule: [n for n in values.numbers(text) if not any(map(n.overlaps, not_numbers))]
    )
    reader.read_free_text(asking, not_numbers)
    reader.reading.words = free_text.tokens(text, asking, reader.reading.taken + not_numbers)
    return reader.reading


def _ids(rule: Schema, text: str) -> list[FoundValue]:
    if (is_valid("19:30", rule) and not is_valid("1930", rule)) or rule.get("format") == "time":
        return times(text)
    return values.by_pattern(rule.get("pattern") or values.FORMATS[rule["format"]], text)


def _is_denied(found: FoundValue, text: str) -> bool:
    return bool(_DENIAL.search(text[: found.start]))


def _unless_denied(found: list[FoundValue], text: str) -> list[FoundValue]:
    """ "Not the north branch" names a value only to rule it out, which leaves the question open."""
    return [FoundValue(NOT_A_VALUE, hit.start, hit.end) if _is_denied(hit, text) else hit for hit in found]


def _enum_words(rule: Schema) -> dict[str, Any]:
    return {
        word: value for value in rule["enum"] if value is not None for word in [str(value), *words_for(value, rule)]
    }


def _examples(name: str, rule: Schema, text: str) -> list[FoundValue]:
    if free_text.is_prose(name, rule):  # "Buy milk" is no reason to drop "and eggs".
        return []
    return values.by_words({example: example for example in rule.get("examples", []) if isinstance(example, str)}, text)


def _labels(name: str, rule: Schema) -> list[str]:
    return [name_as_words(name), *filter(None, [rule.get("title"), *rule.get("x-titles", {}).values()])]


def _flags(name: str, rule: Schema, text: str) -> list[FoundValue]:
    bare = [regex.sub(r"^(?:is|has|with|include|use) |^是否", "", label.lower()) for label in _labels(name, rule)]
    found = values.by_words(dict.fromkeys(bare, True), text)
    return [FoundValue(not _is_denied(hit, text), hit.start, hit.end) for hit in found]


class _Reader:
    def __init__(self, schema: Schema, reading: Reading) -> None:
        self.rules: Mapping[str, Schema] = schema["properties"]
        self.required = schema.get("required", [])
        self.reading = reading

    def _open(self, sort: str) -> list[str]:
        settled = self.reading.values.keys() | self.reading.candidates.keys()
        return [name for name, rule in self.rules.items() if name not in settled and sort_of(name, rule) == sort]

    def assign(self, sort: str, find: Callable[[str, Schema], Iterable[FoundValue]]) -> None:
        """Give each finding to the one parameter that can take it, or that the words around it point to."""
        claims: dict[tuple[int, int], dict[str, Any]] = {}
        for name in self._open(sort):
            rule = _item(self.rules[name])
            for found in find(name, rule):
                usable = sort in ("number", "enum") or is_valid(found.value, rule)
                if usable and not any(map(found.overlaps, self.reading.taken)):
                    claims.setdefault((found.start, found.end), {})[name] = found.value
        cued = {span: self._cued(span, list(claimants)) for span, claimants in claims.items()}
        given: dict[str, list[Any]] = {}
        for span, claimants in sorted(claims.items()):
            free = [name for name in claimants if name not in cued.values()]
            free = [name for name in free if is_valid(claimants[name], _item(self.rules[name]))] or free
            needed = (
                [name for name in free if name in self.required]
                if len(claims) == len({*filter(None, cued.values())}) + 1
                else []
            )
            owners = [cued[span]] if cued[span] else free if len(free) == 1 else needed
            if len(owners) == 1 and owners[0]:
                given.setdefault(owners[0], []).append(claimants[owners[0]])
            self.reading.taken.append(FoundValue(None, *span))
        for name, found_values in given.items():
            distinct = [value for index, value in enumerate(found_values) if value not in found_values[:index]]
            valid = [value for value in distinct if is_valid(value, _item(self.rules[name]))]
            if valid != distinct:
                self.reading.candidates[name] = []
            elif self.rules[name] is not _item(self.rules[name]):
                self.reading.values[name] = distinct
            elif len(distinct) == 1:
                self.reading.values[name] = distinct[0]
            else:
                self.reading.candidates[name] = distinct

    def _cued(self, span: tuple[int, int], names: list[str]) -> str | None:
        """The parameter that is named next to a value, or that "from" or "to" before it points to."""
        before, after = self.reading.text[: span[0]], self.reading.text[span[1] :]
        for direction, meanings in _DIRECTIONS.items():
            pointed = [
                name for name in names if name_as_words(name).lower().split()[-1 if "check" in name else 0] in meanings
            ]
            if len(pointed) == 1 and regex.search(direction, before, regex.IGNORECASE):
                return pointed[0]
        own = {name: {term for label in _labels(name, self.rules[name]) for term in terms(label)} for name in names}
        unit = regex.match(r"[ -]?(?:[A-Za-z]+|[个位]?\p{Han}{1,2})", after)
        label = regex.search(r"(?:[A-Za-z]+|\p{Han}{1,3})(?: (?:of|is|as)\b|[是为])?[\s:=：]*[¥$€£]?$", before)
        # "2 adults 3 children" names each value after it, and "width 2 height 3" before it.
        for near in [label, unit] if self._labels_lead(own) else [unit, label]:
            named = [name for name in names if near and own[name] & set(terms(near[0]))]
            if len(named) == 1:
                return named[0]
        return None

    def _labels_lead(self, own: dict[str, set[str]]) -> bool:
        first = regex.match(r"\D*?([A-Za-z]+|\p{Han}{1,3})(?: (?:of|is|as))?[\s:=：]*\d", self.reading.text)
        return bool(first and any(words & set(terms(first[1])) for words in own.values()))

    def read_free_text(self, asking: set[str], dates_named: list[FoundValue]) -> None:
        text, names = self.reading.text, self._open("text")
        wanted = [name for name in names if name in self.required] or names
        if marked := free_text.marked(text):
            self.assign("text", lambda name, rule: marked)
            wanted = [name for name in wanted if name in self._open("text")]

        def find(name: str, rule: Schema) -> list[FoundValue]:
            is_prose = free_text.is_prose(name, rule)
            words = free_text.tokens(text, asking, self.reading.taken + ([] if is_prose else dates_named))
            if name not in wanted or (is_prose and (len(wanted) > 1 or name not in self.required)):
                return []
            if is_prose:
                return free_text.prose(text, words)
            strict = name not in self.required or any(
                not str(example)[:1].islower() for example in rule.get("examples", [])
            )
            return free_text.names(text, words, strict=strict)

        self.assign("text", find)
