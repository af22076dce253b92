"""Where queued rows run: on the thread pools of this process or, by way of Celery, of a worker."""

import logging
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from importlib import import_module

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from skills.jobs import leases
from skills.lib.process import PerProcess
from skills.models import Leased

logger = logging.getLogger(__name__)

THREADS = {"turns": 256, "jobs": 16}
SWEEP_SECONDS = 1.0
UNCLAIMED_SECONDS = 3.0
DRAIN_SECONDS = 20.0
TASK = "skilldesk.take"


@dataclass(frozen=True)
class Queue:
    model: type[Leased]
    conduct: Callable[[str], None]

    @property
    def waiting(self) -> QuerySet[Leased]:
        return self.model._default_manager.filter(due_at__isnull=False, held=False)

    @property
    def running(self) -> QuerySet[Leased]:
        return self.model._default_manager.filter(due_at__isnull=False, held=True)

    def is_full(self) -> bool:
        return self.waiting.count() >= settings.ENV.SKILLDESK_MAX_QUEUED


queues: dict[str, Queue] = {}
chores: list[Callable[[], None]] = []
"""Run after every sweep, in any process, so each must be safe to run twice at once."""


class _Workers:
    """This process's pools and its sweeper. A process that takes no work has neither."""

    def __init__(self) -> None:
        self.pools: dict[str, ThreadPoolExecutor] = {}
        self.submitted: set[str] = set()
        self.stopping = threading.Event()
        self.sweeper = threading.Thread(target=_keep_sweeping, args=[self.stopping], name="sweeper", daemon=True)

    def close(self) -> None:
        if self.pools:
            drain(0)
        if self.sweeper.is_alive():
            self.sweeper.join()


_workers = PerProcess(_Workers, _Workers.close)


def dispatch(row: Leased) -> None:
    """Ring for a worker once the transaction commits. If nobody hears, a sweep finds the row."""
    (name,) = (name for name, queue in queues.items() if isinstance(row, queue.model))
    transaction.on_commit(partial(_ring, name, str(row.pk)))


def _ring(name: str, pk: str) -> None:
    if name in _workers.get().pools or not settings.SCALED_OUT:
        take(name, pk)
        return
    try:
        import_module(settings.CELERY_MODULE).app.send_task(TASK, (name, pk), queue=name, retry=False, expires=60)
    except Exception as error:
        logger.warning("Couldn't reach the queue, so a sweep will pick up %s: %s", pk, error)


def take(name: str, pk: str) -> None:
    """Give a row to this process's pool. Several processes may be given one row, and one of them claims it."""
    workers = _workers.get()
    if (pool := workers.pools.get(name)) and pk not in workers.submitted:
        workers.submitted.add(pk)
        with suppress(RuntimeError):  # The pool has just been shut down.
            pool.submit(_run, queues[name], pk)


def _run(queue: Queue, pk: str) -> None:
    _workers.get().submitted.discard(pk)
    try:
        queue.conduct(pk)
        leases.release_connection()
    except Exception:
        logger.exception("Work on %s broke off, and goes on when its lease runs out.", pk)
        connection.close()


def sweep() -> None:
    """Take the rows whose lease ran out and those that nobody claimed, then do the chores. It needs no Redis."""
    now = timezone.now()
    overdue = Q(held=True, due_at__lte=now) | Q(due_at__lte=now - timedelta(seconds=UNCLAIMED_SECONDS))
    for name in list(_workers.get().pools):
        rows = queues[name].model._default_manager.filter(overdue).order_by("due_at")
        running = {lease.pk for lease in leases.held() if not lease.lost.is_set()}  # Their renewal is only late.
        for pk in rows.exclude(pk__in=running).values_list("pk", flat=True)[:500]:
            take(name, str(pk))
    for chore in chores:
        chore()


def start(names: Collection[str] = tuple(THREADS)) -> None:
    """Make this process one that works on these queues."""
    _workers.reset()
    workers = _workers.get()
    workers.pools.update({name: ThreadPoolExecutor(THREADS[name], name) for name in names})
    workers.sweeper.start()


def _keep_sweeping(stopping: threading.Event) -> None:
    while not stopping.wait(SWEEP_SECONDS):
        try:
            sweep()
            leases.release_connection()
        except Exception:
            logger.exception("A sweep failed.")
            connection.close()
    connection.close()


def drain(seconds: float = DRAIN_SECONDS) -> None:
    """Take no more work, let what is running finish, and hand on whatever takes too long."""
    logger.info("Stopping. Turns and jobs still running: %d.", len(leases.held()))
    workers = _workers.get()
    workers.stopping.set()
    pools = [workers.pools.pop(name) for name in list(workers.pools)]
    for pool in pools:
        pool.shutdown(wait=False, cancel_futures=True)
    workers.submitted.clear()
    deadline = time.monotonic() + seconds
    while leases.held() and time.monotonic() < deadline:
        time.sleep(0.05)
    for lease in leases.held():
        lease.hand_on()
    for pool in pools:
        pool.shutdown()
