"""Rate limits, which hold across processes when there is Redis."""

import logging
import math
import time
from contextlib import suppress
from functools import cache

import limits
from django.conf import settings
from limits.errors import StorageError

logger = logging.getLogger(__name__)


@cache
def _limiter() -> limits.strategies.RateLimiter:
    url = (settings.ENV.REDIS_URL or "memory://").replace("unix://", "redis+unix://")
    storage = limits.storage.storage_from_string(url, wrap_exceptions=True, **settings.REDIS_TIMEOUTS)
    return limits.strategies.MovingWindowRateLimiter(storage)


def seconds_until_allowed(rate: str, *key: object) -> int:
    """Count one use against a rate. Returns the seconds to wait, or zero if the use is allowed."""
    limit, names = limits.parse(rate), [str(part) for part in key]
    try:
        if _limiter().hit(limit, *names):
            return 0
        return max(1, math.ceil(_limiter().get_window_stats(limit, *names).reset_time - time.time()))
    except StorageError as error:
        logger.warning("Rate limits are off while Redis is down: %s", error.storage_error)
        return 0


def reset() -> None:
    """Drop this process's limiter, and with it the counts of an embedded installation."""
    _limiter.cache_clear()


def clear_count(rate: str, *key: object) -> None:
    with suppress(StorageError):
        _limiter().clear(limits.parse(rate), *map(str, key))
