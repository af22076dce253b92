"""A kind knows how to run its handler, and nothing else. Flows, which run other skills, are in `skills.flows`."""

from collections.abc import Callable
from typing import Any

from skills.arguments import Arguments
from skills.context import Context
from skills.definition import Definition, Kind
from skills.kinds import python
from skills.results import Result

Runner = Callable[[Definition, Arguments, Context], Any]

RUNNERS: dict[Kind, Runner] = {
    Kind.PYTHON: python.run,
    Kind.TEXT: lambda definition, arguments, context: Result(definition.text or ""),
}
