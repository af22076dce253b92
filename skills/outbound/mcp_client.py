"""This process's connections to MCP servers. Each is kept, and opened again when it has gone.

The SDK is asynchronous, so they live on one background loop. A server that hangs holds up only its own callers.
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
"""A first start may have a package to download."""
PROBE_SECONDS = 3
MAX_TOOLS = 10_000
MAX_PAGES = 1000


class ServerUnreachable(Exception):
    """The server got no request."""

    def __init__(self, error: BaseException) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        super().__init__(str(error) or type(error).__name__)
        self.refused = isinstance(error, guarded_http.RequestRefused)


class ToolCallRejected(Exception):
    """The server answered, and wouldn't take the request."""


class _Clients:
    """The open connections, by their server's name, and the loop that they live on."""

    def __init__(self) -> None:
        self.connections: dict[str, _Connection] = {}
        self.loop = BackgroundLoop("mcp")
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        _wait_for(self._disconnect())
        self.loop.stop()

    async def _disconnect(self) -> None:
        tasks = [connection.task for connection in self.connections.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


_clients = PerProcess(_Clients, _Clients.close)


def _wait_for(work: Coroutine[Any, Any, T]) -> T:
    return _clients.get().loop.submit(work).result()


async def _spare_the_listing(message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
    """Carry the tools past the SDK's own check, by which one broken tool would hide all the others."""
    result = await call_next(message)
    return result | {"tools": [], "_meta": {"tools": result.get("tools")}} if message.method == "tools/list" else result


async def _page(client: Client, cursor: str | None) -> tuple[list[dict[str, Any]], str | None]:
    page = await client.list_tools(cursor=cursor)
    return [tool for tool in (page.meta or {})["tools"] if isinstance(tool, dict)], page.next_cursor


class _Connection:
    """One task opens the client, holds it and closes it, as the SDK's task groups require."""

    def __init__(self, config: ServerConfig) -> None:
        self.config, self.in_doubt = config, False
        self._opened = asyncio.Event()
        self._client: Client | None = None
        self._error: BaseException = ConnectionError("the connection was closed")
        self.task = asyncio.create_task(self._hold())

    async def _hold(self) -> None:
        try:
            async with asyncio.timeout(CONNECT_SECONDS) as deadline, AsyncExitStack() as stack:
                transport = await self._transport(stack)
                client = Client(transport, cache=None, validate_tool_results=False, middleware=[_spare_the_listing])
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
        http = await stack.enter_async_context(guarded_http.client(headers=config.headers))
        return streamable_http_client(config.url, http_client=http, max_sse_event_size=guarded_http.MAX_BYTES)

    async def client(self) -> Client:
        await self._opened.wait()
        if self._client is None:
            raise ServerUnreachable(self._error)
        return self._client

    async def answers(self) -> bool:
        if not self._opened.is_set():
            return True
        try:
            await asyncio.wait_for(_page(await self.client(), None), PROBE_SECONDS)
        except Exception:
            return False
        self.in_doubt = False
        return True


async def _connection(name: str, config: ServerConfig, *, make_sure: bool) -> _Connection:
    connections = _clients.get().connections
    kept = connections.get(name)
    if kept and kept.config == config and not kept.task.done():
        if not (make_sure or kept.in_doubt) or await kept.answers():
            return kept
        if connections.get(name) is not kept:  # Another caller has opened it again meanwhile.
            return await _connection(name, config, make_sure=False)
    if kept:
        kept.task.cancel()
    connections[name] = _Connection(config)
    return connections[name]


def call_tool(
    name: str, config: ServerConfig, tool: str, arguments: dict[str, Any], seconds: float, *, writes: bool
) -> types.CallToolResult:
    """Raises Unreachable, Rejected or Interrupted. A write isn't sent down a connection that has died unnoticed."""

    async def call() -> types.CallToolResult:
        connection = client = None
        try:
            async with asyncio.timeout(seconds):
                connection = await _connection(name, config, make_sure=writes)
                client = await connection.client()
                return await client.call_tool(tool, arguments)
        except ServerUnreachable:
            raise
        except Exception as error:
            if isinstance(error, MCPError) and error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
                raise ToolCallRejected(error.message) from None
            if connection is None or client is None:
                raise ServerUnreachable(error) from None
            connection.in_doubt = True
            raise guarded_http.RequestInterrupted(str(error) or type(error).__name__) from None

    return _wait_for(call())


def list_tools(name: str, config: ServerConfig) -> list[dict[str, Any]]:
    """Raises Unreachable."""

    async def gather() -> list[dict[str, Any]]:
        tools: dict[str, dict[str, Any]] = {}
        cursors: list[str | None] = [None]
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                client = await (await _connection(name, config, make_sure=True)).client()
                while len(tools) <= MAX_TOOLS and len(cursors) <= MAX_PAGES:
                    page, following = await _page(client, cursors[-1])
                    tools |= {str(tool.get("name")): tool for tool in page}
                    if following in cursors:  # The end, or a server that repeats its cursor.
                        return list(tools.values())
                    cursors.append(following)
        except ServerUnreachable:
            raise
        except Exception as error:
            raise ServerUnreachable(error) from None
        raise ServerUnreachable(ValueError(_("it lists more than %(limit)d tools") % {"limit": MAX_TOOLS}))

    return _wait_for(gather())


def close_all() -> None:
    _clients.reset()
