"""How a parameter's lookup is asked, and how its answer is read."""

from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from skills.catalogue.snapshot import Catalogue
from skills.definitions.arguments import Arguments, coerce, is_valid, missing_names
from skills.definitions.definition import Definition
from skills.definitions.params import Lookup, lookup_of
from skills.definitions.schema import Schema
from skills.lib.shorten import clip
from skills.routing.extraction.reading import sort_of

MAX_OPTIONS = 20


def finder(rule: Schema, catalogue: Catalogue) -> Definition | None:
    """The skill that looks a parameter up. Nobody asked for it, so it has to be a plain read."""
    lookup = lookup_of(rule)
    entry = catalogue.find(lookup.skill) if lookup else None
    if (
        entry is None
        or catalogue.writes(entry)
        or any(part.approval or part.background for part in catalogue.parts(entry))
    ):
        return None
    return entry.definition


def query_parameter(definition: Definition) -> str | None:
    texts = [name for name, rule in definition.properties.items() if sort_of(name, rule) == "text"]
    return next(
        (name for name in texts if name in definition.parameters.get("required", [])), texts[0] if texts else None
    )


def search_for(definition: Definition, words: str) -> Arguments | None:
    """The lookup's arguments, or None if it needs something that the message doesn't give."""
    name = query_parameter(definition)
    search = {name: clip(words, definition.properties[name].get("maxLength", 200))} if name and words else {}
    return None if missing_names(search, definition.parameters) else search


def matches(lookup: Lookup, parameter: str, rule: Schema, data: Any) -> list[dict[str, Any]]:
    """Each match that is a valid value for the parameter, as `value` and `label`."""
    try:
        options = [_option(lookup, parameter, rule, item) for item in _items(lookup, data)[:1000]]
    except JMESPathError:
        return []
    valid = {
        str(option["value"]): option
        for option in options
        if option["value"] is not None and is_valid(option["value"], rule)
    }
    return list(valid.values())[:MAX_OPTIONS]


def _items(lookup: Lookup, data: Any) -> list[Any]:
    if lookup.items:
        data = jmespath.search(lookup.items, data)
    elif isinstance(data, dict):
        lists = [value for value in data.values() if isinstance(value, list)]
        data = lists[0] if len(lists) == 1 else data
    return data if isinstance(data, list) else [data]


def _option(lookup: Lookup, parameter: str, rule: Schema, item: Any) -> dict[str, Any]:
    fields = item if isinstance(item, dict) else {"id": item}
    names = (parameter, parameter.removesuffix("_id"), "id")
    value = (
        jmespath.search(lookup.value, item)
        if lookup.value
        else next((fields[name] for name in names if name in fields), None)
    )
    label = jmespath.search(lookup.label, item) if lookup.label else fields.get("name") or fields.get("title")
    return {"value": coerce(value, rule), "label": clip(str(label or value), 200)}
