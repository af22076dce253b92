"""Labels in the user's language for the keys of a result's data."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.utils import translation

from skills.definitions.definition import Definition
from skills.definitions.params import humanize, in_language, words_for

MAX_LABELS = 200
MAX_KEY_LENGTH = 100
MAX_ROWS_SCANNED = 50


def result_labels(definition: Definition, data: Any, language: str) -> dict[str, str]:
    """Return a label for each key of the data that has a better one than its own name.

    The label is the title of the parameter with that name, an enum value's label, or an app's translation of the key.
    """
    keys = islice(dict.fromkeys(key for key in _nested_keys(data) if 0 < len(key) <= MAX_KEY_LENGTH), MAX_LABELS)
    with translation.override(language):
        labels = {key: _label(key, definition, language) for key in keys}
    return {key: label for key, label in labels.items() if label != humanize(key)}


def _label(key: str, definition: Definition, language: str) -> str:
    rules = definition.properties
    title = in_language(rules.get(key, {}).get("x-titles"), language)
    enum_label = next((word for rule in rules.values() for word in words_for(key, rule, language)), "")
    return str(title or enum_label or translation.gettext(humanize(key)))


def _nested_keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from _nested_keys(item)
    elif isinstance(value, list):
        for item in value[:MAX_ROWS_SCANNED]:
            yield from _nested_keys(item)
