"""Importing files into the catalogue, and exporting it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from skills import documents, tables
from skills.catalogue import Catalogue
from skills.editing import Edit
from skills.importers import catalogue_file, formats, spreadsheet

FORMATS = {
    "yaml": "application/yaml",
    "json": "application/json",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


@dataclass(frozen=True)
class Options:
    only: Sequence[str] = ()
    groups: Sequence[str] = ()
    disabled: bool = False


def as_edit(name: str, content: bytes, catalogue: Catalogue, options: Options) -> tuple[Edit, list[str]]:
    imported = formats.read(name, content, catalogue)
    imposed = ({"groups": list(options.groups)} if options.groups else {}) | (
        {"enabled": False} if options.disabled else {}
    )
    wanted = {
        skill: fields | imposed
        for skill, fields in imported.entries.skills.items()
        if not options.only or any(fnmatchcase(skill, pattern) for pattern in options.only)
    }
    return Edit(wanted, imported.entries.domains, places=imported.entries.places), imported.notes


def export(catalogue: Catalogue, kind: str) -> bytes:
    skills = [entry.definition for entry in catalogue.entries.values()]
    if kind in ("csv", "xlsx"):
        return (tables.to_csv if kind == "csv" else tables.to_xlsx)(spreadsheet.write_rows(skills))
    entries = catalogue_file.write_entries(catalogue.domains.values(), skills)
    return (
        documents.as_yaml(entries) if kind == "yaml" else json.dumps(entries, ensure_ascii=False, indent=2) + "\n"
    ).encode()
