"""Picks the texts of a skill that the router compares with messages."""

from collections.abc import Iterator, Mapping
from typing import Any

import regex

from skills.definitions.definition import Definition
from skills.definitions.params import words_for
from skills.definitions.schema import Schema
from skills.routing.words import name_as_words

# "The user wants to ..." opens most descriptions and no messages. "...: use reserve_book" is about another skill.
_OPENING = regex.compile(
    r"^(?:(?:do not|don't|never|not)(?: use(?: this| it)?)?(?: for| when| if| to)? )?(?:(?:when|if) )?"
    r"(?:(?:the |a )?(?:user|customer|they)s? (?:only |just )?"
    r"(?:is asking|asks?|wants?|needs?|would like)(?: to| about| for)? )?",
    regex.IGNORECASE,
)
_CHINESE_OPENING = regex.compile(r"^(?:不要?适?用于)?(?:当|如果)?(?:(?:用户|客户)只?是?(?:想要?|询问|问|要|需要)?)?")
_SKILL_REFERENCE = regex.compile(
    r"(?:\b(?:use|see|call|try|that is|that's)\s+|请?(?:改用|使用|调用|用)\s*)`?[A-Za-z0-9_]+`?(?:\s+instead)?\s*\)?$"
    r"|`?[A-Za-z0-9]+(?:_[A-Za-z0-9]+)+`?",
    regex.IGNORECASE,
)


def _sentences(text: str) -> list[str]:
    parts = (part.strip() for part in regex.split(r"[.;!?](?:\s+|$)|[。；！？\n]", text))
    bare = (_CHINESE_OPENING.sub("", _OPENING.sub("", part)) for part in parts)
    return [sentence for part in bare if (sentence := _SKILL_REFERENCE.sub("", part).strip(" :：,，()（）-—"))]


def titles(definition: Definition) -> list[str]:
    return list(definition.title.values()) if isinstance(definition.title, Mapping) else [definition.title]


def heading(definition: Definition) -> str:
    return f"{name_as_words(definition.name)}: {definition.description}"


def positive_texts(definition: Definition) -> list[str]:
    """The texts whose vectors are averaged into the skill's."""
    when = " ".join(_sentences(definition.when))
    return [heading(definition), *filter(None, [when]), *definition.examples]


def negative_texts(definition: Definition) -> list[str]:
    return _sentences(definition.when_not)[:10]


def parameter_words(schema: Any) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    for name, rule in schema.get("properties", {}).items():
        if isinstance(rule, dict):
            yield from (
                name_as_words(name),
                rule.get("description", ""),
                rule.get("title", ""),
                *rule.get("x-titles", {}).values(),
            )
            yield from _value_words(rule)
            yield from parameter_words(rule)
            yield from parameter_words(rule.get("items"))


def _value_words(rule: Schema) -> Iterator[str]:
    for value in rule.get("enum", []):
        yield from (str(value), *words_for(value, rule))


def named_in_when_not(definition: Definition) -> list[str]:
    """Return the words of a skill's "when not" that could be skills' names, for the caller to look up."""
    return list(dict.fromkeys(regex.findall(r"[A-Za-z0-9_]+(?:[.-][A-Za-z0-9_]+)*", definition.when_not)))
