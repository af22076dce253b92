"""Runs handlers under a deadline, and calls side by side.

A thread can't be killed. So a handler gets a thread of its own, which is abandoned if it hangs, and each skill has its
own caps: one that hangs becomes unavailable, and the others don't notice.
"""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, TypeVar

from django.db import connections
from django.utils import translation

from skills.jobs.leases import Lease, release_connection
from skills.lib.process import PerProcess

T = TypeVar("T")
R = TypeVar("R")

MAX_RUNNING = 64
MAX_ABANDONED = 8
MAX_SIDE_BY_SIDE = 10


class Overloaded(Exception):
    """The handler was not started."""


class HandlerTimeout(Exception):
    """The handler was started, and may still be running."""


@dataclass
class _Slots:
    free: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(MAX_RUNNING))
    overdue: set[Future[Any]] = field(default_factory=set)


_slots = PerProcess(lambda: defaultdict[str, _Slots](_Slots))


def run_handler(skill: str, handler: Callable[[], R], seconds: float, lease: Lease) -> R:
    slots, deadline = _slots.get()[skill], time.monotonic() + seconds
    release_connection()
    if len(slots.overdue) >= MAX_ABANDONED or not slots.free.acquire(timeout=seconds):
        raise Overloaded
    future: Future[R] = Future()
    ended, carried = threading.Event(), _carried(handler)
    future.add_done_callback(lambda _future: slots.free.release())
    future.add_done_callback(lambda _future: ended.set())

    def work() -> None:
        try:
            future.set_result(carried())
        except BaseException as error:
            future.set_exception(error)

    if lease.lost.is_set():
        future.cancel()
    else:
        threading.Thread(target=work, name=f"skill-{skill}", daemon=True).start()
    with lease.waiting(ended.set):
        ended.wait(deadline - time.monotonic())
    if not future.done():
        slots.overdue.add(future)
        future.add_done_callback(slots.overdue.discard)
        raise HandlerTimeout
    return future.result()


class Group:
    """Calls that run side by side. Each group has its own threads, so a flow never waits on a pool that it is in."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(MAX_SIDE_BY_SIDE)
        self._running: set[Future[Any]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def start(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._running.add(self._pool.submit(_carried(partial(function, *arguments))))

    def wait_for_one(self) -> bool:
        """False once nothing is running. Raises whatever a finished one raised."""
        release_connection()
        done, self._running = wait(self._running, return_when=FIRST_COMPLETED)
        for future in done:
            future.result()
        return bool(done)


def run_concurrently(function: Callable[[T], object], items: Sequence[T]) -> None:
    if len(items) == 1:
        function(items[0])
        return
    with Group() as group:
        for item in items:
            group.start(function, item)
        while group.wait_for_one():
            pass


def off_the_event_loop(function: Callable[[], R]) -> R:
    """Django refuses queries on a thread that runs an event loop, as an `async` handler's does."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return function()
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_carried(function)).result()


def _carried(function: Callable[[], R]) -> Callable[[], R]:
    """For another thread: with this one's trace id and language, and closing its connection at the end."""
    return partial(copy_context().run, _closing, function, translation.get_language())


def _closing(function: Callable[[], R], language: str | None) -> R:
    try:
        with translation.override(language):
            return function()
    finally:
        connections.close_all()
