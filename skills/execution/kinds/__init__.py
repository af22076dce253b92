"""A kind knows how to run its handler, and nothing else. Flows, which run other skills, are in `skills.flows`."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from skills.definitions.arguments import Arguments
from skills.definitions.context import Context
from skills.definitions.definition import Definition, Kind
from skills.definitions.results import Result
from skills.execution.kinds import python

Runner = Callable[[Definition, Arguments, Context], Any]


def _imported_when_needed(module: str) -> Runner:
    """The HTTP and MCP libraries are slow to import, and many installations use neither."""
    return lambda *arguments: import_module(f"skills.execution.kinds.{module}").run(*arguments)


RUNNERS: dict[Kind, Runner] = {
    Kind.PYTHON: python.run,
    Kind.HTTP: _imported_when_needed("http"),
    Kind.MCP: _imported_when_needed("mcp"),
    Kind.TEXT: lambda definition, arguments, context: Result(definition.text or ""),
}
