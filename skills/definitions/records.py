"""The immutable pydantic base class of a definition and its parts."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from skills.lib.storable import content_hash


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", serialize_by_alias=True, protected_namespaces=())

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def compact(self) -> dict[str, Any]:
        """Return the fields as JSON, without those that have their default value, as in a catalogue file."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def version(self) -> str:
        """A short hash of the content, the same in every installation. The "v" keeps it text in a spreadsheet."""
        return f"v{content_hash(self.compact())[:12]}"
