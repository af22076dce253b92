"""Publishes messages to a conversation's sockets. One may be lost, and sockets then catch up from the database."""

import asyncio
import logging
from collections import deque
from contextlib import suppress
from typing import Any
from uuid import UUID

from channels.layers import get_channel_layer
from django.conf import settings

from skills.lib.process import BackgroundLoop, PerProcess

logger = logging.getLogger(__name__)

BATCH_SECONDS = 0.012


class _LocalBroadcaster:
    """Delivers to this process's sockets, on the server's loop. Messages are batched, so it wakes once for many."""

    def __init__(self) -> None:
        self._batch: deque[tuple[str, dict[str, Any]]] = deque(maxlen=10_000)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._scheduled_on: asyncio.AbstractEventLoop | None = None

    def use_running_loop(self) -> None:
        self._loop = asyncio.get_running_loop()

    def publish(self, name: str, message: dict[str, Any], at_once: bool) -> None:
        if loop := self._loop:
            self._batch.append((name, message))
            if at_once or self._scheduled_on is not loop:
                self._scheduled_on = loop
                with suppress(RuntimeError):  # The server's loop has just closed.
                    loop.call_soon_threadsafe(loop.call_later, 0 if at_once else BATCH_SECONDS, self._deliver)

    def _deliver(self) -> None:
        self._scheduled_on = None
        layer: Any = get_channel_layer()
        while self._batch:
            layer.deliver(*self._batch.popleft())

    def close(self) -> None:
        self._loop = None


class _RedisBroadcaster:
    """Publishes to every process's sockets, in order, from a loop of its own."""

    def __init__(self) -> None:
        self._loop, self._in_order = BackgroundLoop("broadcast"), asyncio.Lock()

    def use_running_loop(self) -> None:
        """Do nothing, since Redis reaches a listener on any loop."""

    def publish(self, name: str, message: dict[str, Any], at_once: bool) -> None:
        self._loop.submit(self._send(name, message))

    async def _send(self, name: str, message: dict[str, Any]) -> None:
        layer: Any = get_channel_layer()
        try:
            async with self._in_order:
                await layer.group_send(name, message)
        except Exception as error:
            logger.info("Couldn't publish to %s: %s", name, error)

    def close(self) -> None:
        self._loop.stop()


broadcaster = PerProcess[_LocalBroadcaster | _RedisBroadcaster](
    _RedisBroadcaster if settings.SCALED_OUT else _LocalBroadcaster, lambda built: built.close()
)


def group_name(conversation_id: UUID) -> str:
    return f"conversation.{conversation_id}"


def use_running_loop() -> None:
    """Deliver on the caller's event loop, which the embedded layer needs to share with its listeners."""
    broadcaster.get().use_running_loop()


def publish(conversation_id: UUID, message: dict[str, Any], *, at_once: bool = False) -> None:
    """Publish a message to a conversation's sockets, from any thread. It doesn't wait, and never fails."""
    broadcaster.get().publish(group_name(conversation_id), message, at_once)
