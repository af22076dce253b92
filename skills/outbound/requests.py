"""Builds an HTTP skill's request. An argument can't change the host, leave its path segment or add a header. Pure."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlencode

import httpx2
from django.utils.translation import gettext as _

from skills.definitions.arguments import Arguments
from skills.definitions.remote import PLACEHOLDER, ArgumentLocation, Http, validate_header_value
from skills.definitions.results import Code, SkillError, pipeline_error
from skills.lib.storable import dumps

_WITHOUT_BODY = ("GET", "HEAD", "DELETE", "OPTIONS")
_USUAL_HEADERS = {"Accept": "application/json, */*;q=0.5", "Accept-Encoding": "gzip", "User-Agent": "Skilldesk"}


def build(http: Http, arguments: Arguments, idempotency_key: str = "") -> httpx2.Request:
    """Raises SkillError for an argument that can't be sent."""
    headers = httpx2.Headers(_USUAL_HEADERS | ({"Idempotency-Key": idempotency_key} if idempotency_key else {}))
    headers.update(http.headers)
    query: list[tuple[str, str]] = []
    fields: dict[str, Any] = {}
    whole = None
    usual = ArgumentLocation.model_validate("query" if http.method in _WITHOUT_BODY else "body")
    for argument, value in arguments.items():
        place = http.arguments.get(argument) or (None if argument in http.url_arguments else usual)
        name = (place and place.name) or argument
        match place and place.part:
            case "query":
                query += _pairs(name, value, place.separator if place else "")
            case "header" if value is not None:
                headers[name] = _header(argument, value)
            case "body":
                fields[name] = value
            case "whole_body":
                whole = value
    body = fields if whole is None else whole | fields if isinstance(whole, dict) else whole
    content = None
    if body or whole is not None or http.method not in _WITHOUT_BODY:
        as_form = http.encoding == "form" and isinstance(body, dict)
        headers.setdefault("Content-Type", "application/x-www-form-urlencoded" if as_form else "application/json")
        content = urlencode([pair for item in body.items() for pair in _pairs(*item)]) if as_form else dumps(body)
    try:
        return httpx2.Request(http.method, _url(http.url, arguments, query), headers=headers, content=content)
    except httpx2.InvalidURL as error:
        raise _unusable("url", str(error)) from None


def _unusable(name: str, fault: str) -> SkillError:
    return pipeline_error(Code.INVALID_ARGUMENTS, f"{name}: {fault}", {"fields": {name: fault}})


def _text(value: Any, separator: str = ",") -> str:
    if isinstance(value, list):
        return separator.join(map(_text, value))
    return value if isinstance(value, str) else dumps(value)


def _pairs(name: str, value: Any, separator: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _pairs(f"{name}[{key}]", item)
    elif isinstance(value, list) and not separator:
        yield from ((name, _text(item)) for item in value)
    elif value is not None:
        yield name, _text(value, separator)


def _header(name: str, value: Any) -> str:
    try:
        return validate_header_value(_text(value))
    except ValueError as error:
        raise _unusable(name, str(error)) from None


def _url(template: str, arguments: Arguments, query: list[tuple[str, str]]) -> str:
    def encoded(placeholder: re.Match[str]) -> str:
        if arguments.get(name := placeholder[1]) in (None, "", []):
            raise _unusable(name, _("this is required"))
        return quote(_text(arguments[name]), safe="")

    def segment(placeholder: re.Match[str]) -> str:
        # Encoding isn't enough: some servers decode a path before they resolve its dots.
        if {".", ".."}.intersection(re.split("%2F|%5C|%3B", text := encoded(placeholder))):
            raise _unusable(placeholder[1], _("a part of an address can't be . or .."))
        return text

    path, _mark, fixed = template.partition("#")[0].partition("?")
    search = "&".join(filter(None, [PLACEHOLDER.sub(encoded, fixed), urlencode(query, quote_via=quote)]))
    return PLACEHOLDER.sub(segment, path) + (f"?{search}" if search else "")
