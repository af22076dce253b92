"""The Redis cache of a scaled-out deployment. No work depends on it, so while Redis is down it acts as if empty."""

from collections.abc import Callable
from typing import Any

from django.core.cache.backends.redis import RedisCache
from redis import RedisError


def _call_or_default(method: Callable[..., Any], arguments: tuple[Any, ...], options: Any, default: Any) -> Any:
    try:
        return method(*arguments, **options)
    except RedisError:
        return default


class FailSafeRedisCache(RedisCache):
    def get(self, key: Any, default: Any = None, version: int | None = None) -> Any:
        return _call_or_default(super().get, (key, default, version), {}, default)

    def set(self, *arguments: Any, **options: Any) -> None:
        _call_or_default(super().set, arguments, options, None)

    def add(self, *arguments: Any, **options: Any) -> bool:
        return bool(_call_or_default(super().add, arguments, options, False))

    def delete(self, *arguments: Any, **options: Any) -> bool:
        return bool(_call_or_default(super().delete, arguments, options, False))
