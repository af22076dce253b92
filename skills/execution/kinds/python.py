"""Runs a function that was declared with `@skill`."""

import asyncio
import inspect
from typing import Any

from skills.definitions import registry
from skills.definitions.arguments import Arguments
from skills.definitions.context import Context
from skills.definitions.definition import Definition
from skills.definitions.signatures import Signature


def run(definition: Definition, arguments: Arguments, context: Context) -> Any:
    return call_function(registry.handlers[definition.name].run, arguments, context)


def call_function(signature: Signature, arguments: Arguments, context: Context) -> Any:
    bound = signature.bind(arguments)
    if signature.context_name:
        bound[signature.context_name] = context
    returned = signature.function(**bound)
    return asyncio.run(returned) if inspect.iscoroutine(returned) else returned
