"""Asks the configured model, and tries again when that may help."""

import logging
import time
from contextlib import nullcontext

from django.conf import settings

from skills.jobs.leases import Lease
from skills.llm import chat_api, event_stream, responses_api
from skills.llm.messages import Fault, ModelError, ModelReply, ModelRequest
from skills.llm.reply_text import ReplyListener, ReplyTextBuffer

logger = logging.getLogger(__name__)

BACK_OFF_SECONDS = (0.3, 1.0)
MAX_RETRY_AFTER_SECONDS = 10


def is_configured() -> bool:
    return bool(settings.ENV.SKILLDESK_MODEL)


def complete(request: ModelRequest, listener: ReplyListener | None = None, lease: Lease | None = None) -> ModelReply:
    """Return the model's reply, or raise ModelError. Losing the lease aborts the request."""
    listener = listener or ReplyListener()
    for pause in BACK_OFF_SECONDS:
        try:
            return _request_once(request, listener, lease)
        except ModelError as error:
            if error.fault not in (Fault.BUSY, Fault.DOWN) or error.retry_after > MAX_RETRY_AFTER_SECONDS:
                raise
            logger.info("Asking the model again: %s", error)
            listener.restart()
            (lease or time).sleep(max(pause, error.retry_after))
    return _request_once(request, listener, lease)


def _request_once(request: ModelRequest, listener: ReplyListener, lease: Lease | None) -> ModelReply:
    env = settings.ENV
    api = responses_api if env.SKILLDESK_MODEL_API == "responses" else chat_api
    merged = {"model": env.SKILLDESK_MODEL, **api.request_body(request), **env.SKILLDESK_MODEL_OPTIONS, "stream": True}
    body = {name: value for name, value in merged.items() if value is not None}  # An option of null takes a field out.
    with event_stream.stream(
        api.PATH, body, listener.on_idle, lease.interruptible if lease else lambda abort: nullcontext()
    ) as events:
        try:
            reply: ModelReply = api.read_reply(events, ReplyTextBuffer(listener.write))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(Fault.REJECTED, f"its answer has an unexpected shape: {error!r}") from None
    return reply
