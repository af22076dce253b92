"""The socket that carries a conversation's events: in order, once each, whatever the channel layer drops."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import parse_qs
from uuid import UUID

from channels.consumer import get_handler_name
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.db import DatabaseError, InterfaceError
from django.http import Http404

from accounts.authentication import BEARER_SUBPROTOCOL, SocketCredentials
from chat import access
from chat.models import Turn
from chat.streaming import broadcast, events, heartbeat, live_text
from skills.lib.storable import dumps

T = TypeVar("T")

PAGE_SIZE = 200
FORBIDDEN_CLOSE_CODE = 4403


async def _in_database_thread(function: Callable[..., T], *arguments: Any) -> T:
    return await database_sync_to_async(function)(*arguments)


class UnknownRouteConsumer(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()


class ConversationConsumer(AsyncWebsocketConsumer):
    conversation_id: UUID
    is_owner = False
    seq = 0

    async def __call__(self, *arguments: Any) -> None:
        try:
            await super().__call__(*arguments)
        finally:
            heartbeat.leave(self)  # Also after a crash, which Channels doesn't report as a disconnect.

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels would hop to a thread for every frame, to close connections that `_query` closes anyway.
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        self.conversation_id = self.scope["url_route"]["kwargs"]["conversation"]
        self.credentials = SocketCredentials.of(self.scope["headers"])
        after = parse_qs(self.scope["query_string"].decode("latin-1")).get("after", ["0"])[0]
        if not (after.isascii() and after.isdigit() and len(after) < 10) or not await _in_database_thread(
            self._allowed
        ):
            await self.close(FORBIDDEN_CLOSE_CODE)
            return
        self.seq = int(after)
        self.shown: tuple[str, int] = ("", 0)  # The attempt whose text this client has, and how much of it.
        self.complete: dict[str, float] = {}  # For recent turns, the last part that is stored.
        self.open, self.sending = True, asyncio.Lock()
        broadcast.listen_here()
        await self.accept(BEARER_SUBPROTOCOL if BEARER_SUBPROTOCOL in self.scope["subprotocols"] else None)
        await self.channel_layer.group_add(broadcast.group_name(self.conversation_id), self.channel_name)
        await self._catch_up()
        await self._show_text_so_far()
        heartbeat.join(self)

    def _allowed(self) -> bool:
        user = self.credentials.user()
        try:
            self.is_owner = bool(user and access.readable_conversation(user, self.conversation_id).user_id == user.pk)
        except Http404:
            return False
        return user is not None

    async def disconnect(self, code: int) -> None:
        self.open = False
        await self.channel_layer.group_discard(broadcast.group_name(self.conversation_id), self.channel_name)

    async def beat(self, latest: int | None) -> None:
        async with self.sending:
            if latest is None:
                await self._refuse()
            elif latest > self.seq:
                with suppress(DatabaseError, InterfaceError):  # The next beat catches up.
                    await self._catch_up()
            if self.open:
                await self.send(dumps({"type": "heartbeat", "latest": self.seq}))

    async def _refuse(self) -> None:
        self.open = False
        await self.close(FORBIDDEN_CLOSE_CODE)

    async def stored(self, message: dict[str, Any]) -> None:
        async with self.sending:
            if message["event"]["seq"] == self.seq + 1:
                await self._send_event(message["event"])
            elif message["event"]["seq"] > self.seq:
                await self._catch_up()

    async def _catch_up(self) -> None:
        while self.open:
            page = await _in_database_thread(events.after, self.conversation_id, self.seq, PAGE_SIZE)
            for event in page:
                await self._send_event(event)
            if len(page) < PAGE_SIZE:
                return

    async def _send_event(self, event: dict[str, Any]) -> None:
        if not self.open:
            return
        self.seq = event["seq"]
        await self.send(dumps(event))
        if event["type"] == "turn.finished" or "part" in event:
            self.shown = ("", 0)
            self.complete = dict([*self.complete.items()][-3:]) | {event["turn"]: event.get("part", float("inf"))}
        if event["type"] == "handoff.ended" and not self.is_owner and not await _in_database_thread(self._allowed):
            await self._refuse()

    async def written(self, message: dict[str, Any]) -> None:
        frame: live_text.Frame | None = message["frame"]
        async with self.sending:
            if frame and frame["offset"] > self._length_shown(frame):
                frame = await _in_database_thread(live_text.text_so_far, frame["turn"], frame["part"])
            await self._send_frame(frame)

    async def _show_text_so_far(self) -> None:
        def read() -> live_text.Frame | None:
            turn = Turn.objects.filter(scope=self.conversation_id, state=Turn.State.RUNNING).first()
            return live_text.text_so_far(turn.id, len(turn.rounds)) if turn else None

        await self._send_frame(await _in_database_thread(read))

    def _length_shown(self, frame: live_text.Frame) -> int:
        return self.shown[1] if self.shown[0] == frame["attempt"] else 0

    async def _send_frame(self, frame: live_text.Frame | None) -> None:
        if not self.open or frame is None or frame["part"] <= self.complete.get(frame["turn"], -1):
            return
        have, end = self._length_shown(frame), frame["offset"] + len(frame["text"])
        if end > have or self.shown[0] != frame["attempt"]:
            self.shown = (frame["attempt"], end)
            text = frame["text"][have - frame["offset"] :]
            await self.send(dumps({"type": "text.delta", "turn": frame["turn"], "offset": have, "text": text}))
