"""What a source offers, before it is compared with the catalogue."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import regex
from django.utils.translation import gettext as _

from skills.definitions.definition import Definition, Invalid, parse_record
from skills.lib.shorten import clip
from skills.lib.storable import content_hash

MAX_SKILLS = 20_000
MAX_NAME = 64

Fields = dict[str, Any]


def snake_case(text: str) -> str:
    """`getPetById` is `get_pet_by_id`. A name that this would empty or cut gets a digest, to keep it apart."""
    spaced = regex.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", text)
    name = regex.sub(r"[^a-z0-9]+", "_", spaced.lower()).strip("_")
    name = f"n_{name}" if name[:1].isdigit() else name
    if name and len(name) <= MAX_NAME and text.isascii():
        return name
    return f"{name[: MAX_NAME - 7].rstrip('_') or 'skill'}_{content_hash(text)[:6]}"


def prose(*texts: Any, limit: int = 2000) -> str:
    """The paragraphs that a source gives, each once."""
    given = dict.fromkeys(text.strip() for text in texts if isinstance(text, str) and text.strip())
    return clip("\n\n".join(given), limit)


@dataclass
class SourceContents:
    kind: str
    title: str
    location: str = ""
    options: Fields = field(default_factory=dict)
    connection: str = ""
    listing: list[Fields] = field(default_factory=list)
    """An MCP server's tools as it listed them."""
    skills: dict[str, Definition] = field(default_factory=dict)
    """By the source's own name for each."""
    domains: dict[str, str] = field(default_factory=dict)
    """Their descriptions."""
    notes: list[str] = field(default_factory=list)

    def add(self, key: str, read: Callable[[], Fields]) -> None:
        """One that can't be used is left out, with the reason."""
        if len(self.skills) >= MAX_SKILLS:
            raise Invalid({"": _("The file has more than %(limit)d entries. Split it.") % {"limit": MAX_SKILLS}})
        try:
            if key in self.skills:
                raise ValueError(_("%(name)s is in the file twice") % {"name": key})
            self.skills[key] = parse_record(Definition, read())
        except (Invalid, ValueError) as error:
            self.skip(key, error)
        except (AttributeError, LookupError, TypeError):
            self.skip(key, _("it isn't in the shape that its format requires"))

    def skip(self, key: str, why: object) -> None:
        self.notes.append(_("Skipped %(name)s: %(why)s") % {"name": key, "why": why})

    def unless_empty(self) -> "SourceContents":
        if not self.skills:
            raise Invalid({"": "\n".join([_("It has no skill that can be used."), *self.notes[:10]])})
        return self
