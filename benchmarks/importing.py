"""Times importing OpenAPI documents of 100 and 1,000 operations. Usage: python -m benchmarks.importing"""

import io
import json
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import harness

SIZES = (100, 1000)
ROUNDS = 5


def _document(size: int) -> dict[str, Any]:
    fields = {name: {"type": "string", "description": f"The {name}."} for name in ("name", "colour", "owner", "note")}
    body = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Item"}}}}
    paths = {
        f"/shelves{number}/{{itemId}}": {
            "put": {
                "operationId": f"replaceItemOnShelf{number}",
                "summary": f"Replace an item on shelf {number}.",
                "tags": [f"aisle{number % 20}"],
                "parameters": [{"name": "itemId", "in": "path", "required": True, "schema": {"type": "integer"}}],
                "requestBody": body,
            }
        }
        for number in range(size)
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Store", "version": "1"},
        "servers": [{"url": "https://store.example"}],
        "paths": paths,
        "components": {"schemas": {"Item": {"type": "object", "properties": fields}}},
    }


def main() -> None:
    harness.install(SKILLDESK_EMBEDDINGS="off")
    from django.core.management import call_command
    from django.db import transaction

    from skills.models import Skill

    def timed(size: int) -> float:
        with tempfile.TemporaryDirectory() as folder, transaction.atomic():
            path = Path(folder, "openapi.json")
            path.write_text(json.dumps(_document(size)))
            took = harness.median_seconds(partial(call_command, "skills", "import", str(path), stdout=io.StringIO()))
            assert Skill.objects.count() == size
            transaction.set_rollback(True)
        return took

    rounds = [[timed(size) for size in SIZES] for _ in range(ROUNDS)]
    small, large = map(median, zip(*rounds, strict=True))
    print(f"{SIZES[0]} operations: {small:.2f} s. {SIZES[1]}: {large:.2f} s, {large / small:.1f} times.")


if __name__ == "__main__":
    main()
