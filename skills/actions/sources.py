"""Keeping an eye on MCP servers. What a server has changed waits for an operator."""

from dataclasses import replace

from django.contrib.auth.models import User
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.roles import Role, has_role
from skills.actions import files
from skills.catalogue import store
from skills.catalogue.editing import Edit
from skills.catalogue.snapshot import current_catalogue
from skills.definitions.definition import Invalid
from skills.definitions.results import SkillError
from skills.importers import tool_lists
from skills.importers.formats import ParsedFile
from skills.importers.source_contents import SourceContents
from skills.importers.sources import differs_from_baseline
from skills.models import Source
from skills.outbound.mcp_config import ServerConfig


def refresh(source: Source) -> None:
    """Ask a server for its tools, and note how it is. The catalogue doesn't change."""
    try:
        config = ServerConfig.from_encrypted(source.connection)
        offer = tool_lists.mcp_source_contents(source.name, config, tool_lists.fetch_tool_list(source.name, config))
    except (Invalid, SkillError) as error:
        source.problem = str(error)
    else:
        source.problem, source.pending = "", offer.listing if _differs(offer, source) else None
    source.checked_at = timezone.now()
    source.save(update_fields=["problem", "pending", "checked_at"])


def _differs(offer: SourceContents, source: Source) -> bool:
    rows = store.skill_rows(source.names.values())
    own = {key: rows[name] for key, name in source.names.items() if name in rows and rows[name].origin == source.name}
    return bool(offer.skills.keys() - source.names.keys()) or any(
        row.missing == (key in offer.skills)
        or (key in offer.skills and differs_from_baseline(row, offer.skills[key].model_copy(update={"name": row.name})))
        for key, row in own.items()
        if not row.retired_at
    )


def edit_accepting_changes(source: Source, user: User) -> tuple[Edit, list[str]]:
    """The edit that takes the waiting changes, as they were listed. Tools that were left out before stay out."""
    offer = tool_lists.mcp_source_contents(
        source.name, ServerConfig.from_encrypted(source.connection), source.pending or []
    )
    held = [] if has_role(user, Role.ADMIN) else [key for key in offer.skills if key not in source.names]
    offer.skills = {key: skill for key, skill in offer.skills.items() if key not in held}
    skills = current_catalogue()
    chosen = [key for key in offer.skills if key not in source.names or source.names[key] in skills.entries]
    edit, notes = files.as_edit(ParsedFile(sources=[offer]), skills, files.Options(only=chosen or ["-"], accept=True))
    if held:
        notes.append(_("New tools wait for an administrator: %(names)s.") % {"names": ", ".join(held)})
        changes = [replace(change, columns={**change.columns, "pending": source.pending}) for change in edit.sources]
        edit = replace(edit, sources=changes)
    return edit, notes


def refresh_all() -> None:
    for source in Source.objects.filter(kind=Source.Kind.MCP):
        refresh(source)
