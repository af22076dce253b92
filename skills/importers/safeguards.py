"""The groups and bound arguments given with an import. A source keeps them, for whatever it adds later."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from skills.definitions.definition import Definition
from skills.importers.offers import Fields
from skills.models import Source


@dataclass(frozen=True)
class Safeguards:
    groups: Sequence[str]
    bind: Mapping[str, Any]

    def over(self, source: Source) -> "Safeguards":
        """What is said now, over what was said of this source before."""
        options = source.options
        return Safeguards(self.groups or options.get("groups", []), {**options.get("bind", {}), **self.bind})

    def as_options(self) -> Fields:
        return {name: value for name, value in {"groups": list(self.groups), "bind": dict(self.bind)}.items() if value}

    def on(self, skill: Fields, before: Definition | None = None) -> Fields:
        """The fields that they set. What the skill had `before` stays as people have left it."""
        seen = before.declared_parameters["properties"] if before else {}
        bound = {
            argument: self.bind[name]
            for argument, names in spellings(skill).items()
            for name in names
            if name in self.bind and argument not in seen
        }
        fields: Fields = {"groups": list(self.groups)} if self.groups and not before else {}
        return fields | ({"bind": _part(skill, "bind") | bound} if bound else {})


def spellings(skill: Fields) -> dict[str, list[str]]:
    """Each argument by the service's name for it, then its own: `body_customer_id` is sent as `customer_id`."""
    places = _part(_part(skill, "http"), "arguments")
    return {
        argument: [str(_part(places, argument).get("name") or argument), argument]
        for argument in _part(_part(skill, "parameters"), "properties")
    }


def _part(fields: Fields, name: str) -> Fields:
    """A catalogue file's entries haven't been checked yet."""
    return part if isinstance(part := fields.get(name), dict) else {}
