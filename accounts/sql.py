"""Plain SQL, for the few lookups that every turn repeats. The ORM takes longer to build one than to run it."""

from typing import Any
from uuid import UUID

from django.db import connection


def column(query: str, *values: Any) -> list[Any]:
    """Run the query, and return the first column of each row."""
    with connection.cursor() as cursor:
        cursor.execute(query, [value.hex if isinstance(value, UUID) else value for value in values])
        return [row[0] for row in cursor.fetchall()]
