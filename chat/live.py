"""The reply that is being written: sent in frames, kept in the cache for whoever joins, never stored by the token."""

import secrets
import threading
import time
from typing import TypedDict
from uuid import UUID

from django.core.cache import cache

from chat import doorbell
from chat.models import Turn

FRAME_SECONDS = 0.05


class Frame(TypedDict):
    turn: str
    part: int
    """Which of the turn's assistant messages this is."""
    attempt: str
    offset: int
    text: str


def so_far(turn_id: UUID | str, part: int) -> Frame | None:
    frame: Frame | None = cache.get(f"reply:{turn_id}:{part}")
    return frame


class LiveReply:
    def __init__(self, turn: Turn) -> None:
        self._conversation_id, self._turn, self._part = turn.scope_id, str(turn.id), len(turn.rounds)
        self._lock = threading.Lock()
        self._attempt = secrets.token_hex(4)
        self._sent, self._sent_at, self._due = 0, 0.0, False
        self.text = ""
        if turn.losses:
            self._send()  # A process that died may have shown some text.

    def write(self, text: str) -> None:
        with self._lock:
            self.text += text
            wait = self._sent_at + FRAME_SECONDS - time.monotonic()
            if self._due:
                return
            if wait <= 0:
                self._send()
            else:
                self._due = True
                doorbell.later(wait, self.flush)

    def restart(self) -> None:
        with self._lock:
            if self.text:
                self.text, self._sent, self._attempt = "", 0, secrets.token_hex(4)
                self._send()

    def flush(self) -> None:
        with self._lock:
            self._due = False
            if self._sent < len(self.text):
                self._send()

    def _send(self) -> None:
        whole = Frame(turn=self._turn, part=self._part, attempt=self._attempt, offset=0, text=self.text)
        cache.set(f"reply:{self._turn}:{self._part}", whole, 300)
        doorbell.ring(
            self._conversation_id,
            {"type": "written", "frame": whole | {"offset": self._sent, "text": self.text[self._sent :]}},
        )
        self._sent, self._sent_at = len(self.text), time.monotonic() if self.text else 0.0
