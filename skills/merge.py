"""The three-way merge between what a source last said, what it says now, and what operators have made of it."""

from dataclasses import dataclass
from typing import Any

from skills.definition import HANDLER_FIELDS
from skills.remote import RESPONSE_FIELDS
from skills.schema import structure

Fields = dict[str, Any]

TUNED_IN_HTTP = (*RESPONSE_FIELDS, "credential")
WORDING = ("description", "title", "examples", "x-titles", "x-labels", "x-lookup")


@dataclass(frozen=True)
class Merged:
    fields: Fields
    clashes: list[str]
    """Fields that both sides changed, differently. The operator's value stands."""


def flatten(definition: Fields) -> Fields:
    """Give each parameter's wording a field of its own, so that rewording one doesn't freeze the whole schema."""
    if "parameters" not in definition:
        return definition
    flat = {name: value for name, value in definition.items() if name not in HANDLER_FIELDS}
    flat["handler"] = {name: definition[name] for name in HANDLER_FIELDS if definition.get(name) is not None}
    if http := flat["handler"].get("http"):
        flat["handler"] = {"http": {name: value for name, value in http.items() if name not in TUNED_IN_HTTP}}
        flat |= {f"http/{name}": http.get(name) for name in TUNED_IN_HTTP}
    properties = definition["parameters"]["properties"]
    bare = {name: {k: v for k, v in rule.items() if k not in WORDING} for name, rule in properties.items()}
    flat["parameters"] = definition["parameters"] | {"properties": bare}
    return flat | {f"parameters/{name}/{key}": rule.get(key) for name, rule in properties.items() for key in WORDING}


def unflatten(flat: Fields) -> Fields:
    if "parameters" not in flat:
        return flat
    definition = {name: value for name, value in flat.items() if "/" not in name and name != "handler"}
    properties = {
        name: rule | {key: value for key in WORDING if (value := flat.get(f"parameters/{name}/{key}")) is not None}
        for name, rule in flat["parameters"]["properties"].items()
    }
    handler = dict(flat["handler"])
    if "http" in handler:
        handler["http"] = handler["http"] | {name: flat.get(f"http/{name}") or "" for name in TUNED_IN_HTTP}
    return {**definition, **handler, "parameters": flat["parameters"] | {"properties": properties}}


def merge(base: Fields, theirs: Fields, ours: Fields) -> Merged:
    """`theirs` is the source now, and `ours` the catalogue. An untouched field follows the source."""
    old, new, current = flatten(base), flatten(theirs), flatten(ours)
    fields: Fields = {}
    clashes = []
    for name in new | current:
        before, proposed, kept = old.get(name), new.get(name), current.get(name)
        fields[name] = proposed if kept == before else kept
        if before != proposed != kept != before and name in new:
            clashes.append(name)
    # A function decides its own types, whatever was there before it.
    if theirs.get("python") and structure(fields["parameters"]) != structure(new["parameters"]):
        fields["parameters"] = new["parameters"]
    if theirs.get("python"):
        fields["handler"] = new["handler"]
    return Merged(unflatten(fields), clashes)


def differences(before: Fields, after: Fields) -> dict[str, tuple[Any, Any]]:
    old, new = flatten(before), flatten(after)
    return {name: (old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)}
