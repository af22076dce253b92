"""Collects a reply's text as it streams, and keeps reasoning in `<think>` tags out of it."""

import re
from collections.abc import Callable

from skills.lib.storable import storable_text
from skills.llm.messages import ModelReply

MAX_CHARACTERS = 100_000
OPEN, CLOSE = "<think>", "</think>"

_CALL_MARKUP = re.compile(
    r"""<\|?(tool_calls?|function_calls?|function=|invoke\b|python_tag)|<｜|\[TOOL_CALLS]|\{\s*"name"\s*:\s*"[^"]*"\s*,\s*"(arguments|parameters)"\s*:"""
)


def has_call_markup(text: str) -> bool:
    """Whether a reply has a tool call written out as text, as some models do when no tools are offered."""
    return bool(_CALL_MARKUP.search(text))


class ReplyListener:
    """Follows a reply as it streams. This one ignores it."""

    def write(self, text: str) -> None:
        pass

    def restart(self) -> None:
        """Discard the text so far."""

    def on_idle(self) -> bool:
        """Called when there is nothing to read. Return True to be called again, or False to wait for more data."""
        return False


class ReplyTextBuffer:
    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.reply = ModelReply()
        self._on_text = on_text
        self._pending = ""
        self._thinking = False

    @property
    def is_full(self) -> bool:
        return len(self.reply.text) >= MAX_CHARACTERS

    def add_reasoning(self, text: str) -> None:
        self.reply.reasoning += storable_text(text)

    def write(self, text: str) -> None:
        """Add streamed text. A `<think>` tag counts only before the reply has begun: later, it is ordinary text."""
        held = self._pending + text
        if "\ud800" <= held[-1:] <= "\udbff":  # Half of a character, whose other half is in the next chunk.
            self._pending = held
            return
        self._pending, held = "", held.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if not self.reply.text and not self._thinking:
            held = held.lstrip()
            if held.startswith(OPEN):
                self._thinking, held = True, held.removeprefix(OPEN)
            elif OPEN.startswith(held):
                self._pending = held
                return
        if not self._thinking:
            self._add_to_reply(held)
        elif CLOSE in held:
            thought, _tag, after = held.partition(CLOSE)
            self.add_reasoning(thought)
            self._thinking = False
            self.write(after)
        else:
            self.add_reasoning(held[: -len(CLOSE)])
            self._pending = held[-len(CLOSE) :]

    def close(self) -> ModelReply:
        (self.add_reasoning if self._thinking else self._add_to_reply)(self._pending)
        if self.is_full:
            self.reply.ending = "length"
        return self.reply

    def _add_to_reply(self, text: str) -> None:
        if text := storable_text(text[: MAX_CHARACTERS - len(self.reply.text)]):
            self.reply.text += text
            self._on_text(text)
