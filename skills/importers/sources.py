"""Works out what a source's offer makes of the catalogue: stable names, and a three-way merge. Stores nothing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from skills.catalogue import store
from skills.catalogue.editing import SourceChange
from skills.catalogue.merge import differences
from skills.catalogue.snapshot import Catalogue
from skills.definitions.definition import RESERVED_NAMES, Definition
from skills.definitions.results import SkillError
from skills.importers import sync
from skills.importers.offers import MAX_NAME, Fields, SourceContents, snake_case
from skills.lib.storable import content_hash
from skills.models import Skill, Source
from skills.outbound.mcp_config import ServerConfig


def known_source(offer: SourceContents, name: str = "") -> Source | None:
    """The source that this was imported as before. A title isn't enough: many a document is called "API"."""
    if name or offer.kind == Source.Kind.MCP:
        return Source.objects.filter(kind=offer.kind, name=snake_case(name or offer.title)).first()
    base_url = offer.options.get("base_url", "")
    for source in Source.objects.filter(kind=offer.kind, title=offer.title):
        if offer.location and offer.location == source.location:
            return source
        uploaded_again = not offer.location and not offer.skills.keys().isdisjoint(source.names)
        if base_url == source.options.get("base_url", "") and (base_url or uploaded_again):
            return source
    return None


@dataclass
class SourceImport:
    """One import, which may be of several sources."""

    catalogue: Catalogue
    accept: bool = False
    """Whether an MCP server's changed tools are taken, or left to wait."""
    skills: dict[str, Fields] = field(default_factory=dict)
    changes: list[SourceChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _named: set[str] = field(default_factory=set)

    def source_of(self, offer: SourceContents, name: str = "") -> Source:
        if known := known_source(offer, name):
            return known
        usual = snake_case(name or offer.title)
        taken = {Skill.CODE, *Source.objects.values_list("name", flat=True)}
        apart = content_hash([offer.kind, offer.location, offer.options.get("base_url"), list(offer.skills)])[:4]
        return Source(name=f"{usual}_{apart}" if usual in taken else usual)

    def names(self, offer: SourceContents, source: Source) -> dict[str, str]:
        """A skill keeps the name that it first got. One whose name is taken gets its source's as a prefix."""
        own = set(Skill.objects.filter(origin=source.name).values_list("name", flat=True))
        names = {key: name for key, name in source.names.items() if name in own or self._is_free(name)}
        self._named |= own | set(names.values())
        for key, definition in offer.skills.items():
            prefixed = f"{source.name[:20].rstrip('_')}_{definition.name}"
            choices = (definition.name, prefixed, f"{prefixed[: MAX_NAME - 7]}_{content_hash([source.name, key])[:6]}")
            if key not in names:
                names[key] = next(name for name in choices if name is choices[-1] or self._is_free(name))
                self._named.add(names[key])
        return names

    def _is_free(self, name: str) -> bool:
        taken = name in self._named or name in RESERVED_NAMES or self.catalogue.find(name)
        return len(name) <= MAX_NAME and not taken

    def add(self, offer: SourceContents, source: Source, names: Mapping[str, str], wanted: Iterable[str]) -> None:
        rows = store.skill_rows([*names.values(), *(definition.name for definition in offer.skills.values())])
        states: dict[str, Fields] = {}
        waiting = []
        for key in wanted:
            name, offered = names[key], offer.skills[key]
            row = rows[name] if name in rows and rows[name].origin == source.name else Skill()
            if not row.pk and _is_there(offered, rows.get(offered.name)):
                continue
            definition = _as_stored(offered, name, source)
            if row.retired_at:
                self.notes.append(_("Skipped %(name)s: %(why)s") % {"name": name, "why": _("it was retired")})
            elif offer.kind == Source.Kind.MCP and not self.accept and is_changed(row, definition):
                waiting.append(name)
            else:
                change = sync.propose(row, definition, source.name)
                self.skills[name] = (change[1] if change else row.definition).as_json()
                states |= {name: {"baseline": row.baseline, "clashes": row.clashes}} if change else {}
                self.notes += [_clash(name, row.clashes)] if change and row.clashes else []
        if waiting:
            message = _(
                "The server has changed %(names)s. That waits until it is accepted: in the admin, or by --accept."
            )
            self.notes.append(message % {"names": ", ".join(waiting)})
        present = {names[key] for key in offer.skills}
        own = Skill.objects.filter(origin=source.name, retired_at=None, missing=False).values_list("name", flat=True)
        gone = sorted(set(own) - present)
        self.notes += [
            _("The source no longer has %(name)s, which is marked as missing.") % {"name": name} for name in gone
        ]
        columns = _columns(offer, source, names, pending=offer.listing if waiting else None)
        if states or gone or (columns and source.pk):
            self.changes.append(SourceChange(source.name, columns, states, gone))


def _as_stored(offered: Definition, name: str, source: Source) -> Definition:
    handler = {"mcp": offered.mcp.model_copy(update={"server": source.name})} if offered.mcp else {}
    return offered.model_copy(update={"name": name, **handler})


def _is_there(offered: Definition, row: Skill | None) -> bool:
    """The very same skill has come in another way: as a folder, say, and now as a zip file."""
    return bool(row and not row.retired_at and row.baseline == offered.as_json())


def is_changed(row: Skill, definition: Definition) -> bool:
    return bool(row.baseline and differences(Definition.from_stored(row.baseline).as_json(), definition.as_json()))


def _clash(name: str, fields: list[str]) -> str:
    message = _("%(name)s keeps its edited %(fields)s, which the source has changed too.")
    return message % {"name": name, "fields": ", ".join(fields)}


def _columns(offer: SourceContents, source: Source, names: Mapping[str, str], **more: Any) -> Fields:
    """Those that differ from what is stored."""
    columns = {name: getattr(offer, name) for name in ("kind", "title", "location", "options")}
    columns |= {"names": dict(names), **more}
    changed = {name: value for name, value in columns.items() if value != getattr(source, name)}
    if offer.connection and not _same_connection(offer.connection, source.connection):
        changed["connection"] = offer.connection
    return changed


def _same_connection(new: str, old: str) -> bool:
    try:
        return bool(old) and ServerConfig.from_encrypted(new) == ServerConfig.from_encrypted(old)
    except SkillError:
        return False
