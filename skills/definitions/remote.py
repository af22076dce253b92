"""The handlers that run elsewhere, as a definition spells them: an HTTP request, and a tool of an MCP server."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import jmespath
from django.utils.translation import gettext as _
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, field_validator, model_validator

from skills.definitions.records import Record

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
READING_METHODS = ("GET", "HEAD")
RESPONSE_FIELDS = ("data", "summary", "success", "error")
_FRAMING_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "upgrade"}


def header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name) or name.lower() in _FRAMING_HEADERS:
        raise ValueError(_("%(name)s isn't a header that can be set") % {"name": name})
    return name


def header_value(value: str) -> str:
    if not re.fullmatch(r"[ -~]*", value):
        raise ValueError(_("a header holds one line of ASCII text"))
    return value.strip()


def _expression(text: str) -> str:
    try:
        if text:
            jmespath.compile(text)
    except (JMESPathError, RecursionError):
        raise ValueError(_("%(text)s isn't a JMESPath expression") % {"text": text}) from None
    return text


Expression = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(_expression)]
HeaderValue = Annotated[str, BeforeValidator(str), AfterValidator(header_value)]
Headers = dict[Annotated[str, AfterValidator(header_name)], HeaderValue]


class Place(Record):
    """Where an argument goes in a request."""

    part: Literal["query", "header", "body", "whole_body"] = Field(alias="in")
    name: str = ""
    """What the service calls it, if not by the argument's name."""
    separator: str = ""
    """Joins a list, whose items are otherwise each sent under the name."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_word(cls, given: Any) -> Any:
        return {"in": given} if isinstance(given, str) else given


class Http(Record):
    method: Annotated[
        Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"],
        BeforeValidator(lambda method: str(method).upper()),
    ] = "GET"
    url: Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)]
    arguments: dict[str, Place] = {}
    encoding: Literal["json", "form"] = "json"
    headers: Headers = {}
    credential: str = ""
    data: Expression = ""
    summary: Annotated[str, StringConstraints(max_length=2000)] = ""
    success: Expression = ""
    error: Expression = ""

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or re.search(r"\s", url):
            raise ValueError(_("expected an address that starts with http:// or https://"))
        if re.search("[{}@]", parts.netloc):
            raise ValueError(_("the host can't hold an argument or a password"))
        return url

    @field_validator("summary")
    @classmethod
    def _check_summary(cls, template: str) -> str:
        for expression in PLACEHOLDER.findall(template):
            _expression(expression)
        return template

    @field_validator("arguments")
    @classmethod
    def _check_headers(cls, places: dict[str, Place]) -> dict[str, Place]:
        for name, place in places.items():
            if place.part == "header":
                header_name(place.name or name)
        return places

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def in_url(self) -> list[str]:
        return PLACEHOLDER.findall(self.url)

    @property
    def request(self) -> dict[str, Any]:
        """Everything that decides what is sent."""
        return self.model_dump(exclude=set(RESPONSE_FIELDS))


class McpTool(Record):
    server: str
    tool: str


def writes_by_default(fields: dict[str, Any]) -> bool:
    """For a definition's fields as they were given."""
    http = fields.get("http")
    method = str(http.get("method", "GET")).upper() if isinstance(http, dict) else "GET"
    return method not in READING_METHODS or fields.get("mcp") is not None
