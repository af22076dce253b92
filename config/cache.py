"""The cache of a scaled-out deployment. Nothing in it is needed for work to finish, so without Redis it is empty."""

from collections.abc import Callable
from typing import Any

from django.core.cache.backends.redis import RedisCache
from redis import RedisError


def _unless_down(method: Callable[..., Any], arguments: tuple[Any, ...], options: Any, otherwise: Any) -> Any:
    try:
        return method(*arguments, **options)
    except RedisError:
        return otherwise


class ForgivingCache(RedisCache):
    def get(self, key: Any, default: Any = None, version: int | None = None) -> Any:
        return _unless_down(super().get, (key, default, version), {}, default)

    def set(self, *arguments: Any, **options: Any) -> None:
        _unless_down(super().set, arguments, options, None)

    def add(self, *arguments: Any, **options: Any) -> bool:
        return bool(_unless_down(super().add, arguments, options, False))

    def delete(self, *arguments: Any, **options: Any) -> bool:
        return bool(_unless_down(super().delete, arguments, options, False))
