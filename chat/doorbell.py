"""Tells a conversation's sockets that there is news. A ring may be lost: sockets catch up from the database."""

import asyncio
import logging
import threading
from collections import deque
from contextlib import suppress
from typing import Any
from uuid import UUID

from channels.layers import get_channel_layer
from django.conf import settings

logger = logging.getLogger(__name__)

GATHER_SECONDS = 0.012

_gathered: deque[tuple[str, dict[str, Any]]] = deque(maxlen=10_000)
_due: asyncio.AbstractEventLoop | None = None
"""The loop that is about to deliver them."""
_server_loop: asyncio.AbstractEventLoop | None = None
_own_loop: asyncio.AbstractEventLoop | None = None
_starting = threading.Lock()
_in_order = asyncio.Lock()


def group(conversation_id: UUID) -> str:
    return f"conversation.{conversation_id}"


def listen_here() -> None:
    """The embedded layer delivers on the loop that its listeners run on."""
    global _server_loop
    _server_loop = asyncio.get_running_loop()


def ring(conversation_id: UUID, message: dict[str, Any], *, at_once: bool = False) -> None:
    """From any thread. It doesn't wait, and never fails. Rings are gathered, so that the server wakes once for many."""
    global _due
    if settings.SCALED_OUT:
        asyncio.run_coroutine_threadsafe(_publish(group(conversation_id), message), _publishing_loop())
    elif loop := _server_loop:
        _gathered.append((group(conversation_id), message))
        if at_once or _due is not loop:
            _due = loop
            with suppress(RuntimeError):  # The server's loop has just closed.
                loop.call_soon_threadsafe(loop.call_later, 0 if at_once else GATHER_SECONDS, _deliver)


def _deliver() -> None:
    global _due
    _due = None
    layer: Any = get_channel_layer()
    while _gathered:
        layer.deliver(*_gathered.popleft())


def _publishing_loop() -> asyncio.AbstractEventLoop:
    global _own_loop
    with _starting:
        if _own_loop is None:
            _own_loop = asyncio.new_event_loop()
            threading.Thread(target=_own_loop.run_forever, name="doorbell", daemon=True).start()
    return _own_loop


async def _publish(name: str, message: dict[str, Any]) -> None:
    layer: Any = get_channel_layer()
    try:
        async with _in_order:
            await layer.group_send(name, message)
    except Exception as error:
        logger.info("Couldn't ring %s: %s", name, error)
