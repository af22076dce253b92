"""Work is a row, held under a lease. Whoever has lost the lease can't store anything more.

A row is queued when `due_at` is set. Claiming it pushes `due_at` ahead and counts an attempt. If its process dies, the
time passes and another may claim it. Stop and cancel revoke the lease, so they work whether or not that process lives.
"""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from functools import reduce
from operator import or_
from typing import TypeVar
from uuid import UUID

from django.db import DatabaseError, InterfaceError, connection, transaction
from django.db.models import Case, F, Q, QuerySet, When
from django.db.models.expressions import RawSQL
from django.utils import timezone

from accounts.sql import column
from skills.lib.process import PerProcess
from skills.models import Leased, Scope

logger = logging.getLogger(__name__)

LEASE_SECONDS = 15.0
WATCH_SECONDS = 0.4
MAX_LOSSES = 3

# With the timeout, a process that freezes while it holds the lock loses it together with its lease.
_LOCK = (
    "SELECT set_config('idle_in_transaction_session_timeout', %s, true) "
    f"FROM {Scope._meta.db_table} WHERE id = %s FOR NO KEY UPDATE"
)

# SQLite's writers poll for their turn, in no order. Threads that queue here are woken when theirs comes.
_sqlite_writer = threading.RLock()

L = TypeVar("L", bound=Leased)


class LeaseLost(BaseException):
    """Unwinds work that was stopped or handed on. Not an Exception, so that no handler swallows it by accident."""


def _turn_to_write() -> AbstractContextManager[object]:
    return _sqlite_writer if connection.vendor == "sqlite" and not connection.in_atomic_block else nullcontext()


@contextmanager
def locked(scope_id: UUID) -> Iterator[None]:
    """A transaction under the scope's lock. Every writer in a conversation takes it first, so none can deadlock."""
    with _turn_to_write(), transaction.atomic():
        if connection.features.has_select_for_update:  # SQLite has locked the whole database by now.
            with connection.cursor() as cursor:
                cursor.execute(_LOCK, [f"{LEASE_SECONDS:g}s", scope_id])
        yield


def release_connection() -> None:
    """Before a long wait, return this thread's connection to the pool."""
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()


def is_connection_error(error: BaseException) -> bool:
    """Whether PostgreSQL has stopped or dropped the connection, as opposed to refusing one statement."""
    state = getattr(error.__cause__, "sqlstate", "")
    gone = state is None or state.startswith(("08", "57P", "25P03"))
    return gone and isinstance(error, DatabaseError | InterfaceError)


class Lease:
    def __init__(self, row: Leased) -> None:
        self.model, self.pk, self.scope_id, self.attempt = type(row), row.pk, row.scope_id, row.attempt
        self.lost = threading.Event()
        self._alarms: list[Callable[[], None]] = []

    def _row(self) -> QuerySet[Leased]:
        return self.model._default_manager.filter(pk=self.pk, attempt=self.attempt, held=True)

    def check(self) -> None:
        holder = f"SELECT attempt FROM {self.model._meta.db_table} WHERE id = %s AND held"
        if self.lost.is_set() or column(holder, self.pk) != [self.attempt]:
            raise LeaseLost

    @contextmanager
    def store(self) -> Iterator[None]:
        """A transaction that happens only if this is still the row's current attempt."""
        with locked(self.scope_id):
            self.check()
            yield

    def release(self) -> None:
        """Inside `store`: there is nothing more to do for now."""
        self._row().update(held=False, due_at=None)

    def hand_on(self) -> None:
        """Let another process take over at once."""
        with locked(self.scope_id):
            self._row().update(held=False, due_at=timezone.now())
        self.give_up()

    def give_up(self) -> None:
        self.lost.set()
        for alarm in list(self._alarms):
            alarm()

    @contextmanager
    def waiting(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Around a blocking wait, which `interrupt` ends if the lease is lost."""
        release_connection()
        self._alarms.append(interrupt)
        try:
            if self.lost.is_set():
                raise LeaseLost
            yield
        finally:
            self._alarms.remove(interrupt)
            if self.lost.is_set():
                raise LeaseLost

    def sleep(self, seconds: float) -> None:
        release_connection()
        if self.lost.wait(seconds):
            raise LeaseLost


def queue(row: Leased) -> bool:
    """Ask for a worker, unless the row has one or is already waiting for one."""
    return bool(type(row)._default_manager.filter(pk=row.pk, due_at=None).update(due_at=timezone.now()))


def revoke(row: Leased) -> None:
    type(row)._default_manager.filter(pk=row.pk).update(held=False, due_at=None)
    transaction.on_commit(keeper.get().nudge)


@contextmanager
def claim(model: type[L], pk: UUID | str) -> Iterator[tuple[L, Lease] | None]:
    """Hold a row that is due, or get None if someone else was quicker. Losing the lease just ends the block."""
    now, rows = timezone.now(), model._default_manager.filter(pk=pk)
    # Each step names the attempt, so that no transaction is needed, in which a frozen process would hold the row.
    due, row = rows.filter(due_at__lte=now), None
    if (last := due.values_list("attempt", flat=True).first()) is not None and due.filter(attempt=last).update(
        due_at=now + timedelta(seconds=LEASE_SECONDS),
        attempt=last + 1,
        losses=F("losses") + Case(When(held=True, then=1), default=0),
        held=True,
    ):
        row = rows.filter(attempt=last + 1).first()
    if row is None:
        yield None
        return
    lease, kept = Lease(row), keeper.get().leases
    kept.add(lease)
    try:
        yield row, lease
    except LeaseLost:
        logger.info("%s %s was stopped or handed on.", model.__name__, pk)
    finally:
        kept.discard(lease)


def held() -> list[Lease]:
    return list(keeper.get().leases)


class _Keeper:
    """One thread that renews this process's leases, and interrupts the work whose lease has gone."""

    def __init__(self) -> None:
        self.leases: set[Lease] = set()
        self._wake = threading.Event()
        self._stopped = False
        self._thread = threading.Thread(target=self._run, name="leases", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped = True
        self.nudge()
        self._thread.join()

    def nudge(self) -> None:
        self._wake.set()

    def _run(self) -> None:
        while not self._stopped:
            self._wake.wait(WATCH_SECONDS)
            self._wake.clear()
            leases = list(self.leases)
            try:
                for model in {lease.model for lease in leases}:
                    self._tend(model, [lease for lease in leases if lease.model is model])
                if not leases:  # Under load, the queue for a connection could outlast a lease.
                    release_connection()
            except (DatabaseError, InterfaceError) as error:
                logger.warning("Couldn't renew leases: %s", error)
                connection.close()
        connection.close()

    def _tend(self, model: type[Leased], leases: list[Lease]) -> None:
        rows = model._default_manager.filter(pk__in=[lease.pk for lease in leases], held=True)
        ends = {(pk, attempt): end for pk, attempt, end in rows.values_list("pk", "attempt", "due_at")}
        for lease in leases:
            if (lease.pk, lease.attempt) not in ends:
                lease.give_up()
        soon = timezone.now() + timedelta(seconds=LEASE_SECONDS * 2 / 3)
        if any(end and end < soon for end in ends.values()):
            self._renew(rows, leases)

    def _renew(self, rows: QuerySet[Leased], leases: list[Lease]) -> None:
        """All in one statement: a busy process can't be sure of running hundreds in time."""
        attempts: defaultdict[int, list[UUID]] = defaultdict(list)
        for lease in leases:
            attempts[lease.attempt].append(lease.pk)
        rows = rows.filter(reduce(or_, (Q(attempt=attempt, pk__in=keys) for attempt, keys in attempts.items())))
        if (
            connection.features.has_select_for_update
        ):  # Waiting for one row would hold up all. Its turn comes next time.
            free = f"SELECT id FROM {rows.model._meta.db_table} WHERE id = ANY(%s) FOR NO KEY UPDATE SKIP LOCKED"
            rows = rows.filter(pk__in=RawSQL(free, [[lease.pk for lease in leases]]))
        with _turn_to_write():
            rows.update(due_at=timezone.now() + timedelta(seconds=LEASE_SECONDS))


keeper = PerProcess(_Keeper, _Keeper.stop)
