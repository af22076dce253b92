"""Daphne, on a socket that is already open, and finishing its work before it stops."""

import socket
from collections.abc import Callable
from typing import Any

from daphne import server
from twisted.internet import reactor, threads


class Server(server.Server):  # type: ignore[misc]
    def __init__(self, application: Any, listener: socket.socket, drain: Callable[[], None]) -> None:
        super().__init__(application, endpoints=["adopted"], ready_callable=self._listen, websocket_timeout=-1)
        self.endpoints: list[str] = []
        self._listener, self._drain = listener, drain

    def _listen(self) -> None:
        events: Any = reactor
        self._listener.setblocking(False)
        self._port = events.adoptStreamPort(self._listener.fileno(), self._listener.family, self.http_factory)
        self._listener.close()

    def kill_all_applications(self) -> Any:
        """Daphne's shutdown step. Sockets stay open while running turns finish, so their users see them end."""
        self._port.stopListening()
        end = super().kill_all_applications
        return threads.deferToThread(self._drain).addBoth(lambda _result: end())
