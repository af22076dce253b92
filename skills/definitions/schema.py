"""Checks a skill's JSON Schema, and brings it into the one shape that the rest of the code expects."""

import json
from collections.abc import Callable, Container, Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import jmespath
import regex
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from skills.definitions.params import lookup_of
from skills.lib.storable import dumps

Schema = dict[str, Any]

MAX_DEPTH = 20
MAX_NODES = 5000

_METASCHEMA = Draft202012Validator(Draft202012Validator.META_SCHEMA)
_ONE_CHILD = ("items", "additionalProperties", "not", "contains", "propertyNames", "if", "then", "else")
_CHILD_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_WORDING = {"description", "title", "examples", "x-titles", "x-labels", "x-lookup"}


class _LookupKeyword(BaseModel):
    model_config = ConfigDict(extra="forbid")
    skill: str
    items: str | None = None
    value: str | None = None
    label: str | None = None


class _Keywords(BaseModel):
    titles: dict[str, str] = Field({}, alias="x-titles")
    labels: dict[str, dict[str, str | list[str]]] = Field({}, alias="x-labels")
    lookup: str | _LookupKeyword = Field("", alias="x-lookup")


def map_children(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy of the schema with `change` applied to each schema directly inside it."""

    def visit(child: Any) -> Any:
        return change(child) if isinstance(child, dict) else child

    mapped = schema | {key: visit(schema[key]) for key in _ONE_CHILD if key in schema}
    for key in _CHILD_LISTS:
        if isinstance(schema.get(key), list):
            mapped[key] = [visit(child) for child in schema[key]]
    if isinstance(schema.get("properties"), dict):
        mapped["properties"] = {name: visit(child) for name, child in schema["properties"].items()}
    return mapped


def without_keywords(schema: Schema, unwanted: Callable[[str], bool]) -> Schema:
    kept = {key: value for key, value in schema.items() if not unwanted(key)}
    return map_children(kept, lambda child: without_keywords(child, unwanted))


def resolve_ref(reference: Any, document: Any) -> Any:
    """The part of a document that a `$ref` points to. Nothing is ever fetched."""
    if not isinstance(reference, str) or not reference.startswith("#"):
        raise ValueError(f"$ref {reference} points outside the document: copy that schema in")
    target = document
    try:
        for part in reference.split("/")[1:]:
            key = unquote(part).replace("~1", "/").replace("~0", "~")
            target = target[int(key)] if isinstance(target, list) else target[key]
    except (LookupError, TypeError, ValueError):
        raise ValueError(f"$ref {reference} points to nothing") from None
    return target


def inline_refs(schema: Schema, document: Any = None) -> Schema:
    """Replace each `$ref`, which some model servers reject. A schema inside itself allows anything there."""
    nodes = 0

    def expand(node: Schema, trail: tuple[str, ...], depth: int) -> Schema:
        nonlocal nodes
        nodes += 1
        if depth > MAX_DEPTH or nodes > MAX_NODES:
            raise ValueError(f"the schema is more than {MAX_DEPTH} levels deep, or has over {MAX_NODES} parts")
        own = {
            key: value for key, value in node.items() if key not in ("$ref", "$defs", "definitions", "$id", "$schema")
        }
        if "$ref" in node and node["$ref"] not in trail:
            target = resolve_ref(node["$ref"], document or schema)
            return expand((target if isinstance(target, dict) else {}) | own, (*trail, node["$ref"]), depth)
        return map_children(own, lambda child: expand(child, trail, depth + 1))

    return expand(schema, (), 0)


def normalise(schema: Schema) -> Schema:
    """An object schema with `properties` and no `$ref`. Raises ValueError, naming the place at fault."""
    if schema.get("type", "object") != "object":
        raise ValueError("the schema's type must be object, with a property for each argument")
    flat: Schema = {"type": "object", "properties": {}} | inline_refs(schema)
    _check(flat, "")
    flat["properties"] = {
        name: {} if child is True else child for name, child in flat["properties"].items() if child is not False
    }
    if undefined := [name for name in flat.get("required", []) if name not in flat["properties"]]:
        raise ValueError(f"required names {undefined[0]}, which isn't among the properties")
    return flat


def _check(node: Schema, place: str) -> Schema:
    """Check each level alone: checking a whole schema against the metaschema is slow, and its levels repeat."""
    own = map_children(node, lambda child: {})
    if isinstance(own.get("properties"), dict) and all(child == {} for child in own["properties"].values()):
        del own["properties"]
    plain = {
        key: value for key, value in own.items() if not (key in ("description", "title") and isinstance(value, str))
    }
    if fault := next(_faults(plain), None):
        raise ValueError(f"{place}{fault}")
    for name, child in node.get("properties", {}).items():
        if isinstance(child, dict):
            _check(child, f"{place}{name}: ")
    map_children({key: value for key, value in node.items() if key != "properties"}, lambda child: _check(child, place))
    return node


def _faults(node: Schema) -> Iterator[str]:
    for keyword, value in node.items():
        if fault := _keyword_fault(keyword, dumps(value)):
            yield fault
    if "pattern" in node:
        try:
            regex.compile(node["pattern"])
        except regex.error as error:
            yield f"pattern isn't a regular expression: {error}"
    if "patternProperties" in node:
        yield "patternProperties isn't supported: use additionalProperties"
    try:
        _Keywords.model_validate(node)
        if lookup := lookup_of(node):
            for path in filter(None, (lookup.items, lookup.value, lookup.label)):
                jmespath.compile(path)
    except ValidationError as error:
        yield f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}"
    except ValueError as error:
        yield f"x-lookup: {error}"


@lru_cache(maxsize=4096)
def _keyword_fault(keyword: str, value: str) -> str:
    error = best_match(_METASCHEMA.iter_errors({keyword: json.loads(value)}))
    return f"{keyword}: {error.message}" if error else ""


def types_of(schema: Schema) -> list[str]:
    """The JSON types that a schema allows, as far as it says."""
    declared = schema.get("type", [])
    alternatives = [*schema.get("anyOf", []), *schema.get("oneOf", [])]
    nested = [kind for option in alternatives if isinstance(option, dict) for kind in types_of(option)]
    return ([declared] if isinstance(declared, str) else declared) or nested


def structure(schema: Schema) -> Schema:
    """The part of a schema that code depends on: everything but its wording."""
    return without_keywords(schema, _WORDING.__contains__)


def without_properties(schema: Schema, names: Container[str]) -> Schema:
    kept = schema | {"properties": {name: rule for name, rule in schema["properties"].items() if name not in names}}
    if "required" in schema:
        kept["required"] = [name for name in schema["required"] if name not in names]
    return kept
