"""Slow jobs that run once an hour in the whole deployment."""

import logging
import threading
import time
from collections.abc import Callable

from django.core.cache import cache
from django.db import connection

logger = logging.getLogger(__name__)

HOUR = 3600
LOOK_SECONDS = 60.0


def hourly(job: Callable[[], None]) -> Callable[[], None]:
    """A chore that starts the job on a thread of its own, so that sweeps go on. The first run is after a minute."""
    looked = time.monotonic()

    def work() -> None:
        try:
            job()
        except Exception:
            logger.exception("A periodic job failed.")
        connection.close()

    def chore() -> None:
        nonlocal looked
        if time.monotonic() - looked >= LOOK_SECONDS:
            looked = time.monotonic()
            if cache.add(f"hourly:{job.__module__}.{job.__name__}", True, HOUR):
                threading.Thread(target=work, name="periodic", daemon=True).start()

    return chore
