"""The base of every part of a definition."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from skills.lib.storable import content_hash


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", serialize_by_alias=True, protected_namespaces=())

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def compact(self) -> dict[str, Any]:
        """As a catalogue file has it: without the fields that are at their defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def version(self) -> str:
        """A short name for this content, the same in every installation. The "v" keeps it text in a spreadsheet."""
        return f"v{content_hash(self.compact())[:12]}"
