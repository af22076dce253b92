"""Reads SKILL.md files, alone, in folders or zipped, as `text` skills. Nothing is unpacked, and no script runs."""

import io
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath

import regex
from django.utils.translation import gettext as _

from skills.definitions.definition import Invalid
from skills.importers import parsing
from skills.importers.source_contents import Fields, SourceContents, join_paragraphs, snake_case
from skills.importers.tables import MAX_UNPACKED_BYTES
from skills.models import Source

FILE_NAME = "skill.md"
MAX_MEMBERS = 20_000

_FRONT_MATTER = regex.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", regex.DOTALL | regex.MULTILINE)


def read_file(content: bytes, location: str) -> SourceContents:
    contents = _read_files({"SKILL.md": lambda: content}, PurePosixPath(location).parent.name, location)
    return replace(contents, title=contents.title or next(iter(contents.skills)))


def read_folder(folder: Path) -> SourceContents:
    inside = (path for path in sorted(folder.rglob("*.[mM][dD]")) if path.resolve().is_relative_to(folder))
    files = {
        str(path.relative_to(folder)): partial(parsing.read_bytes, path)
        for path in inside
        if path.name.lower() == FILE_NAME
    }
    return _read_files(files, folder.name, str(folder))


def read_zip(content: bytes, title: str, location: str) -> SourceContents:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        members = archive.infolist()
        wanted = [member for member in members if PureWindowsPath(member.filename).name.lower() == FILE_NAME]
        if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            message = _("The archive unpacks to more than %(limit)d MB or %(count)d files.")
            raise parsing.unreadable_file(message % {"limit": MAX_UNPACKED_BYTES >> 20, "count": MAX_MEMBERS})
        parsing.check_size(sum(member.file_size for member in wanted))
        for path in (PureWindowsPath(member.filename) for member in members):
            if path.anchor or ".." in path.parts:
                raise parsing.unreadable_file(
                    _("The archive reaches outside its folder: %(path)s.") % {"path": path.as_posix()}
                )
        # Read only as much as each member declares, since a forged archive can hold far more.
        files = {member.filename: archive.open(member).read(member.file_size) for member in wanted}
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError) as error:
        raise parsing.unreadable_file(_("The archive can't be read: %(cause)s.") % {"cause": error}) from None
    return _read_files({path: partial(bytes, text) for path, text in files.items()}, title, location)


def _read_files(files: Mapping[str, Callable[[], bytes]], title: str, location: str) -> SourceContents:
    if not files:
        raise parsing.unreadable_file(_("There is no SKILL.md in it."))
    contents = SourceContents(Source.Kind.SKILL_MD, title, location)
    for path, content in files.items():
        try:
            fields = _parse_skill_md(parsing.decode(content()))
        except Invalid as error:
            contents.skip(path, error)
        else:
            contents.add(fields["name"], fields.copy)
    return contents.require_skills()


def _parse_skill_md(text: str) -> Fields:
    parts = _FRONT_MATTER.match(text.replace("\r\n", "\n").replace("\r", "\n"))
    head = parsing.parse_json_or_yaml("\n" + parts[1]) if parts else None
    if not (parts and isinstance(head, dict) and head.get("name") and join_paragraphs(head.get("description"))):
        raise parsing.unreadable_file(_("it must start with a `name` and a `description` between two lines of ---"))
    description = join_paragraphs(head["description"])
    return {"name": snake_case(str(head["name"])), "description": description, "text": parts[2].strip() or description}
