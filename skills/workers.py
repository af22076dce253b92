"""Where queued rows run: on this process's thread pools, or on Celery workers. The rest of the code can't tell."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from celery import Task
from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from skills import leases
from skills.models import Leased

logger = logging.getLogger(__name__)

THREADS = {"turns": 256, "jobs": 16}
SWEEP_SECONDS = 1.0
UNCLAIMED_SECONDS = 3.0
DRAIN_SECONDS = 20.0


@dataclass(frozen=True)
class Job:
    task: "Task[[str], None]"
    queue: str


jobs: dict[type[Leased], Job] = {}
chores: list[Callable[[], None]] = []
"""Run after every sweep, in any process, so each must be safe to run twice at once."""

_pools: dict[str, ThreadPoolExecutor] = {}
_submitted: set[UUID] = set()
_stopping = threading.Event()


def dispatch(row: Leased) -> None:
    """Ring for a worker once the transaction commits. If nobody hears, a sweep finds the row."""
    model, pk = type(row), row.pk
    transaction.on_commit(lambda: _send(model, pk))


def _send(model: type[Leased], pk: UUID) -> None:
    job = jobs[model]
    if settings.SCALED_OUT:
        try:
            job.task.apply_async((str(pk),), queue=job.queue, retry=False, expires=60)
        except Exception as error:
            logger.warning("Couldn't reach the queue, so a sweep will pick up %s: %s", pk, error)
    elif (pool := _pools.get(job.queue)) and pk not in _submitted:
        _submitted.add(pk)
        with suppress(RuntimeError):  # The pool has just been shut down.
            pool.submit(_run, job, pk)


def _run(job: Job, pk: UUID) -> None:
    _submitted.discard(pk)
    try:
        job.task.apply((str(pk),))
    finally:
        leases.give_back_connection()


def sweep() -> None:
    """Hand on the rows whose lease ran out and those that nobody claimed, then do the chores."""
    now = timezone.now()
    overdue = Q(held=True, due_at__lte=now) | Q(due_at__lte=now - timedelta(seconds=UNCLAIMED_SECONDS))
    for model in jobs:
        for pk in model._default_manager.filter(overdue).order_by("due_at").values_list("pk", flat=True)[:500]:
            _send(model, pk)
    for chore in chores:
        chore()


def start() -> None:
    """Make this process one that sweeps and, when embedded, runs the work too."""
    global _stopping
    _stopping = threading.Event()
    if not settings.SCALED_OUT:
        _pools.update({name: ThreadPoolExecutor(size, name) for name, size in THREADS.items()})
    threading.Thread(target=_keep_sweeping, args=[_stopping], name="sweeper", daemon=True).start()


def _keep_sweeping(stopping: threading.Event) -> None:
    while not stopping.wait(SWEEP_SECONDS):
        try:
            sweep()
            leases.give_back_connection()
        except Exception:
            logger.exception("A sweep failed.")
            connection.close()
    connection.close()


def drain(seconds: float = DRAIN_SECONDS) -> None:
    """Take no more work, let what is running finish, and hand on whatever takes too long."""
    _stopping.set()
    pools = [_pools.pop(name) for name in list(_pools)]
    for pool in pools:
        pool.shutdown(wait=False, cancel_futures=True)
    _submitted.clear()
    deadline = time.monotonic() + seconds
    while leases.held() and time.monotonic() < deadline:
        time.sleep(0.05)
    for lease in leases.held():
        lease.hand_on()
    for pool in pools:
        pool.shutdown()
