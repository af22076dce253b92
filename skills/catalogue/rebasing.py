"""Merges an edit with what others have saved since its author began."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from skills.catalogue.merge import Fields, differences, flatten, merge_definitions
from skills.lib.shorten import clip
from skills.lib.storable import content_hash, dumps


@dataclass(frozen=True)
class Clash:
    """A field that the edit and someone else have both changed, in ways that can't be combined."""

    name: str
    field: str
    saved: Any
    edited: Any

    @property
    def key(self) -> str:
        """An id for the clash in a form. It changes if someone saves that field again."""
        return content_hash([self.name, self.field, self.saved])[:12]


@dataclass
class Rebaser:
    """Merges the entries of one edit and collects the clashes. The edit wins those that aren't in `keep_saved`."""

    keep_saved: Collection[str] = ()
    """The keys of the clashes in which the saved value wins."""
    clashes: list[Clash] = field(default_factory=list)
    saved_since: dict[str, tuple[Fields, Fields]] = field(default_factory=dict)
    """The edit's base and the currently saved fields, for each entry that both sides have changed."""

    def rebase(self, name: str, base: Fields, saved: Fields, edited: Fields) -> Fields:
        if saved in (base, edited):
            return edited
        if edited == base:
            return saved
        theirs, ours = flatten(saved), flatten(edited)
        clashes = [
            Clash(name, field_name, theirs.get(field_name), ours.get(field_name))
            for field_name in merge_definitions(base, saved, edited).clashes
        ]
        merged = merge_definitions(
            base, saved, edited, [clash.field for clash in clashes if clash.key in self.keep_saved]
        ).fields
        self.clashes += clashes
        if differences(edited, merged) or clashes:
            self.saved_since[name] = base, saved
        return merged

    def should_restore(self, name: str) -> bool:
        """Record the clash of editing a skill that someone has since retired, and return whether the edit wins."""
        self.clashes.append(clash := Clash(name, "retired", True, False))
        return clash.key not in self.keep_saved

    def should_retire(self, name: str, base: Fields, saved: Fields) -> bool:
        """Record the clash of retiring a skill that someone has since changed, and return whether the edit wins."""
        self.saved_since[name] = base, saved
        self.clashes.append(clash := Clash(name, "retired", False, True))
        return clash.key not in self.keep_saved


def describe_clashes(clashes: list[Clash]) -> str:
    fields = "; ".join(f"{clash.name}: {clash.field} = {clip(dumps(clash.saved), 100)}" for clash in clashes[:10])
    return _("Nothing was saved, because the same fields have been changed since: %(fields)s.") % {"fields": fields}
