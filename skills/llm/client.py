"""Asks the configured model, and tries again when that may help."""

import logging
import time
from contextlib import nullcontext

from django.conf import settings

from skills.jobs.leases import Lease
from skills.llm import chat_api, responses_api, transport
from skills.llm.messages import Fault, ModelError, ModelReply, ModelRequest
from skills.llm.reply_text import Listener, ReplyTextBuffer

logger = logging.getLogger(__name__)

BACK_OFF_SECONDS = (0.3, 1.0)
LONGEST_PAUSE = 10


def is_configured() -> bool:
    return bool(settings.ENV.SKILLDESK_MODEL)


def complete(request: ModelRequest, listener: Listener | None = None, lease: Lease | None = None) -> ModelReply:
    """Raises ModelError. Losing the lease cuts the stream."""
    listener = listener or Listener()
    for pause in BACK_OFF_SECONDS:
        try:
            return _attempt(request, listener, lease)
        except ModelError as error:
            if error.fault not in (Fault.BUSY, Fault.DOWN) or error.retry_after > LONGEST_PAUSE:
                raise
            logger.info("Asking the model again: %s", error)
            listener.restart()
            (lease or time).sleep(max(pause, error.retry_after))
    return _attempt(request, listener, lease)


def _attempt(request: ModelRequest, listener: Listener, lease: Lease | None) -> ModelReply:
    env = settings.ENV
    api = responses_api if env.SKILLDESK_MODEL_API == "responses" else chat_api
    merged = {"model": env.SKILLDESK_MODEL, **api.body(request), **env.SKILLDESK_MODEL_OPTIONS, "stream": True}
    body = {name: value for name, value in merged.items() if value is not None}  # An option of null takes a field out.
    with transport.stream(
        api.PATH, body, listener.lull, lease.interruptible if lease else lambda cut: nullcontext()
    ) as events:
        try:
            reply: ModelReply = api.read(events, ReplyTextBuffer(listener.write))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(Fault.REJECTED, f"its answer has an unexpected shape: {error!r}") from None
    return reply
