"""Slow jobs that run once an hour in the whole deployment."""

import logging
import threading
import time
from collections.abc import Callable

from django.core.cache import cache
from django.db import connection

logger = logging.getLogger(__name__)

HOUR_SECONDS = 3600
CHECK_INTERVAL_SECONDS = 60.0


def hourly(job: Callable[[], None]) -> Callable[[], None]:
    """Wrap a job as a periodic task that starts it once an hour, for the first time after a minute.

    The job runs on a thread of its own, so that it doesn't delay the sweeps.
    """
    checked_at = time.monotonic()

    def run_job() -> None:
        try:
            job()
        except Exception:
            logger.exception("A periodic job failed.")
        connection.close()

    def start_if_due() -> None:
        nonlocal checked_at
        if time.monotonic() - checked_at >= CHECK_INTERVAL_SECONDS:
            checked_at = time.monotonic()
            if cache.add(f"hourly:{job.__module__}.{job.__name__}", True, HOUR_SECONDS):
                threading.Thread(target=run_job, name="periodic", daemon=True).start()

    return start_if_due
