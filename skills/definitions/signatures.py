"""Reads a function's parameters as JSON Schema, and turns checked JSON back into the types that it declares."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from decimal import Decimal
from typing import Annotated, Any, get_args, get_type_hints

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

from skills.definitions.context import Context
from skills.definitions.params import Param
from skills.definitions.results import Code, pipeline_error
from skills.definitions.schema import Schema, inline_refs, without_keywords
from skills.lib.storable import to_storable

NO_DEFAULT = inspect.Parameter.empty


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.context_name: str | None = None
        self.takes_kwargs = False
        self._hints: dict[str, Any] = {}
        self._defaults: dict[str, Any] = {}
        hints = get_type_hints(function, include_extras=True)
        for name, parameter in inspect.signature(function).parameters.items():
            hint, default = hints.get(name, Any), parameter.default
            if hint is Context or name == "ctx":
                self.context_name = name
            elif parameter.kind is parameter.VAR_KEYWORD:
                self.takes_kwargs = True
            elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.POSITIONAL_ONLY):
                raise TypeError(f"{function.__name__}: {name} can't be passed by name")
            else:
                if isinstance(default, FieldInfo):
                    given = default.get_default(call_default_factory=True)
                    hint, default = Annotated[hint, default], NO_DEFAULT if given is PydanticUndefined else given
                self._hints[name] = hint
                if default is not NO_DEFAULT:
                    self._defaults[name] = default
        self._adapters = {name: _type_adapter(hint) for name, hint in self._hints.items()}

    def schema(self) -> Schema:
        schema: Schema = {"type": "object", "properties": {name: self._property_schema(name) for name in self._hints}}
        if required := [name for name in self._hints if name not in self._defaults]:
            schema["required"] = required
        return schema | ({"additionalProperties": True} if self.takes_kwargs else {})

    def _property_schema(self, name: str) -> Schema:
        schema = without_keywords(
            inline_refs(self._adapters[name].json_schema()), lambda key: key in ("title", "discriminator")
        )
        options = schema.get("anyOf", [])
        if name in self._defaults:  # An optional argument can be left out, so it needs no null.
            options = [option for option in options if option != {"type": "null"}]
        if [option.get("type") for option in options] == ["number", "string"] and _contains_type(
            self._hints[name], Decimal
        ):
            options = options[:1]
        if len(options) == 1:
            schema = options[0] | {key: value for key, value in schema.items() if key != "anyOf"}
        if "const" in schema:
            schema["enum"] = [schema.pop("const")]
        schema.pop("default", None)
        if self._defaults.get(name) is not None:
            schema["default"] = self._defaults[name]
        cleaned: Schema = to_storable(schema | _schema_keywords(self._hints[name]))
        return cleaned

    def bind(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The keyword arguments for the function, without its context."""
        bound = {name: value for name, value in arguments.items() if self.takes_kwargs and name != self.context_name}
        for name, adapter in self._adapters.items():
            try:
                bound[name] = (
                    adapter.validate_python(arguments[name])
                    if name in arguments
                    else deepcopy(self._defaults.get(name))
                )
            except ValidationError as error:
                message = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise pipeline_error(
                    Code.INVALID_ARGUMENTS, f"{name}: {message}", {"fields": {name: message}}
                ) from None
        return bound


def _type_adapter(hint: Any) -> TypeAdapter[Any]:
    try:
        return TypeAdapter(hint, config=ConfigDict(regex_engine="python-re"))
    except PydanticUserError:  # Models and dataclasses bring their own configuration.
        return TypeAdapter(hint)


def _contains_type(hint: Any, kind: type) -> bool:
    return hint is kind or any(_contains_type(part, kind) for part in get_args(hint))


def _schema_keywords(hint: Any) -> Schema:
    """The keywords from any `Param` or titled `Field` in a hint, also inside `Annotated[...] | None`."""
    if isinstance(hint, Param):
        return hint.keywords()
    if isinstance(hint, FieldInfo):
        return {"title": hint.title} if hint.title else {}
    return {key: value for part in get_args(hint) for key, value in _schema_keywords(part).items()}
