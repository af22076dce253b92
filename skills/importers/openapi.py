"""Reads an OpenAPI 3.0 or 3.1 document as HTTP skills."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import urljoin

import regex
from django.utils.translation import gettext as _

from skills.definitions.definition import DEFAULT_DOMAIN
from skills.definitions.params import humanize
from skills.definitions.remote import PLACEHOLDER
from skills.definitions.schema import Schema, types_of
from skills.importers.offers import Fields, SourceContents, prose, snake_case
from skills.importers.openapi_schemas import plain, resolved, with_example
from skills.importers.parsing import unreadable_file
from skills.lib.storable import dumps
from skills.models import Source

METHODS = ("get", "head", "post", "put", "patch", "delete", "options")
_OUR_HEADERS = ("accept", "content-type", "authorization", "idempotency-key")
_SEPARATORS = {"form": ",", "spaceDelimited": " ", "pipeDelimited": "|"}


def title_of(document: Fields) -> str:
    info = document.get("info")
    return prose(info.get("title") if isinstance(info, dict) else "", limit=200) or "api"


def base_url(node: Fields, location: str) -> str:
    """Its first server, if that is a whole address or the document came from one."""
    try:
        server = (node.get("servers") or [{"url": "/"}])[0]
        url = PLACEHOLDER.sub(lambda name: str(server["variables"][name[1]]["default"]), server["url"])
        url = urljoin(location, url) if location.startswith(("http://", "https://")) else url
    except (AttributeError, LookupError, TypeError, ValueError):
        return ""
    return url.rstrip("/") if url.startswith(("http://", "https://")) else ""


def read(document: Fields, location: str, options: Fields) -> SourceContents:
    if not str(document.get("openapi", "")).startswith("3."):
        raise unreadable_file(_("Only OpenAPI 3.0 and 3.1 can be read. Convert a Swagger 2.0 document first."))
    paths = document.get("paths")
    offer = SourceContents(Source.Kind.OPENAPI, title_of(document), location, options)
    operations = list(_operations(paths if isinstance(paths, dict) else {}, document, offer))
    ids = Counter(str(operation.get("operationId")) for _method, _path, _item, operation in operations)
    for method, path, item, operation in operations:
        own = str(operation.get("operationId"))
        key = own if operation.get("operationId") and ids[own] == 1 else f"{method.upper()} {path}"
        offer.add(key, partial(_Operation(document, offer, item, operation).fields, key, method, path))
    tags = document["tags"] if isinstance(document.get("tags"), list) else []
    offer.domains = {
        _domain(tag.get("name")): prose(tag.get("description"), limit=300) for tag in tags if isinstance(tag, dict)
    }
    return offer.unless_empty()


def _operations(paths: Fields, document: Fields, offer: SourceContents) -> Iterator[tuple[str, str, Fields, Fields]]:
    for path, given in paths.items():
        try:
            item = resolved(given, document)
        except ValueError as error:
            offer.skip(path, error)
            continue
        for method in METHODS if isinstance(item, dict) and not path.startswith("x-") else ():
            if isinstance(item.get(method), dict):
                yield method, path, item, item[method]
            elif method in item:
                offer.skip(f"{method.upper()} {path}", _("it isn't in the shape that its format requires"))


def _domain(tag: Any) -> str:
    text = prose(tag, limit=100)
    return snake_case(text) if text and text.isascii() else text or DEFAULT_DOMAIN


class _Operation:
    def __init__(self, document: Fields, offer: SourceContents, item: Fields, operation: Fields) -> None:
        self.document, self.offer, self.item, self.operation = document, offer, item, operation
        self.properties: dict[str, Schema] = {}
        self.required: list[str] = []
        self.places: dict[str, Fields] = {}
        self.http: Fields = {}

    def fields(self, key: str, method: str, path: str) -> Fields:
        operation, options = self.operation, self.offer.options
        self.path = "/" + path.lstrip("/")
        given = [resolved(one, self.document) for node in (self.item, operation) for one in node.get("parameters", [])]
        parameters = {(parameter["in"], parameter["name"]): parameter for parameter in given}
        in_path = {name: self._in_path(name, parameters.get(("path", name), {})) for name in PLACEHOLDER.findall(path)}
        for parameter in parameters.values():
            self._parameter(parameter)
        self._body(resolved(operation.get("requestBody") or {}, self.document))
        url = self._base() + PLACEHOLDER.sub(lambda name: f"{{{in_path[name[1]]}}}", self.path)
        shared = {name: options[name] for name in ("credential", "success", "error") if options.get(name)}
        name = snake_case(key)
        return {
            "name": name,
            "domain": _domain((operation.get("tags") or [self.offer.title])[0]),
            "title": summary if len(summary := prose(operation.get("summary"))) <= 60 else "",
            "description": prose(summary, operation.get("description"), limit=800) or humanize(name),
            "cautions": "Deprecated." if operation.get("deprecated") else "",
            "parameters": {"properties": self.properties} | ({"required": self.required} if self.required else {}),
            "http": {"method": method, "url": url, "arguments": self.places, **self.http, **shared},
        }

    def _base(self) -> str:
        own = next((node for node in (self.operation, self.item) if node.get("servers")), None)
        options = self.offer.options
        if own and not options.get("base_url_given"):
            return base_url(own, options["base_url"]) or str(options["base_url"])
        return str(options["base_url"])

    def _add(self, name: str, part: str, schema: Schema, required: bool) -> str:
        """Under a name that every model accepts, and that no other argument has."""
        argument = regex.sub(r"[^\w.-]+", "_", name, flags=regex.ASCII).strip("_")[:56] or part
        while argument in self.properties:
            argument = f"{part}_{argument}"
        if "default" in schema and not required:  # The service applies it. Sending it could overwrite a stored value.
            schema["description"] = f"{schema.get('description', '')} Default: {dumps(schema.pop('default'))}.".strip()
        self.properties[argument] = schema
        self.required += [argument] if required else []
        if part != "path":
            self.places[argument] = {"in": part, "name": "" if argument == name else name}
        return argument

    def _schema(self, parameter: Fields) -> Schema:
        media: Fields = next(iter(parameter.get("content", {}).values()), {})
        schema = with_example(plain(parameter.get("schema") or media.get("schema") or {}, self.document), parameter)
        return schema | ({"description": text} if (text := prose(parameter.get("description"), limit=400)) else {})

    def _in_path(self, name: str, parameter: Fields) -> str:
        if parameter.get("style", "simple") != "simple":
            raise ValueError(_("the style %(style)s isn't supported") % {"style": parameter["style"]})
        return self._add(name, "path", self._schema(parameter) or {"type": "string"}, required=True)

    def _parameter(self, parameter: Fields) -> None:
        name, part, required = parameter["name"], parameter["in"], bool(parameter.get("required"))
        if part == "path" or (part == "header" and name.lower() in _OUR_HEADERS):
            return
        schema, style = self._schema(parameter), parameter.get("style", "form")
        exploded = parameter.get("explode", style == "form")
        if part not in ("query", "header"):
            if required:
                raise ValueError(_("it needs a parameter in the %(part)s") % {"part": part})
        elif part == "query" and "properties" in schema and style == "form" and exploded and "schema" in parameter:
            for inner, rule in schema["properties"].items():
                self._add(inner, part, rule, required and inner in schema.get("required", []))
        elif "content" in parameter or ("object" in types_of(schema) and style != "deepObject"):
            self._add(name, part, {"type": "string", "description": schema.get("description", name)}, required)
        else:
            argument = self._add(name, part, schema, required)
            if "array" in types_of(schema) and not exploded:
                self.places[argument]["separator"] = _SEPARATORS.get(style, ",")

    def _body(self, body: Fields) -> None:
        content = body.get("content") or {}
        usable = [kind for kind in content if regex.search(r"[/+]json\b|^\*/\*|x-www-form-urlencoded", kind)]
        if not usable:
            if content:
                raise ValueError(_("its body is %(kind)s, not JSON or a form") % {"kind": next(iter(content))})
            return
        kind = min(usable, key=lambda kind: (kind != "application/json", "json" not in kind))
        if "urlencoded" in kind:
            self.http["encoding"] = "form"
        elif "+json" in kind and "*" not in kind:
            self.http["headers"] = {"Content-Type": kind}
        schema = plain((content[kind] or {}).get("schema", {}), self.document)
        if schema.get("properties") and not any("properties" in option for option in schema.get("anyOf", [])):
            for name, rule in schema["properties"].items():
                self._add(name, "body", rule, name in schema.get("required", []))
        else:
            self.places[self._add("body", "body", schema, bool(body.get("required")))] = {"in": "whole_body"}
