"""Puts the trace id of the current turn or call into every log line."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from uuid import UUID

_trace: ContextVar[str] = ContextVar("trace", default="-")


@contextmanager
def traced(trace: UUID) -> Iterator[None]:
    token = _trace.set(str(trace))
    try:
        yield
    finally:
        _trace.reset(token)


def short_reference(trace: UUID) -> str:
    """Return the start of a trace id, which is short enough for a user to quote and long enough to search by."""
    return str(trace)[:8]


class TraceFilter(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        record.trace = _trace.get()
        return True
