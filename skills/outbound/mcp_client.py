"""This process's connections to MCP servers. Each is kept open, and reopened if it dies.

The SDK is asynchronous, so the connections live on one background loop. A server that hangs delays only its own
callers.
"""

import asyncio
import atexit
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from typing import Any, TypeVar

from django.utils.translation import gettext as _
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client import MCPMessage, SendNext
from mcp.client.streamable_http import streamable_http_client

from skills.lib.process import BackgroundLoop, PerProcess
from skills.outbound import guarded_http
from skills.outbound.mcp_config import ServerConfig

T = TypeVar("T")

CONNECT_SECONDS = 60
"""This is long because a server may download its package at its first start."""
PROBE_SECONDS = 3
MAX_TOOLS = 10_000
MAX_PAGES = 1000


class ServerUnreachable(Exception):
    """The request never reached the server."""

    def __init__(self, error: BaseException) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        super().__init__(str(error) or type(error).__name__)
        self.refused = isinstance(error, guarded_http.RequestRefused)


class ToolCallRejected(Exception):
    """The server answered that the tool or its arguments are invalid."""


class _Clients:
    """The open connections, by their server's name, and the loop that they live on."""

    def __init__(self) -> None:
        self.connections: dict[str, _Connection] = {}
        self.loop = BackgroundLoop("mcp")
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        _run_on_loop(self._disconnect())
        self.loop.stop()

    async def _disconnect(self) -> None:
        tasks = [connection.task for connection in self.connections.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


_clients = PerProcess(_Clients, _Clients.close)


def _run_on_loop(work: Coroutine[Any, Any, T]) -> T:
    return _clients.get().loop.submit(work).result()


async def _skip_tool_validation(message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
    """Move a listing's tools into `_meta`, where the SDK doesn't validate them. One bad tool would fail the list."""
    result = await call_next(message)
    return result | {"tools": [], "_meta": {"tools": result.get("tools")}} if message.method == "tools/list" else result


async def _list_tools_page(client: Client, cursor: str | None) -> tuple[list[dict[str, Any]], str | None]:
    page = await client.list_tools(cursor=cursor)
    return [tool for tool in (page.meta or {})["tools"] if isinstance(tool, dict)], page.next_cursor


class _Connection:
    """A connection to one server. A single task opens, holds and closes it, as the SDK's task groups require."""

    def __init__(self, config: ServerConfig) -> None:
        self.config, self.needs_check = config, False
        self._opened = asyncio.Event()
        self._client: Client | None = None
        self._error: BaseException = ConnectionError("the connection was closed")
        self.task = asyncio.create_task(self._keep_open())

    async def _keep_open(self) -> None:
        try:
            async with asyncio.timeout(CONNECT_SECONDS) as deadline, AsyncExitStack() as stack:
                transport = await self._transport(stack)
                client = Client(transport, cache=None, validate_tool_results=False, middleware=[_skip_tool_validation])
                self._client = await stack.enter_async_context(client)
                deadline.reschedule(None)
                self._opened.set()
                await asyncio.Future()
        except Exception as error:
            self._error = error
        finally:
            self._client = None
            self._opened.set()

    async def _transport(self, stack: AsyncExitStack) -> Any:
        config = self.config.expanded()
        if config.command:
            return StdioServerParameters(command=config.command, args=config.args, env=config.env, cwd=config.cwd)
        http = await stack.enter_async_context(guarded_http.async_client(headers=config.headers))
        return streamable_http_client(config.url, http_client=http, max_sse_event_size=guarded_http.MAX_RESPONSE_BYTES)

    async def client(self) -> Client:
        await self._opened.wait()
        if self._client is None:
            raise ServerUnreachable(self._error)
        return self._client

    async def is_responding(self) -> bool:
        if not self._opened.is_set():
            return True
        try:
            await asyncio.wait_for(_list_tools_page(await self.client(), None), PROBE_SECONDS)
        except Exception:
            return False
        self.needs_check = False
        return True


async def _get_connection(name: str, config: ServerConfig, *, check_alive: bool) -> _Connection:
    connections = _clients.get().connections
    existing = connections.get(name)
    if existing and existing.config == config and not existing.task.done():
        if not (check_alive or existing.needs_check) or await existing.is_responding():
            return existing
        if connections.get(name) is not existing:  # Another caller has opened it again meanwhile.
            return await _get_connection(name, config, check_alive=False)
    if existing:
        existing.task.cancel()
    connections[name] = _Connection(config)
    return connections[name]


def call_tool(
    name: str, config: ServerConfig, tool: str, arguments: dict[str, Any], seconds: float, *, writes: bool
) -> types.CallToolResult:
    """Call a server's tool. Before a write, it checks that the connection is still alive.

    Raises ServerUnreachable, ToolCallRejected or RequestInterrupted.
    """

    async def call() -> types.CallToolResult:
        connection = client = None
        try:
            async with asyncio.timeout(seconds):
                connection = await _get_connection(name, config, check_alive=writes)
                client = await connection.client()
                return await client.call_tool(tool, arguments)
        except ServerUnreachable:
            raise
        except Exception as error:
            if isinstance(error, MCPError) and error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
                raise ToolCallRejected(error.message) from None
            if connection is None or client is None:
                raise ServerUnreachable(error) from None
            connection.needs_check = True
            raise guarded_http.RequestInterrupted(str(error) or type(error).__name__) from None

    return _run_on_loop(call())


def list_tools(name: str, config: ServerConfig) -> list[dict[str, Any]]:
    """Return all of a server's tools. Raises ServerUnreachable."""

    async def fetch_pages() -> list[dict[str, Any]]:
        tools: dict[str, dict[str, Any]] = {}
        cursors: list[str | None] = [None]
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                client = await (await _get_connection(name, config, check_alive=True)).client()
                while len(tools) <= MAX_TOOLS and len(cursors) <= MAX_PAGES:
                    page, next_cursor = await _list_tools_page(client, cursors[-1])
                    tools |= {str(tool.get("name")): tool for tool in page}
                    if next_cursor in cursors:  # The end, or a server that repeats its cursor.
                        return list(tools.values())
                    cursors.append(next_cursor)
        except ServerUnreachable:
            raise
        except Exception as error:
            raise ServerUnreachable(error) from None
        raise ServerUnreachable(ValueError(_("it lists more than %(limit)d tools") % {"limit": MAX_TOOLS}))

    return _run_on_loop(fetch_pages())


def close_all() -> None:
    _clients.reset()
