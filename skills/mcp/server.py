"""The catalogue as an MCP server. It keeps no sessions, so any process can answer any request."""

from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from typing import Any

from channels.db import database_sync_to_async
from django.contrib.auth.models import User
from django.http import Http404, QueryDict
from django.urls import reverse
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from accounts.address import public_url
from skills.actions import calls
from skills.catalogue import access
from skills.catalogue.snapshot import Catalogue, Entry
from skills.definitions import arguments
from skills.definitions.arguments import Arguments
from skills.definitions.results import Code, Result, Status, pipeline_error
from skills.lib.shorten import json_byte_size, shorten
from skills.lib.storable import dumps, to_storable
from skills.llm import prompt, tools
from skills.llm.messages import Tool
from skills.models import Call, Entrance, Reason
from skills.routing import shortlist
from skills.routing.router import current_router

PAGE = 200
MAX_RESULT_BYTES = 256_000

SEARCH = Tool(
    prompt.SEARCH_SKILLS.name,
    "Find tools by what they do. Gives each one's name, description and parameters.",
    prompt.SEARCH_SKILLS.parameters,
)
RUN = Tool(
    "run_skill",
    "Run a tool that search_skills has found.",
    {
        "type": "object",
        "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}},
        "required": ["name"],
    },
)


async def answer(user: User, scope: Any, receive: Any, send: Any) -> None:
    """With `?tools=search`, a client gets only two tools, however large the catalogue is."""
    searching = QueryDict(scope["query_string"]).get("tools") == "search"

    async def list_tools(context: Any, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        if searching:
            return types.ListToolsResult(tools=[_built_in(SEARCH), _built_in(RUN)])
        return await database_sync_to_async(_listing)(user, params.cursor if params else None)

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        run = partial(_call, user, to_storable(params.name), to_storable(params.arguments or {}), searching)
        return _as_tool_result(await database_sync_to_async(run)())

    server = Server("Skilldesk", version=version("skilldesk"), on_list_tools=list_tools, on_call_tool=call_tool)
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _built_in(tool: Tool) -> types.Tool:
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.parameters)


def _described(entry: Entry, skills: Catalogue) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=not skills.writes(entry), idempotent_hint=entry.definition.idempotent)
    named = {"name": entry.name, "title": entry.title("en"), "annotations": hints}
    return _built_in(tools.tool(entry.definition)).model_copy(update=named)


def _listing(user: User, cursor: str | None) -> types.ListToolsResult:
    """The cursor is the last name listed, so that an edit between two pages neither skips nor repeats a tool."""
    view = current_router().view(access.Audience.of(user))
    rest = [entry for name, entry in view.entries.items() if name > (cursor or "")]
    listed = [_described(entry, view.catalogue) for entry in rest[:PAGE]]
    return types.ListToolsResult(
        tools=listed if cursor else [_built_in(SEARCH), *listed],
        next_cursor=listed[-1].name if len(rest) > PAGE else None,
    )


def _call(user: User, name: str, given: Arguments, searching: bool) -> dict[str, Any]:
    built_in = SEARCH if name == SEARCH.name else RUN if searching and name == RUN.name else None
    if built_in:
        given = arguments.coerce(given, built_in.parameters)
        if faults := arguments.validation_errors(given, built_in.parameters):
            return pipeline_error(Code.INVALID_ARGUMENTS, arguments.errors_as_sentence(faults)).result().as_json()
    if built_in is SEARCH:
        return _search(user, given).as_json()
    if built_in is RUN:
        name, given = given["name"], given.get("arguments", {})
    try:
        call = calls.invoke(user, name, given, Entrance.MCP)
    except Http404:
        return pipeline_error(Code.UNKNOWN_SKILL, f"There is no skill named {name}.").result().as_json()
    return shorten(call.outcome, MAX_RESULT_BYTES, json_byte_size) if call.finished else _waiting(call)


def _search(user: User, given: Arguments) -> Result:
    view = current_router().view(access.Audience.of(user))
    found = shortlist.search(view, given["query"], given.get("domain", ""), already=0)
    listed = [asdict(tools.tool(entry.definition)) | {"name": entry.name} for entry in found]
    return Result("These can be called." if found else "Nothing matches. Try other words.", {"skills": listed})


def _waiting(call: Call) -> dict[str, Any]:
    link = public_url(f"{reverse('waiting')}#{call.id}")
    if call.waiting == Reason.APPROVAL:
        summary = f"Not done yet. It runs once the user approves it at {link} . Tell them, and don't call it again."
    else:
        summary = f"It has started in the background. The user can follow it at {link} ."
    return {"status": "waiting", "code": None, "summary": summary, "data": {"call": str(call.id), "url": link}}


def _as_tool_result(result: dict[str, Any]) -> types.CallToolResult:
    texts = [result["summary"], *([] if result["data"] is None else [dumps(result["data"])])]
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text) for text in texts],
        structured_content=result,
        is_error=result["status"] in (Status.FATAL, Status.RETRIABLE),
    )
