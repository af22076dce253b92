"""A skill's definition: the one shape behind the decorator, catalogue files, revisions, the admin and REST."""

import re
from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal, Self, TypeVar

import limits
from django.utils.translation import gettext as _
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from skills.definitions import schema
from skills.definitions.records import Record
from skills.definitions.remote import Http, McpTool, writes_by_default
from skills.lib.storable import to_storable

RESERVED_NAMES = ("search_skills", "hand_off")
DEFAULT_DOMAIN = "general"
USER_FIELDS = ("user.external_id", "user.id", "user.username", "user.email")
LEVELS = ("atomic", "business", "process")


class Kind(StrEnum):
    PYTHON = "python"
    HTTP = "http"
    MCP = "mcp"
    FLOW = "flow"
    TEXT = "text"
    DRAFT = "draft"


HANDLER_FIELDS = tuple(kind.value for kind in Kind if kind is not Kind.DRAFT)


class Invalid(Exception):
    """A definition that can't be saved, with what is wrong in each field."""

    def __init__(self, fields: Mapping[str, str], entry: str = "") -> None:
        self.fields, self.entry = dict(fields), entry
        faults = "; ".join(f"{field}: {fault}" if field else fault for field, fault in fields.items())
        super().__init__(f"{entry}: {faults}" if entry else faults)


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}", name):
        raise ValueError(_("use up to 128 letters, digits and underscores, such as find_book"))
    if name in RESERVED_NAMES:
        raise ValueError(_("this name is reserved for a built-in tool"))
    return name


def _rate(rate: str) -> str:
    try:
        if rate:
            limits.parse(rate)
    except ValueError:
        raise ValueError(_("expected a rate such as 30/minute")) from None
    return rate


Prose = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=150)]
Message = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]
Groups = Annotated[list[Label], AfterValidator(lambda names: sorted(set(names))), Field(max_length=100)]


class Case(Record):
    message: Message
    skills: list[str]
    arguments: dict[str, Any] = {}
    history: list[Message] = []
    now: datetime | None = None
    model_written: bool = False


class Step(Record):
    id: Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w{0,63}$")]
    skill: str
    arguments: dict[str, Any] = Field({}, alias="with")
    condition: str = Field("", alias="if")
    after: Annotated[list[str], BeforeValidator(lambda ids: [ids] if isinstance(ids, str) else ids)] = []
    optional: bool = False
    quiet: bool = False


class DomainDefinition(Record):
    domain: Label
    title: Prose | dict[str, Prose] = ""
    description: Prose = ""
    groups: Groups = []


class Definition(Record):
    name: Annotated[str, AfterValidator(_name)]
    domain: Label = DEFAULT_DOMAIN
    title: Prose | dict[str, Prose] = ""
    description: Annotated[Prose, StringConstraints(min_length=1)]
    when: Prose = ""
    when_not: Prose = ""
    cautions: Prose = ""
    examples: Annotated[list[Message], Field(max_length=500)] = []
    declared: dict[str, Any] = Field({"type": "object", "properties": {}}, alias="parameters")
    """The handler's schema. Callers see `parameters`, which is this without the bound arguments."""
    bind: dict[str, Any] = {}
    level: Literal["atomic", "business", "process"] = "atomic"
    priority: Annotated[int, Field(ge=-1_000_000, le=1_000_000)] = 0
    enabled: bool = True
    trial: bool = False
    groups: Groups = []
    effect: Literal["read", "write"] = "read"
    approval: bool = False
    idempotent: bool = False
    background: bool = False
    timeout: Annotated[float, Field(gt=0, le=86_400)] | None = None
    rate: Annotated[str, StringConstraints(max_length=50), AfterValidator(_rate)] = ""
    internal: bool = False
    summary_only: bool = False
    aliases: list[Annotated[str, AfterValidator(_name)]] = []
    python: str | None = None
    http: Http | None = None
    mcp: McpTool | None = None
    flow: Annotated[list[Step], Field(min_length=1)] | None = None
    text: Annotated[str, StringConstraints(min_length=1, max_length=200_000)] | None = None
    cases: Annotated[list[Case], Field(max_length=2000)] = []

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, fields: dict[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in fields.items() if value is not None}
        if isinstance(cases := given.get("cases"), list):
            own = {"skills": [given.get("name")]}
            given["cases"] = [own | case if isinstance(case, dict) else case for case in cases]
        given.setdefault("effect", "write" if writes_by_default(given) else "read")
        return {"approval": given.get("effect") == "write" and "flow" not in given} | given

    @field_validator("declared")
    @classmethod
    def _normalise(cls, parameters: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        return parameters if info.context == _STORED else schema.normalise(parameters)

    @field_validator("bind")
    @classmethod
    def _check_bound(cls, bind: dict[str, Any]) -> dict[str, Any]:
        for value in bind.values():
            if isinstance(value, str) and value.startswith("user.") and value not in USER_FIELDS:
                raise ValueError(
                    _("%(name)s isn't one of %(names)s") % {"name": value, "names": ", ".join(USER_FIELDS)}
                )
        return bind

    @field_validator("http")
    @classmethod
    def _check_places(cls, http: Http, info: ValidationInfo) -> Http:
        if "declared" in info.data:
            known = {*info.data["declared"]["properties"], *info.data.get("bind", {})}
            if unknown := [name for name in [*http.in_url, *http.arguments] if name not in known]:
                raise ValueError(_("%(name)s isn't one of the parameters") % {"name": unknown[0]})
        return http

    @model_validator(mode="after")
    def _binds_what_it_has(self) -> Self:
        """A misspelt name would leave the real argument open to callers."""
        unknown = self.bind.keys() - self.declared["properties"].keys()
        if self.http:
            unknown -= {*self.http.in_url, *self.http.arguments}
        if unknown:
            raise ValueError("bind: " + _("%(name)s isn't one of the parameters") % {"name": min(unknown)})
        return self

    @model_validator(mode="after")
    def _one_handler(self) -> Self:
        handlers = [name for name in HANDLER_FIELDS if getattr(self, name) is not None]
        if len(handlers) > 1:
            raise ValueError(_("a skill has one handler, and this has %(names)s") % {"names": ", ".join(handlers)})
        return self

    @classmethod
    def blank(cls, name: str = "") -> Self:
        """What a new skill is compared with."""
        return cls(name="blank", description="-").model_copy(update={"name": name, "description": ""})

    @classmethod
    def stored(cls, fields: Mapping[str, Any]) -> Self:
        """A definition that was checked when it was saved."""
        return cls.model_validate(dict(fields), context=_STORED)

    def compact(self) -> dict[str, Any]:
        """The defaults of `effect` and `approval` depend on other fields, so there they are spelled out."""
        spelled = self.effect == "write" or self.http or self.mcp
        return super().compact() | ({"effect": self.effect, "approval": self.approval} if spelled else {})

    @property
    def kind(self) -> Kind:
        return next((Kind(name) for name in HANDLER_FIELDS if getattr(self, name) is not None), Kind.DRAFT)

    @property
    def seconds(self) -> float:
        return self.timeout or (600 if self.background else 10)

    @property
    def parameters(self) -> schema.Schema:
        return schema.without_properties(self.declared, self.bind) if self.bind else self.declared

    @property
    def properties(self) -> dict[str, schema.Schema]:
        properties: dict[str, schema.Schema] = self.parameters["properties"]
        return properties


_STORED = "stored"
R = TypeVar("R", bound=Record)


def parse_record(shape: type[R], fields: Mapping[str, Any], entry: str = "") -> R:
    """Check fields that come from outside. Raises Invalid."""
    try:
        return shape.model_validate(to_storable(fields))
    except ValidationError as error:
        faults: dict[str, str] = {}
        for fault in error.errors():
            field, *inside = fault["loc"] or ("",)
            place = "".join(
                f"{part + 1 if isinstance(part, int) else part}: " for part in inside if "[" not in str(part)
            )
            faults.setdefault(str(field), place + _reword(fault["type"], fault["msg"]))
        raise Invalid(faults, entry) from None
    except ValueError as error:
        raise Invalid({"": str(error)}, entry) from None


def _reword(kind: str, message: str) -> str:
    ours = {"missing": _("this is required"), "extra_forbidden": _("there is no such field")}
    return ours.get(kind) or message.removeprefix("Value error, ")
