"""Users with an open socket, who send a message and check the reply that streams back."""

import asyncio
import json
import time
from dataclasses import dataclass, field
from typing import Any, Protocol, Self
from uuid import uuid4

import httpx2
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.serving.paced_model import ANSWER, QUESTION

_SOCKET: dict[str, Any] = {"proxy": None, "compression": None, "open_timeout": 120, "ping_interval": None}


@dataclass
class Turn:
    began: float = field(default_factory=time.perf_counter)
    first_token: float = 0.0
    seconds: float = 0.0
    payload: int = 0
    frames: int = 0
    text: str = ""

    def receive(self, frame: str | bytes) -> str:
        data = frame.encode() if isinstance(frame, str) else frame
        self.payload += len(data)
        self.seconds = time.perf_counter() - self.began
        return data.decode()

    def write(self, text: str) -> None:
        self.first_token = self.first_token or self.seconds
        self.text += text
        self.frames += 1


class User(Protocol):
    socket: ClientConnection

    async def turn(self) -> Turn: ...


@dataclass
class SkilldeskUser:
    http: httpx2.AsyncClient
    headers: dict[str, str]
    messages_url: str
    socket: ClientConnection
    seq: int = 0

    @classmethod
    async def join(cls, http: httpx2.AsyncClient, headers: dict[str, str], url: str, socket_url: str = "") -> Self:
        made = await http.post(f"{url}/api/v1/conversations/", json={}, headers=headers)
        path = f"conversations/{made.raise_for_status().json()['id']}/"
        address = f"{(socket_url or url).replace('http', 'ws')}/ws/{path}"
        socket = await connect(address, additional_headers=headers, max_queue=None, **_SOCKET)
        return cls(http, headers, f"{url}/api/v1/{path}messages/", socket)

    async def turn(self) -> Turn:
        """Fails if an event or a piece of text is lost, doubled or out of order."""
        turn = Turn()
        body = {"text": QUESTION, "client_id": uuid4().hex}
        sent, events = await asyncio.gather(
            self.http.post(self.messages_url, json=body, headers=self.headers), self._listen(turn)
        )
        sent.raise_for_status()
        (call,), (*_, reply, end) = [event for event in events if event["type"] == "call.finished"], events
        assert (call["result"]["status"], reply["text"].strip(), end["outcome"]) == ("success", ANSWER, "done"), events
        assert reply["text"].startswith(turn.text.strip()), turn.text
        return turn

    async def _listen(self, turn: Turn) -> list[dict[str, Any]]:
        events: list[dict[str, Any]] = []
        while not events or events[-1]["type"] != "turn.finished":
            frame = json.loads(turn.receive(await asyncio.wait_for(self.socket.recv(), 60)))
            if frame["type"] == "text.delta":
                assert frame["offset"] == len(turn.text), frame
                turn.write(frame["text"])
            elif "seq" in frame:
                self.seq += 1
                assert frame["seq"] == self.seq, frame
                events.append(frame)
        return events


@dataclass
class ChainlitUser:
    """Speaks Socket.IO as Chainlit's page does: 40 connects, 42 is an event, and 2 is a ping that 3 answers."""

    socket: ClientConnection

    @classmethod
    async def join(cls, url: str) -> Self:
        socket = await connect(f"{url.replace('http', 'ws')}/ws/socket.io/?EIO=4&transport=websocket", **_SOCKET)
        await socket.recv()
        await socket.send("40" + json.dumps({"sessionId": str(uuid4()), "clientType": "webapp", "userEnv": "{}"}))
        await socket.recv()
        await socket.send('42["connection_successful"]')
        while "clear_call_fn" not in str(await socket.recv()):
            pass
        return cls(socket)

    async def turn(self) -> Turn:
        turn, event = Turn(), ""
        message = {"id": str(uuid4()), "name": "User", "type": "user_message", "output": QUESTION, "createdAt": ""}
        await self.socket.send("42" + json.dumps(["client_message", {"message": message}]))
        while event != "task_end" or not turn.text:
            frame = turn.receive(await asyncio.wait_for(self.socket.recv(), 60))
            if frame == "2":
                await self.socket.send("3")
                continue
            event, *data = json.loads(frame[2:])
            if event in ("stream_start", "stream_token"):
                turn.write(data[0]["output" if event == "stream_start" else "token"])
        assert turn.text.strip() == ANSWER, turn.text
        return turn


def http_client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(timeout=120, limits=httpx2.Limits(max_keepalive_connections=0), trust_env=False)
