"""Reads a typed reply to a question: a pick from a list, or the value that a form asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import regex

from skills.catalogue.snapshot import Entry
from skills.definitions.arguments import Arguments, coerce, is_valid
from skills.definitions.schema import Schema
from skills.routing.decisions import decision_for
from skills.routing.extraction import lookups, values
from skills.routing.extraction.free_text import is_prose
from skills.routing.extraction.reading import read, sort_of
from skills.routing.router import RouterView
from skills.routing.words import terms

_ORDINALS = ["first", "second", "third", "fourth", "fifth"]
_PLACE = regex.compile(
    rf"(?:the |no\.? ?|number |#|第)?(\d{{1,2}}|[一二三四五六七八九十]|{'|'.join(_ORDINALS)})"
    r"(?:st|nd|rd|th| one|个|项|条)?"
)
_GIVING_UP = regex.compile(
    r"(?:no|nope|cancel|stop|never ?mind|forget (?:it|that)|no thanks|thanks|算了|不用了?|取消|不要了?|谢谢)吧?"
)
_YES_OR_NO = {
    **dict.fromkeys(["yes", "y", "true", "是", "是的", "要", "对"], True),
    **dict.fromkeys(["no", "n", "false", "否", "不", "不要"], False),
}
_QUESTION = regex.compile(r"[?？]|吗$|^(?:what|when|where|which|who|why|how|is|are|do|does|can|could)\b")


@dataclass(frozen=True)
class Answer:
    arguments: Arguments = field(default_factory=dict)
    parameter: str = ""
    search: Arguments = field(default_factory=dict)
    """If there are no arguments: what to ask the parameter's lookup."""
    unusable: bool = False
    """It was meant as the answer, but isn't a value that is allowed."""


def _bare(text: str) -> str:
    return text.strip(" \n.!。！,，").casefold()


def picked(text: str, options: Sequence[dict[str, Any]], *, by_words: bool = False) -> Any:
    """The value of the one option that a reply names: by itself, its label or its place in the list."""
    bare = _bare(text)
    named = [option for option in options if bare in (str(option["value"]).casefold(), _bare(option["label"]))]
    if not named and (place := _PLACE.fullmatch(bare)):
        index = _ORDINALS.index(place[1]) if place[1] in _ORDINALS else int(values.number(place[1]) or 0) - 1
        named = list(options[index : index + 1]) if index >= 0 else []
    if not named and by_words and (words := set(terms(text)) - {"one"}):
        named = [option for option in options if words <= set(terms(f"{option['value']} {option['label']}"))]
    return named[0]["value"] if len(named) == 1 else None


def read_answer(view: RouterView, entry: Entry, form: Schema, text: str, now: datetime) -> Answer | None:
    """None if the message is about something else, and so starts a turn of its own."""
    rules = {name: rule for name, rule in entry.definition.properties.items() if name in form["properties"]}
    needed = [name for name in form["required"] if name in rules]
    if not needed:
        return None
    name, rule, bare = needed[0], rules[needed[0]], _bare(text)
    if (value := picked(text, form["properties"][name].get("x-options", []), by_words=True)) is not None:
        return Answer({name: value})
    if sort_of(name, rule) == "flag" and bare in _YES_OR_NO:
        return Answer({name: _YES_OR_NO[bare]})
    if _GIVING_UP.fullmatch(bare):
        return None
    if sort_of(name, rule) != "text" and is_valid(whole := coerce(text.strip(), rule), rule):
        return Answer({name: whole})
    if rule.get("format") == "date-time" and is_valid(text.strip(), rule):
        return Answer({name: text.strip()})
    reading = read({"properties": rules}, text, now.date(), set())
    given = reading.values if reading.values.keys() & set(needed) else {}
    if given and not reading.rest:
        return Answer(given)
    if name in reading.candidates and not reading.rest:
        return Answer(parameter=name, unusable=True)
    ranking = view.rank([text[:1000]])[0]
    finder = lookups.finder(rule, view.catalogue)
    if (
        decision_for(ranking) == "run"
        and ranking.matches[0].name not in (entry.name, finder and finder.name)
        and len(terms(text)) > 1
    ):
        return None
    if given or _QUESTION.search(bare):
        return Answer(given) if given else None
    if (
        finder
        and lookups.query_parameter(finder)
        and len(text) < 60
        and (search := lookups.search_for(finder, reading.rest))
    ):
        return Answer(parameter=name, search=search)
    value = coerce(text.strip() if is_prose(name, rule) else reading.rest or text.strip(), rule)
    fits = sort_of(name, rule) in ("text", "other") and (
        is_prose(name, rule) or (len(terms(text)) <= 12 and len(text.split()) <= 5)
    )
    return Answer({name: value}) if fits and is_valid(value, rule) else None
