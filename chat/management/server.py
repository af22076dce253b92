"""Daphne, on a socket that is already open, with back-pressure, and finishing its work before it stops."""

import asyncio
import logging
import socket
from collections.abc import Callable
from typing import Any, cast

from daphne import server
from twisted.internet import reactor, task, threads

logger = logging.getLogger(__name__)

STALLED_SECONDS = 10
MAX_INCOMING_BYTES = 4096
LAST_EVENTS_SECONDS = 0.25


class _BackPressure:
    """A Twisted producer, which its transport pauses while more than 64 KB are waiting to be sent."""

    def __init__(self, transport: Any) -> None:
        self._transport, self._open, self._gone = transport, asyncio.Event(), False
        self._open.set()
        transport.unregisterProducer()
        transport.registerProducer(self, streaming=True)

    def pauseProducing(self) -> None:
        self._open.clear()

    def resumeProducing(self) -> None:
        self._open.set()

    def stopProducing(self) -> None:
        self._gone = True
        self._open.set()

    async def opened(self) -> bool:
        if not self._open.is_set():
            try:
                await asyncio.wait_for(self._open.wait(), STALLED_SECONDS)
            except TimeoutError:
                logger.warning("A socket is dropped, because its client stopped reading.")
                self.stopProducing()
                self._transport.abortConnection()
        return not self._gone


class Server(server.Server):  # type: ignore[misc]
    def __init__(self, application: Any, listener: socket.socket, drain: Callable[[], None]) -> None:
        sizes = dict.fromkeys(["websocket_max_message_size", "websocket_max_frame_size"], MAX_INCOMING_BYTES)
        super().__init__(application, endpoints=["adopted"], ready_callable=self._listen, websocket_timeout=-1, **sizes)
        self.endpoints: list[str] = []
        self._listener, self._drain = listener, drain

    def _listen(self) -> None:
        events: Any = reactor
        self._listener.setblocking(False)
        self._port = events.adoptStreamPort(self._listener.fileno(), self._listener.family, self.http_factory)
        self._listener.close()

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        """Daphne buffers without limit. Here a socket waits for its client to read, and drops one that doesn't."""
        connection = self.connections.get(protocol)
        if message["type"] == "websocket.send" and connection and not connection.get("disconnected"):
            valve = connection["valve"] = connection.get("valve") or _BackPressure(protocol.transport)
            if not await valve.opened():
                return
            protocol.maxMessagePayloadSize = 0  # Autobahn would hold what is sent to the limit on what is received.
        try:
            await super().handle_reply(protocol, message)
        finally:
            protocol.maxMessagePayloadSize = MAX_INCOMING_BYTES

    def kill_all_applications(self) -> Any:
        """Daphne's shutdown step. Sockets stay open while running turns finish, so their users see them end."""
        self._port.stopListening()
        end, clock = super().kill_all_applications, cast(Any, reactor)
        drained = threads.deferToThread(self._drain)
        return drained.addBoth(lambda _result: task.deferLater(clock, LAST_EVENTS_SECONDS, end))
