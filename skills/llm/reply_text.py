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
    """With no tools on offer, some models write their calls out as text."""
    return bool(_CALL_MARKUP.search(text))


class Listener:
    """Follows a reply as it streams. This one ignores it."""

    def write(self, text: str) -> None:
        pass

    def restart(self) -> None:
        """The text so far is void."""

    def lull(self) -> bool:
        """All that has arrived is read. True asks to be told again if that still holds, and False waits for more."""
        return False


class ReplyTextBuffer:
    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.reply = ModelReply()
        self._on_text = on_text
        self._held = ""
        self._thinking = False

    @property
    def full(self) -> bool:
        return len(self.reply.text) >= MAX_CHARACTERS

    def reason(self, text: str) -> None:
        self.reply.reasoning += storable_text(text)

    def write(self, text: str) -> None:
        """A tag counts only before the reply has begun: later, it is something that the reply is talking about."""
        held = self._held + text
        if "\ud800" <= held[-1:] <= "\udbff":  # Half of a character, whose other half is in the next chunk.
            self._held = held
            return
        self._held, held = "", held.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if not self.reply.text and not self._thinking:
            held = held.lstrip()
            if held.startswith(OPEN):
                self._thinking, held = True, held.removeprefix(OPEN)
            elif OPEN.startswith(held):
                self._held = held
                return
        if not self._thinking:
            self._show(held)
        elif CLOSE in held:
            thought, _tag, after = held.partition(CLOSE)
            self.reason(thought)
            self._thinking = False
            self.write(after)
        else:
            self.reason(held[: -len(CLOSE)])
            self._held = held[-len(CLOSE) :]

    def close(self) -> ModelReply:
        (self.reason if self._thinking else self._show)(self._held)
        if self.full:
            self.reply.ending = "length"
        return self.reply

    def _show(self, text: str) -> None:
        if text := storable_text(text[: MAX_CHARACTERS - len(self.reply.text)]):
            self.reply.text += text
            self._on_text(text)
