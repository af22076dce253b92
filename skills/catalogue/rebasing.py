"""Merges an edit with what others have saved since its author began."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from skills.catalogue.merge import Fields, differences, flatten, merge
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
        """Identifies the clash in a form. It changes if the other side saves that field again."""
        return content_hash([self.name, self.field, self.saved])[:12]


@dataclass
class Rebaser:
    """Merges the entries of one edit, and collects what it found. In a clash the edit wins, unless told otherwise."""

    keep_saved: Collection[str] = ()
    """The keys of the clashes in which the saved value stands."""
    clashes: list[Clash] = field(default_factory=list)
    saved_since: dict[str, tuple[Fields, Fields]] = field(default_factory=dict)
    """For each entry that both have changed: what the edit began from, and what is saved now."""

    def rebase(self, name: str, base: Fields, saved: Fields, edited: Fields) -> Fields:
        if saved in (base, edited):
            return edited
        if edited == base:
            return saved
        theirs, ours = flatten(saved), flatten(edited)
        clashes = [Clash(name, at, theirs.get(at), ours.get(at)) for at in merge(base, saved, edited).clashes]
        merged = merge(base, saved, edited, [clash.field for clash in clashes if clash.key in self.keep_saved]).fields
        self.clashes += clashes
        if differences(edited, merged) or clashes:
            self.saved_since[name] = base, saved
        return merged

    def restores(self, name: str) -> bool:
        """Whether an edit brings back its skill, which someone has retired since. That is a clash too."""
        self.clashes.append(clash := Clash(name, "retired", True, False))
        return clash.key not in self.keep_saved

    def retires(self, name: str, base: Fields, saved: Fields) -> bool:
        """Whether an edit retires a skill that someone has changed since. That is a clash too."""
        self.saved_since[name] = base, saved
        self.clashes.append(clash := Clash(name, "retired", False, True))
        return clash.key not in self.keep_saved


def describe_clashes(clashes: list[Clash]) -> str:
    fields = "; ".join(f"{clash.name}: {clash.field} = {clip(dumps(clash.saved), 100)}" for clash in clashes[:10])
    return _("Nothing was saved, because the same fields have been changed since: %(fields)s.") % {"fields": fields}
