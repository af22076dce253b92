"""The Chat Completions API, with the liberties that compatible servers take."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from skills.lib.storable import dumps, to_storable
from skills.llm.messages import Fault, ModelError, ModelReply, ModelRequest, TextMessage, ToolExchange, ToolUse
from skills.llm.reply_text import ReplyTextBuffer
from skills.llm.transport import StreamEvent

PATH = "/chat/completions"
ECHOED_ON_CALLS = ("extra_content", "thought_signature")


def body(request: ModelRequest) -> dict[str, Any]:
    messages = [{"role": "system", "content": request.instructions}]
    messages += [message for item in request.transcript for message in _messages(item)]
    tools = [{"type": "function", "function": vars(tool)} for tool in request.tools]
    return {"messages": messages, "tools": tools or None, "stream_options": {"include_usage": True}}


def _messages(item: TextMessage | ToolExchange) -> Iterator[dict[str, Any]]:
    if isinstance(item, TextMessage):
        yield {"role": item.role, "content": item.text}
        return
    calls = [
        {
            "id": use.id,
            "type": "function",
            "function": {"name": use.name, "arguments": dumps(use.arguments)},
            **use.echo,
        }
        for use, _result in item.uses
    ]
    yield {"role": "assistant", "content": item.text, "tool_calls": calls, **item.echo.get("chat", {})}
    for use, result in item.uses:
        yield {"role": "tool", "tool_call_id": use.id, "content": result}


def read(events: Iterable[StreamEvent], writer: ReplyTextBuffer) -> ModelReply:
    reply, calls, finish = writer.reply, _Calls(), None
    echo: dict[str, str] = {}
    for event in events:
        if usage := event.get("usage"):
            reply.input_tokens, reply.output_tokens = (
                int(usage.get(f"{side}_tokens") or 0) for side in ("prompt", "completion")
            )
            cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
            # DeepSeek and Moonshot have names of their own for it.
            reply.cached_tokens = int(cached or usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens") or 0)
        for choice in (event.get("choices") or [])[:1]:
            finish, delta = choice.get("finish_reason") or finish, choice.get("delta") or {}
            if thought := delta.get("reasoning_content") or delta.get("reasoning"):
                writer.reason(thought)
            if delta.get("reasoning_content"):
                echo["reasoning_content"] = echo.get("reasoning_content", "") + delta["reasoning_content"]
            if text := delta.get("content") or delta.get("refusal"):
                writer.write(text)
            for fragment in delta.get("tool_calls") or []:
                calls.add(fragment)
        if writer.full:
            return writer.close()
    if finish in (None, "error"):
        raise ModelError(Fault.DOWN, "the stream ended before the answer did")
    reply.uses, reply.echo = calls.finished(), {"chat": to_storable(echo)} if echo else {}
    if finish in ("length", "content_filter"):
        reply.ending = "length" if finish == "length" else "filtered"
    return writer.close()


@dataclass
class _Draft:
    index: Any
    id: str
    name: str = ""
    arguments: str = ""
    echo: dict[str, Any] = field(default_factory=dict)


class _Calls:
    """Puts fragments together. Neither `index` nor `id` can be relied on to say where one call ends."""

    def __init__(self) -> None:
        self._drafts: list[_Draft] = []

    def add(self, fragment: dict[str, Any]) -> None:
        function = fragment.get("function") or {}
        index, call_id, name = fragment.get("index"), fragment.get("id") or "", function.get("name") or ""
        arguments = function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        same_index = [draft for draft in self._drafts if index in (None, draft.index)]
        draft = next((draft for draft in reversed(same_index) if call_id and draft.id == call_id), None)
        draft = draft or (same_index[-1] if same_index else None)
        if draft is None or (name and draft.name and _is_another(draft, call_id, name, arguments)):
            draft = _Draft(index, call_id)
            self._drafts.append(draft)
        draft.name = draft.name or name
        draft.arguments += arguments
        draft.echo |= {key: fragment[key] for key in ECHOED_ON_CALLS if fragment.get(key)}

    def finished(self) -> list[ToolUse]:
        return [ToolUse.parse(draft.name, draft.arguments, draft.echo) for draft in self._drafts if draft.name]


def _is_another(draft: _Draft, call_id: str, name: str, arguments: str) -> bool:
    """A name usually opens a call, but some servers repeat it in every fragment."""
    if name != draft.name or (call_id and draft.id and call_id != draft.id):
        return True
    is_whole = bool(draft.arguments) and ToolUse.parse(name, draft.arguments, {}).unparsed is None
    return is_whole and bool(arguments or not call_id)
