"""The groups and bound arguments that are given with an import. A source keeps them for the skills it adds later."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from skills.definitions.definition import Definition
from skills.importers.source_contents import Fields
from skills.models import Source


@dataclass(frozen=True)
class Safeguards:
    groups: Sequence[str]
    bind: Mapping[str, Any]

    def merged_with(self, source: Source) -> "Safeguards":
        """Return these safeguards on top of those that the source already has."""
        options = source.options
        return Safeguards(self.groups or options.get("groups", []), {**options.get("bind", {}), **self.bind})

    def as_options(self) -> Fields:
        return {name: value for name, value in {"groups": list(self.groups), "bind": dict(self.bind)}.items() if value}

    def fields_for(self, skill: Fields, before: Definition | None = None) -> Fields:
        """Return the `groups` and `bind` fields to set on a skill.

        If the skill existed `before`, its groups and its existing arguments stay as operators left them.
        """
        existing = before.declared_parameters["properties"] if before else {}
        bound = {
            argument: self.bind[name]
            for argument, names in argument_names(skill).items()
            for name in names
            if name in self.bind and argument not in existing
        }
        fields: Fields = {"groups": list(self.groups)} if self.groups and not before else {}
        return fields | ({"bind": _dict_field(skill, "bind") | bound} if bound else {})


def argument_names(skill: Fields) -> dict[str, list[str]]:
    """Return each argument's two names, the service's and then ours: `body_customer_id` is sent as `customer_id`."""
    places = _dict_field(_dict_field(skill, "http"), "arguments")
    return {
        argument: [str(_dict_field(places, argument).get("name") or argument), argument]
        for argument in _dict_field(_dict_field(skill, "parameters"), "properties")
    }


def _dict_field(fields: Fields, name: str) -> Fields:
    """Return a field if it is a dict, and otherwise {}. A catalogue file's entries haven't been validated yet."""
    return part if isinstance(part := fields.get(name), dict) else {}
