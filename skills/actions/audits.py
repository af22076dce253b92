"""Acting on an audit. Reviewers propose. Operators apply and undo."""

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from accounts.roles import Role, require_role
from skills import catalogue, editing, store
from skills.actions import catalogue as saving
from skills.audit.privacy import Viewer
from skills.audit.remedies import REMEDIES, Given
from skills.cases import preview as previewing
from skills.editing import Edit, Proposal
from skills.errors import Conflict
from skills.models import AuditAction, RoutingRecord, Skill

State = AuditAction.State


def rehearse(user: User, kind: str, given: Given) -> tuple[Proposal, previewing.Preview]:
    require_role(user, Role.REVIEWER)
    skills = catalogue.current()
    proposal = editing.propose(REMEDIES[kind](skills, given), skills)
    return proposal, previewing.preview(proposal, Viewer.of(user, proposal.after))


def propose(user: User, kind: str, given: Given, reason: str, record: RoutingRecord | None = None) -> AuditAction:
    require_role(user, Role.REVIEWER)
    skills = catalogue.current()
    editing.propose(REMEDIES[kind](skills, given), skills)
    return AuditAction.objects.create(kind=kind, arguments=given, reason=reason[:500], proposed_by=user, record=record)


def apply(user: User, action: AuditAction, *, force: bool = False) -> None:
    """The action may be one that was proposed, or a new one that isn't saved yet."""
    if action.state != State.PROPOSED:
        raise Conflict(_("Someone has decided this already."))
    edit = REMEDIES[action.kind](catalogue.current(), action.arguments)
    proposal = saving.save_checked(user, edit, action.reason or f"Audit: {action.kind}", force)
    names = [*(skill.name for skill in proposal.skills), *proposal.retired]
    action.before = {name: (old := proposal.old(name)) and old.as_json() for name in names}
    action.state, action.decided_by, action.revisions = State.APPLIED, user, _standing(names)
    action.arguments, action.record = action.subject, None
    action.save()


def _standing(names: list[str]) -> dict[str, list[object]]:
    rows = Skill.objects.filter(name__in=names).values_list("name", "revision", "retired_at")
    return {name: [str(revision), bool(retired)] for name, revision, retired in rows}


def can_undo(action: AuditAction) -> bool:
    return action.state == State.APPLIED and _standing(list(action.revisions)) == action.revisions


def undo(user: User, action: AuditAction) -> None:
    """It only puts back what was there, so it needs neither a preview nor an administrator."""
    require_role(user, Role.OPERATOR)
    with store.locked():
        action.refresh_from_db()
        if not can_undo(action):
            raise Conflict(_("These skills have been edited since, so this can't be undone."))
        edit = Edit(
            {name: old for name, old in action.before.items() if old},
            retire=[name for name, old in action.before.items() if not old],
        )
        saving.write(editing.propose(edit, catalogue.current()), store.Note(user, f"Undone: {action.kind}"))
        action.state, action.decided_by = State.UNDONE, user
        action.save()


def reject(user: User, action: AuditAction) -> None:
    require_role(user, Role.OPERATOR)
    AuditAction.objects.filter(pk=action.pk, state=State.PROPOSED).update(
        state=State.REJECTED, decided_by=user, arguments=action.subject, record=None
    )


def review(user: User, record: RoutingRecord, skill: str = "") -> None:
    """Take a message off the queue, noting the skill that it should have gone to."""
    require_role(user, Role.REVIEWER)
    corrected = skill if skill and skill not in record.chosen else record.corrected_to
    RoutingRecord.objects.filter(pk=record.pk).update(
        awaits_review=False, corrected_to=corrected, contested=record.contested or bool(corrected)
    )
