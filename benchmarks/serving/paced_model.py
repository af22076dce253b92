"""A model that answers any message with one tool call, and its result with 200 tokens, 20 ms apart."""

import asyncio
import json
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.routing import Route

from tests.support.waiting import free_port, is_listening, until

QUESTION = "Is JACKET-001 in stock?"
TOKENS = [f"w{number:03} " for number in range(200)]
ANSWER = "".join(TOKENS).strip()
TOKEN_SECONDS = 0.02


def _chunk(finish: str | None = None, **delta: Any) -> str:
    about = {"id": "paced", "object": "chat.completion.chunk", "created": 0, "model": "paced"}
    return f"data: {json.dumps(about | {'choices': [{'index': 0, 'delta': delta, 'finish_reason': finish}]})}\n\n"


async def _stream(has_result: bool) -> AsyncIterator[str]:
    if has_result:
        for token in TOKENS:
            yield _chunk(content=token)
            await asyncio.sleep(TOKEN_SECONDS)
    else:
        function = {"name": "query_inventory", "arguments": '{"sku_id": "JACKET-001"}'}
        yield _chunk(tool_calls=[{"index": 0, "id": "call_0", "type": "function", "function": function}])
    yield _chunk("stop" if has_result else "tool_calls") + "data: [DONE]\n\n"


async def _complete(request: Request) -> StreamingResponse:
    last = (await request.json())["messages"][-1]
    return StreamingResponse(_stream(last["role"] == "tool"), media_type="text/event-stream")


@contextmanager
def running() -> Iterator[dict[str, str]]:
    """Run the model in a process of its own, and yield the settings that connect a server to it."""
    port = free_port()
    with subprocess.Popen([sys.executable, "-m", __name__, str(port)]) as process:
        try:
            until(lambda: is_listening(port))
            yield {
                "OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1",
                "OPENAI_API_KEY": "none",
                "SKILLDESK_MODEL": "paced",
            }
        finally:
            process.kill()


if __name__ == "__main__":
    app = Starlette(routes=[Route("/v1/chat/completions", _complete, methods=["POST"])])
    uvicorn.run(app, port=int(sys.argv[1]), log_level="error", timeout_keep_alive=600)
