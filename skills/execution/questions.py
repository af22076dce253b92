"""What a waiting call shows its user: an approval's wording, or a form."""

from functools import partial
from typing import Any

from skills.definitions import registry
from skills.definitions.arguments import Arguments, missing_names, with_defaults
from skills.definitions.definition import Definition
from skills.definitions.params import label_of, title_of
from skills.definitions.schema import Schema
from skills.execution.binding import with_bound_arguments
from skills.execution.handlers import HandlerRun
from skills.execution.kinds.python import call_function
from skills.lib.shorten import clip
from skills.lib.storable import dumps


def titled_values(definition: Definition, arguments: Arguments, language: str) -> list[dict[str, str]]:
    shown = []
    for name, value in arguments.items():
        rule = definition.properties.get(name, {})
        text = label_of(value, rule, language) if isinstance(value, str) or "enum" in rule else dumps(value)
        shown.append({"name": name, "title": title_of(name, rule, language), "text": text})
    return shown


def confirm_wording(execution: HandlerRun, arguments: Arguments) -> str:
    """Raises SkillError if `confirm` finds that there is nothing to ask about."""
    definition = execution.definition
    handler = registry.handlers.get(definition.name) if definition.python else None
    if handler is None or handler.confirm is None:
        return ""
    given = with_bound_arguments(definition, with_defaults(arguments, definition.parameters), execution.call.user)
    return clip(execution.run_read_only(partial(call_function, handler.confirm, given)).summary, 4000)


def approval(definition: Definition, arguments: Arguments, language: str, wording: str) -> dict[str, Any]:
    return {
        "confirm": wording,
        "values": titled_values(definition, with_defaults(arguments, definition.parameters), language),
    }


def form(definition: Definition, arguments: Arguments, language: str, options: dict[str, dict[str, Any]]) -> Schema:
    """The schema of what is still to be filled in, with titles in the user's language and the matches of any lookup."""
    # An optional parameter is asked for too if the user named a value that couldn't be used: its default isn't meant.
    doubted = [name for name in options if name in definition.properties and name not in arguments]
    required = list(dict.fromkeys(missing_names(arguments, definition.parameters) + doubted))
    properties = {}
    for name, rule in definition.properties.items():
        if name not in arguments:
            field = {key: value for key, value in rule.items() if not key.startswith("x-")}
            field["title"] = title_of(name, rule, language)
            if "enum" in rule:
                field["x-options"] = [
                    {"value": value, "label": label_of(value, rule, language)} for value in rule["enum"]
                ]
            properties[name] = field | options.get(name, {})
    return {"type": "object", "properties": properties, "required": required}
