"""Reads lists of tools: an MCP server's, and an OpenAI `tools` array."""

from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from skills.definitions.definition import Invalid, parse_record
from skills.definitions.params import humanize
from skills.importers.offers import Fields, SourceContents, prose, snake_case
from skills.importers.parsing import unreadable_file
from skills.lib.storable import to_storable
from skills.models import Source
from skills.outbound.mcp_config import ServerConfig


def is_openai_tool(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.get("type") == "function"


def _tool(tool: Fields, schema_key: str, domain: str) -> Fields:
    name = snake_case(tool["name"])
    description = prose(tool.get("description") or tool.get("title")) or humanize(name)
    return {"name": name, "domain": domain, "description": description, "parameters": tool.get(schema_key)}


def read_openai(tools: list[Any], title: str, location: str) -> SourceContents:
    """As drafts: the array says what each tool is for, and nothing of how it runs."""
    offer = SourceContents(Source.Kind.TOOLS, title, location)
    for number, entry in enumerate(tools, 1):
        tool = entry.get("function", entry) if is_openai_tool(entry) else None
        if isinstance(tool, dict) and tool.get("name"):
            offer.add(str(tool["name"]), partial(_tool, tool, "parameters", "general"))
        else:
            offer.skip(_("entry %(number)d") % {"number": number}, _("it isn't a function with a name"))
    return offer.unless_empty()


def read_servers(servers: Any, *, from_command_line: bool) -> tuple[list[SourceContents], list[str]]:
    """Connect to each server of an `mcpServers` file. One that fails is left out, with a note."""
    if not isinstance(servers, dict) or not all(isinstance(fields, dict) for fields in servers.values()):
        raise unreadable_file(_("`mcpServers` maps each server's name to its `command` or `url`."))
    configs = {
        name: parse_record(ServerConfig, fields, name) for name, fields in servers.items() if not fields.get("disabled")
    }
    if not from_command_line and any(config.uses_this_machine for config in configs.values()):
        message = _(
            "A server that runs a command or reads the environment is added only with `skilldesk skills import`."
        )
        raise unreadable_file(message)
    offers, notes = [], []
    for name, config in configs.items():
        try:
            offers.append(mcp_offer(name, config, listing_of(name, config)))
        except Invalid as error:
            notes.append(_("Skipped %(name)s: %(why)s") % {"name": name, "why": error})
    if not offers:
        raise unreadable_file("\n".join([_("It has no skill that can be used."), *notes]))
    return offers, notes


def listing_of(name: str, config: ServerConfig) -> list[Fields]:
    """Raises Invalid."""
    from skills.outbound import mcp_client

    try:
        tools: list[Fields] = to_storable(mcp_client.list_tools(snake_case(name), config))
    except (mcp_client.ServerUnreachable, ValueError) as error:
        cause = config.redact(to_storable(str(error)))
        raise unreadable_file(
            _("%(place)s can't be reached: %(cause)s") % {"place": config.display_location, "cause": cause}
        ) from None
    return tools


def mcp_offer(name: str, config: ServerConfig, listing: list[Fields]) -> SourceContents:
    def fields(tool: Fields) -> Fields:
        hints = tool.get("annotations") or {}
        return _tool(tool, "inputSchema", snake_case(name)) | {
            "title": prose(tool.get("title") or hints.get("title"), limit=100),
            "effect": "read" if hints.get("readOnlyHint") is True else "write",
            "timeout": 30,
            "mcp": {"server": snake_case(name), "tool": tool["name"]},
        }

    offer = SourceContents(
        Source.Kind.MCP, name, config.display_location, connection=config.encrypted(), listing=listing
    )
    for tool in listing:
        offer.add(str(tool.get("name")), partial(fields, tool))
    return offer
