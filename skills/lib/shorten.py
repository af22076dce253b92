"""Cuts a result to a size. What is left is valid JSON of the same shape, and says that it was cut."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import islice
from typing import Any

from skills.lib.storable import dumps

CHARACTERS_PER_ITEM = 40
KEYS_PER_ITEM = 8


def characters(value: Any) -> int:
    return len(dumps(value))


def utf8_bytes(value: Any) -> int:
    return len(dumps(value).encode())


def shorten(result: dict[str, Any], limit: int, size: Callable[[Any], int] = characters) -> dict[str, Any]:
    whole = size(result)
    if whole <= limit:
        return result
    marked = result | {"truncated": True, "note": f"Cut from {whole} to {limit}: this is only the first part."}

    def keeping(items: int) -> dict[str, Any]:
        return marked | {
            "summary": _trim(result["summary"], max(items, limit // 500)),
            "data": _trim(result["data"], items),
        }

    # The size grows with the number of items kept, so bisection finds the most that fit.
    most = bisect_right(range(1, limit), limit, key=lambda items: size(keeping(items)))
    return keeping(most) if most else keeping(0) | {"data": None}


def _trim(value: Any, items: int) -> Any:
    if isinstance(value, str) and len(value) > items * CHARACTERS_PER_ITEM:
        return value[: items * CHARACTERS_PER_ITEM] + "…"
    if isinstance(value, list):
        return [_trim(item, items) for item in value[:items]]
    if isinstance(value, dict):
        return {key: _trim(item, items) for key, item in islice(value.items(), items * KEYS_PER_ITEM)}
    return value


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
