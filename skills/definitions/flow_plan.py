"""Which steps of a flow wait for which. Pure."""

from collections.abc import Callable, Iterator, Sequence
from graphlib import TopologicalSorter
from typing import Any

import jmespath

from skills.definitions.definition import Step

INPUT = "input"
EVERYTHING = "@"

Node = dict[str, Any]

# In these, only the first part is evaluated against the flow's own names. The rest sees what that part found.
_CHAINS = {"subexpression", "index_expression", "projection", "filter_projection", "value_projection", "pipe"}


def expressions(step: Step) -> dict[str, str]:
    """The step's JMESPath expressions, by where they stand."""
    found = {f"with: {name}": value for name, value in step.arguments.items() if isinstance(value, str)}
    return found | ({"if": step.condition} if step.condition else {})


def tree(expression: str) -> Node:
    parsed: Node = jmespath.compile(expression).parsed  # type: ignore[assignment]
    return parsed


def children(node: Node) -> list[Node]:
    return [child for child in node["children"] if isinstance(child, dict)]


def paths(node: Node) -> Iterator[tuple[str, ...]]:
    """The names that an expression starts from, each with the field that follows it, if one does."""
    if node["type"] == "field":
        yield (node["value"],)
    elif node["type"] in ("current", "identity"):
        yield (EVERYTHING,)
    elif node["type"] == "subexpression" and all(child["type"] == "field" for child in node["children"][:2]):
        yield tuple(child["value"] for child in node["children"][:2])
    elif node["type"] != "expref":
        for child in children(node)[: 1 if node["type"] in _CHAINS else None]:
            yield from paths(child)


def dependencies(steps: Sequence[Step], writes: Callable[[Step], bool]) -> dict[str, set[str]]:
    """A read waits for what it mentions. A write waits for every earlier step, and every later step waits for it."""
    waits_for: dict[str, set[str]] = {}
    earlier_writes: set[str] = set()
    for step in steps:
        mentioned = {path[0] for expression in expressions(step).values() for path in paths(tree(expression))}
        earlier = set(waits_for) if writes(step) or EVERYTHING in mentioned else earlier_writes
        waits_for[step.id] = (mentioned - {INPUT, EVERYTHING}) | set(step.after) | earlier
        if writes(step):
            earlier_writes.add(step.id)
    return waits_for


def stages(waits_for: dict[str, set[str]]) -> list[list[str]]:
    """Steps in groups that can run side by side. Raises graphlib.CycleError."""
    sorter = TopologicalSorter(waits_for)
    sorter.prepare()
    groups = []
    while ready := sorter.get_ready():
        groups.append([step for step in waits_for if step in ready])
        sorter.done(*ready)
    return groups


def condition_holds(condition: str, names: dict[str, Any]) -> bool:
    """By JMESPath's idea of truth, in which zero is true."""
    return not condition or bool(jmespath.search(f"!!({condition})", names))


def arguments_for(step: Step, names: dict[str, Any]) -> dict[str, Any]:
    return {
        name: jmespath.search(value, names) if isinstance(value, str) else value
        for name, value in step.arguments.items()
    }
