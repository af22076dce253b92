"""Editing the catalogue."""

from collections.abc import Callable

from django.contrib.auth.models import User
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.roles import Role, require_role
from skills import catalogue, editing, store
from skills.audit.privacy import Viewer
from skills.cases import preview as previewing
from skills.cases.preview import Preview
from skills.catalogue import Catalogue
from skills.editing import Edit, Proposal, SourceChange
from skills.errors import Conflict
from skills.merge import differences
from skills.models import Skill, Source

ATTEMPTS = 3


def propose(author: User | None, edit: Edit, skills: Catalogue | None = None) -> Proposal:
    if author:
        require_role(author, Role.OPERATOR)
    proposal = editing.propose(edit, skills or catalogue.current())
    editing.authorise(author, proposal)
    return proposal


def save(
    author: User | None, edit: Edit, reason: str = "", check: Callable[[Proposal], bool] = lambda proposal: False
) -> Proposal:
    """Store an edit whole, or not at all. `check` may refuse it by raising, and returns whether it was forced through.

    Checking is slow, so it happens outside the lock, and again if someone else wrote meanwhile.
    """
    for _attempt in range(ATTEMPTS):
        proposal = propose(author, edit)
        if not proposal:
            return proposal
        note = store.Note(author, reason, forced=check(proposal))
        with store.locked() as version:
            if proposal.before.version in (version.token, None):
                write(proposal, note)
                return proposal
    raise Conflict(_("The catalogue keeps changing under this edit. Try again."))


def preview(author: User | None, edit: Edit) -> Preview:
    proposal = propose(author, edit)
    return previewing.preview(proposal, Viewer.of(author, proposal.after))


class WouldBreak(Conflict):
    def __init__(self, found: Preview) -> None:
        super().__init__(_("This edit would break cases that pass now. Change it, or force it."), **found.as_json())
        self.preview = found


def save_checked(author: User, edit: Edit, reason: str = "", force: bool = False) -> Proposal:
    """Refuse an edit that breaks a passing case, unless it is forced, which its revision then records."""

    def breaks_cases(proposal: Proposal) -> bool:
        viewer = Viewer.of(author, proposal.after)
        broken = bool(previewing.preview(proposal, viewer, with_messages=False).broken)
        if broken and not force:
            raise WouldBreak(previewing.preview(proposal, viewer))
        return broken

    return save(author, edit, reason, breaks_cases)


def write(proposal: Proposal, note: store.Note) -> None:
    for domain in proposal.domains:
        store.write_domain(domain)
    rows = store.rows(definition.name for definition in proposal.skills)
    for definition in proposal.skills:
        if row := rows.get(definition.name):
            if row.retired_at and row.kind != definition.kind:
                row.origin, row.baseline, row.missing = "", None, False  # The name was free, and this is a new skill.
            row.retired_at = None
            row.clashes = [
                name for name in row.clashes if name not in differences(row.definition.as_json(), definition.as_json())
            ]
    store.write_skills([(rows.get(definition.name, Skill()), definition) for definition in proposal.skills], note)
    for source in proposal.sources:
        _write_source(source)
    if proposal.retired:
        Skill.objects.filter(name__in=proposal.retired).update(retired_at=timezone.now())
        store.announce()


def _write_source(change: SourceChange) -> None:
    Source.objects.update_or_create(
        name=change.name, defaults={**change.columns, "problem": "", "checked_at": timezone.now()}
    )
    for name, state in change.skills.items():
        Skill.objects.filter(name=name).update(origin=change.name, missing=False, **state)
    Skill.objects.filter(name__in=change.gone).update(missing=True)
    store.announce()
