"""One beat for all of a process's sockets. It notices revoked tokens, ended sessions and lost rings."""

import asyncio
import logging
from functools import cache
from typing import Protocol
from uuid import UUID

from channels.db import database_sync_to_async
from django.db.models import OuterRef, Subquery

from accounts.authentication import SocketCredentials
from chat import access
from chat.models import Conversation, Event

logger = logging.getLogger(__name__)

SECONDS = 10.0


class Socket(Protocol):
    conversation_id: UUID
    credentials: SocketCredentials

    async def beat(self, latest: int | None) -> None:
        """`latest` is the conversation's newest `seq`, or None if this socket may no longer read it."""


_sockets: set[Socket] = set()
_beats: set[asyncio.Task[None]] = set()
_beating: asyncio.Task[None] | None = None


def join(socket: Socket) -> None:
    global _beating
    _sockets.add(socket)
    _beating = _beating or asyncio.create_task(_keep_beating())


def leave(socket: Socket) -> None:
    _sockets.discard(socket)


async def _keep_beating() -> None:
    while True:
        await asyncio.sleep(SECONDS)
        try:
            seen = await database_sync_to_async(look, thread_sensitive=False)(list(_sockets))
        except Exception as error:
            logger.warning("A heartbeat is missed: %s", error)
            continue
        for socket in seen.keys() & _sockets:
            _beats.add(beat := asyncio.create_task(socket.beat(seen[socket])))  # A slow client holds up no other.
            beat.add_done_callback(_beats.discard)


def look(sockets: list[Socket]) -> dict[Socket, int | None]:
    """One read for the conversations, and one check for each token or session."""
    newest = Event.objects.filter(conversation=OuterRef("pk")).order_by("-seq").values("seq")[:1]
    conversations = (
        Conversation.objects.only("user", "handed_off_at")
        .annotate(latest=Subquery(newest))
        .in_bulk({socket.conversation_id for socket in sockets})
    )
    user_of = cache(SocketCredentials.user)

    def latest(socket: Socket) -> int | None:
        user, conversation = user_of(socket.credentials), conversations.get(socket.conversation_id)
        return (conversation.latest or 0) if user and conversation and access.may_read(user, conversation) else None

    return {socket: latest(socket) for socket in sockets}
