"""Tells a conversation's sockets that there is news. A ring may be lost: sockets catch up from the database."""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any
from uuid import UUID
from weakref import WeakKeyDictionary

from channels.layers import get_channel_layer
from django.conf import settings

logger = logging.getLogger(__name__)

_server_loop: asyncio.AbstractEventLoop | None = None
_in_order: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


def group(conversation_id: UUID) -> str:
    return f"conversation.{conversation_id}"


def listen_here() -> None:
    """The in-memory layer delivers promptly only on the loop that its listeners run on."""
    global _server_loop
    _server_loop = asyncio.get_running_loop()


@cache
def _own_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="doorbell", daemon=True).start()
    return loop


def _loop() -> asyncio.AbstractEventLoop:
    return _server_loop if _server_loop and _server_loop.is_running() and not settings.SCALED_OUT else _own_loop()


def ring(conversation_id: UUID, message: dict[str, Any]) -> None:
    """From any thread. It doesn't wait, and never fails."""
    with suppress(RuntimeError):  # The server's loop has just closed.
        asyncio.run_coroutine_threadsafe(_send(group(conversation_id), message), _loop())


def later(seconds: float, function: Callable[[], None]) -> None:
    loop = _loop()
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(loop.call_later, seconds, function)


async def _send(name: str, message: dict[str, Any]) -> None:
    layer = get_channel_layer()
    assert layer is not None
    try:
        async with _in_order.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            await layer.group_send(name, message)
    except Exception as error:
        logger.info("Couldn't ring %s: %s", name, error)
