"""A JSON column that keeps the order of keys. Migrations import it by this path, so it must not move."""

import json
from typing import Any

from django.db import models

from skills.lib.storable import dumps


class OrderedJSONField(models.JSONField):
    """PostgreSQL's `jsonb` sorts keys, which would reorder a skill's parameters and a result's columns."""

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        return value if hasattr(value, "as_sql") else dumps(value)

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else json.loads(value)
