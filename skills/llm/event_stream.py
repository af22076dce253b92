"""Streams server-sent events from the endpoint, on a connection that another thread can abort."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import chain
from typing import Any

from django.conf import settings

from skills.lib.process import PerProcess
from skills.lib.storable import dumps
from skills.llm.messages import Fault, ModelError

MAX_STREAM_BYTES = 64 * 1024 * 1024
CONNECT_SECONDS = 5

StreamEvent = dict[str, Any]
Interruptible = Callable[[Callable[[], None]], AbstractContextManager[None]]

_OVERFLOW = re.compile(
    r"context[ _](length|window|size)|maximum context|too (long|many tokens)|input length"
    r"|token limit|input token count",
    re.IGNORECASE,
)


class _Connection:
    """An SDK client that serves one request at a time."""

    def __init__(self, base_url: str, key: str) -> None:
        import httpx2
        import openai

        from skills.llm.connection import InterruptibleTransport

        self.transport = InterruptibleTransport(base_url)
        http = httpx2.Client(transport=self.transport, trust_env=False)
        self.client = openai.OpenAI(base_url=base_url, api_key=key or "none", max_retries=0, http_client=http)


def _close_connections(idle: dict[tuple[str, str], list[_Connection]]) -> None:
    for connection in chain(*idle.values()):
        connection.client.close()


_idle = PerProcess(dict[tuple[str, str], list[_Connection]], _close_connections)


@contextmanager
def _borrow_connection() -> Iterator[_Connection]:
    endpoint = (settings.ENV.OPENAI_BASE_URL, settings.ENV.OPENAI_API_KEY)
    idle = _idle.get().setdefault(endpoint, [])
    try:
        connection = idle.pop()
    except IndexError:
        connection = _Connection(*endpoint)
    try:
        yield connection
    finally:
        connection.transport.on_idle = bool
        if connection.transport.is_aborted:
            connection.client.close()
        else:
            idle.append(connection)


def warm_up() -> None:
    """Import the SDK now, so that the first user doesn't wait for it."""
    with _borrow_connection():
        pass


@contextmanager
def stream(
    path: str, body: dict[str, Any], on_idle: Callable[[], bool], interruptible: Interruptible
) -> Iterator[Iterator[StreamEvent]]:
    import httpx2
    import openai

    seconds = settings.ENV.SKILLDESK_MODEL_TIMEOUT
    content = dumps(body).encode(errors="replace")
    options: Any = {"timeout": httpx2.Timeout(seconds + 1, connect=CONNECT_SECONDS), "security": {"bearer_auth": True}}
    with _borrow_connection() as connection, interruptible(connection.transport.abort):
        connection.transport.on_idle = on_idle
        # A slow stream never reaches a read timeout, so the whole request has a deadline.
        deadline = threading.Timer(seconds, connection.transport.abort)
        deadline.daemon = True
        deadline.start()
        try:
            # The SDK's typed methods would walk through the body, and build an object for each token.
            response: Any = connection.client.post(
                path, content=content, cast_to=httpx2.Response, options=options, stream=True
            )
            with closing(response):
                yield _parse_events(response.iter_bytes())
        except openai.APIStatusError as error:
            raise error_for_response(
                error.status_code, error.response.text, error.response.headers.get("retry-after", "")
            ) from None
        except (openai.APIConnectionError, httpx2.HTTPError, ModelError) as error:
            if connection.transport.is_aborted:
                raise ModelError(Fault.SLOW) from None
            raise (
                error if isinstance(error, ModelError) else ModelError(Fault.DOWN, repr(error.__cause__ or error))
            ) from None
        finally:
            deadline.cancel()


def _parse_events(chunks: Iterator[bytes]) -> Iterator[StreamEvent]:
    """The stream's JSON events. Lines are split as bytes, since text would also split at U+2028 inside a string."""
    rest, size = b"", 0
    for chunk in chain(chunks, [b"\n"]):
        *lines, rest = (rest + chunk).split(b"\n")
        if (size := size + len(chunk)) > MAX_STREAM_BYTES:
            raise ModelError(Fault.REJECTED, "the stream never ended")
        for line in lines:
            if line.startswith(b"data:") and (data := line[5:].strip()) not in (b"", b"[DONE]"):
                try:
                    event = json.loads(data)
                except ValueError:
                    raise ModelError(Fault.DOWN, f"not JSON: {data[:100]!r}") from None
                if isinstance(event, dict):
                    if event.get("error"):
                        raise error_for_response(500, json.dumps(event["error"]))
                    yield event


def error_for_response(status: int, body: str, retry_after: str = "") -> ModelError:
    key = settings.ENV.OPENAI_API_KEY
    detail = f"HTTP {status}: {body.replace(key, '[key]') if len(key) > 3 else body}"
    if status == 402 or "insufficient_quota" in body:
        return ModelError(Fault.QUOTA, detail)
    if re.search("data_?inspection_?failed|content_filter|content exists risk", body, re.IGNORECASE):
        return ModelError(Fault.REFUSED, detail)
    if status in (401, 403):
        return ModelError(Fault.KEY, detail)
    if status == 429:
        return ModelError(Fault.BUSY, detail, float(retry_after) if re.fullmatch(r"\d+(\.\d+)?", retry_after) else 0)
    if status == 413 or _OVERFLOW.search(body):
        return ModelError(Fault.OVERFLOW, detail)
    return ModelError(Fault.DOWN if status >= 500 or status == 408 else Fault.REJECTED, detail)
