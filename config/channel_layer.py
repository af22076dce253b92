"""The channel layer of an embedded installation.

It replaces Channels' in-memory layer, which copies each message and goes through every socket to send it.
"""

import asyncio
from contextlib import suppress
from typing import Any

from channels.layers import InMemoryChannelLayer


class LocalLayer(InMemoryChannelLayer):
    def deliver(self, group: str, message: dict[str, Any]) -> None:
        for channel in self.groups.get(group, ()):
            with suppress(asyncio.QueueFull):
                self._inbox(channel).put_nowait(message)

    def _inbox(self, channel: str) -> asyncio.Queue[Any]:
        if channel not in self.channels:
            self.channels[channel] = asyncio.Queue(self.capacity)
        return self.channels[channel]

    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        self.deliver(group, message)

    async def receive(self, channel: str) -> Any:
        return await self._inbox(channel).get()

    async def group_discard(self, group: str, channel: str) -> None:
        await super().group_discard(group, channel)
        self.channels.pop(channel, None)
