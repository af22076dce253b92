"""Shortens a result to a size limit. What is left is valid JSON of the same shape, marked as truncated."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import islice
from typing import Any

from skills.lib.storable import dumps

CHARACTERS_PER_ITEM = 40
KEYS_PER_ITEM = 8


def json_length(value: Any) -> int:
    return len(dumps(value))


def json_byte_size(value: Any) -> int:
    return len(dumps(value).encode())


def shorten(result: dict[str, Any], limit: int, size: Callable[[Any], int] = json_length) -> dict[str, Any]:
    full_size = size(result)
    if full_size <= limit:
        return result
    marked = result | {"truncated": True, "note": f"Cut from {full_size} to {limit}: this is only the first part."}

    def trimmed_to(items: int) -> dict[str, Any]:
        return marked | {
            "summary": _trim(result["summary"], max(items, limit // 500)),
            "data": _trim(result["data"], items),
        }

    # The size grows with the number of items kept, so bisection finds the most that fit.
    most_items = bisect_right(range(1, limit), limit, key=lambda items: size(trimmed_to(items)))
    return trimmed_to(most_items) if most_items else trimmed_to(0) | {"data": None}


def _trim(value: Any, items: int) -> Any:
    """Keep the first `items` items of every list, and cut strings and objects in proportion."""
    if isinstance(value, str) and len(value) > items * CHARACTERS_PER_ITEM:
        return value[: items * CHARACTERS_PER_ITEM] + "…"
    if isinstance(value, list):
        return [_trim(item, items) for item in value[:items]]
    if isinstance(value, dict):
        return {key: _trim(item, items) for key, item in islice(value.items(), items * KEYS_PER_ITEM)}
    return value


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
