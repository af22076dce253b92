"""Importing files into the catalogue, and exporting it."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from django.utils.translation import gettext as _

from skills import documents, tables
from skills.catalogue import Catalogue
from skills.editing import Edit
from skills.importers import catalogue_file, formats, skill_md, spreadsheet
from skills.importers.formats import File, Imported
from skills.importers.offers import Fields
from skills.importers.safeguards import Safeguards, spellings
from skills.importers.sources import Merge

FORMATS = {
    "yaml": "application/yaml",
    "json": "application/json",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


FETCH_SECONDS = 60


@dataclass(frozen=True)
class Options:
    only: Collection[str] = ()
    """Globs, as are `reads`."""
    groups: Sequence[str] = ()
    disabled: bool = False
    reads: Sequence[str] = ()
    bind: Mapping[str, Any] = field(default_factory=dict)
    domains: Mapping[str, str] = field(default_factory=dict)
    """The domain for each of the source's own."""
    source: str = ""
    accept: bool = False


def fetched(url: str) -> File:
    import httpx2

    from skills.outbound import door

    try:
        request = httpx2.Request("GET", url, headers={"Accept-Encoding": "gzip", "User-Agent": "Skilldesk"})
        response = door.fetch(request, FETCH_SECONDS, limit=documents.MAX_BYTES)
    except (*door.NOT_SENT, door.Interrupted, httpx2.InvalidURL) as error:
        raise documents.unreadable(_("The address can't be read: %(cause)s") % {"cause": error}) from None
    if not response.is_success:
        raise documents.unreadable(_("The service answered %(status)d.") % {"status": response.status_code})
    location = str(request.url.copy_with(query=None, userinfo=b""))
    # What a server sends may not start a command here, whoever asked for it.
    return File(PurePosixPath(request.url.path).name or request.url.host, response.content, location)


def read(place: str, catalogue: Catalogue, given: Fields | None = None) -> Imported:
    """A path or an address that was given on the command line."""
    if place.startswith(("http://", "https://")):
        return formats.read(fetched(place), catalogue, given or {})
    path = Path(place).resolve()
    if path.is_dir():
        return Imported(offers=[skill_md.read_folder(path)])
    file = File(path.name, documents.read_bytes(Path(place)), str(path), from_command_line=True)
    return formats.read(file, catalogue, given or {})


def _matches(names: Sequence[str], patterns: Collection[str]) -> bool:
    return any(name in patterns for name in names) or any(
        fnmatchcase(name, pattern) for pattern in patterns if {"*", "?", "["} & set(pattern) for name in names
    )


def as_edit(imported: Imported, catalogue: Catalogue, options: Options) -> tuple[Edit, list[str]]:
    """The edit, and notes on what was passed over."""
    entries, merge = imported.entries, Merge(catalogue, options.accept)
    skills = {
        name: fields for name, fields in entries.skills.items() if not options.only or _matches([name], options.only)
    }
    domains, reads = dict(entries.domains), list(options.reads)
    said = Safeguards(options.groups, options.bind)
    for offer in imported.offers:
        source = merge.source_of(offer, options.source)
        names = merge.names(offer, source)
        chosen = [key for key in offer.skills if not options.only or _matches([names[key], key], options.only)]
        merge.notes += offer.notes
        standing = said.over(source)
        merge.add(replace(offer, options=offer.options | standing.as_options()), source, names, chosen)
        for name in merge.skills.keys() & names.values():
            merge.skills[name] |= standing.on(merge.skills[name], catalogue.definition(name))
        reads += [names[key] for key in chosen if _matches([key], options.reads)]
        used = {fields["domain"] for fields in merge.skills.values()}
        described = {options.domains.get(tag, tag): text for tag, text in offer.domains.items() if text and tag in used}
        domains |= {name: {"description": text} for name, text in described.items() if name not in catalogue.domains}
    if options.only and not (skills or merge.skills or merge.changes):
        merge.notes.append(_("No skill is named like %(names)s.") % {"names": ", ".join(options.only)})
    options = replace(options, reads=reads)
    skills = _guarded(skills | merge.skills, said, catalogue)
    imposed = {name: fields | _imposed(name, fields, catalogue, options) for name, fields in skills.items()}
    seen = {
        name: entry.revision_id for name in merge.skills if (entry := catalogue.entries.get(name)) and entry.revision_id
    }
    return Edit(imposed, domains, (), seen, entries.places, merge.changes), imported.notes + merge.notes


def _guarded(skills: dict[str, Fields], said: Safeguards, catalogue: Catalogue) -> dict[str, Fields]:
    if not said.as_options():
        return skills
    whole = {
        name: catalogue.entries[name].definition.as_json() | fields if name in catalogue.entries else fields
        for name, fields in skills.items()
    }
    taken = {name for skill in whole.values() for names in spellings(skill).values() for name in names}
    if skills and (unused := said.bind.keys() - taken):
        message = _("None of these skills has an argument named %(name)s, so it can't be bound.")
        raise documents.unreadable(message % {"name": min(unused)})
    return {name: fields | said.on(whole[name]) for name, fields in skills.items()}


def _imposed(name: str, fields: Fields, catalogue: Catalogue, options: Options) -> Fields:
    """These count as an operator's edits, so that they hold when the source is imported again."""
    imposed: Fields = {}
    if options.disabled:
        imposed["enabled"] = False
    if _matches([name], options.reads):
        imposed |= {"effect": "read", "approval": False}
    if options.domains.get(fields.get("domain", "")) and name not in catalogue.entries:
        imposed["domain"] = options.domains[fields["domain"]]
    return imposed


def export(catalogue: Catalogue, kind: str) -> bytes:
    skills = [entry.definition for entry in catalogue.entries.values()]
    if kind in ("csv", "xlsx"):
        return (tables.to_csv if kind == "csv" else tables.to_xlsx)(spreadsheet.write_rows(skills))
    entries = catalogue_file.write_entries(catalogue.domains.values(), skills)
    return (
        documents.as_yaml(entries) if kind == "yaml" else json.dumps(entries, ensure_ascii=False, indent=2) + "\n"
    ).encode()
