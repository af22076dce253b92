"""Passing a conversation to a person and back, so that nobody is left waiting for good."""

from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.contrib.auth.models import User
from django.shortcuts import get_object_or_404
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from accounts.roles import Role, members
from chat import access, events, lifecycle
from chat.digest import digest
from chat.models import Conversation, Outcome, Turn
from skills import leases, ledger
from skills.errors import Conflict
from skills.models import Assistant


def ending() -> lifecycle.Ending:
    """How a turn ends in which the model asked for a person."""
    if not members(Role.SUPPORT).exists():
        return lifecycle.Ending(_nobody_there())
    return lifecycle.Ending(_("I've asked a person to help. They will reply here."), Outcome.HANDED_OFF)


def _nobody_there() -> str:
    return Assistant.current().contact or _("Nobody is available to take over just now. I'm still here to help.")


def answer_by() -> datetime:
    return timezone.now() + timedelta(seconds=settings.ENV.SKILLDESK_HANDOFF_SECONDS)


def start(conversation_id: UUID, reason: str = "", turn_id: UUID | None = None) -> None:
    fields = {"handed_off_at": timezone.now(), "handoff_reason": reason, "answer_by": answer_by()}
    Conversation.objects.filter(pk=conversation_id).update(**fields)
    events.append(conversation_id, "handoff.started", turn_id)


def ask_for_a_person(user: User, conversation_id: UUID) -> bool:
    """False if there is no support staff. The user then gets the contact text."""
    conversation = access.own_conversation(user, conversation_id)
    with leases.locked(conversation.pk):
        conversation.refresh_from_db()
        if conversation.handed_off_at:
            raise Conflict(_("This conversation is with a person already."))
        if not members(Role.SUPPORT).exists():
            events.append(conversation.pk, "message.created", role="assistant", text=_nobody_there())
            return False
        start(conversation.pk)
        if turn := lifecycle.active_turn(conversation):
            lifecycle.interrupt(turn, ledger.stopped(), lifecycle.Ending(outcome=Outcome.HANDED_OFF))
    return True


def reply(staff: User, conversation_id: UUID, text: str) -> None:
    with leases.locked(conversation_id):
        conversation = get_object_or_404(access.handed_off(staff), pk=conversation_id)
        # As a turn too, so that the agent knows later what was said.
        turn = Turn(scope_id=conversation.pk, kind=Turn.Kind.STAFF, text=text, started_at=timezone.now())
        turn.state, turn.outcome, turn.digest = Turn.State.FINISHED, Outcome.HANDED_OFF, digest(turn)
        turn.save(force_insert=True)
        Conversation.objects.filter(pk=conversation.pk).update(answer_by=None, unread=True, updated_at=timezone.now())
        events.append(conversation.pk, "message.created", role="staff", text=text, name=staff.first_name)


def hand_back(user: User, conversation_id: UUID) -> None:
    """By the person who took over, or by the user who would rather have the assistant."""
    with leases.locked(conversation_id):
        conversation = access.readable_conversation(user, conversation_id)
        if not conversation.handed_off_at:
            raise Conflict(_("This conversation isn't with a person."))
        _end(conversation, "user" if conversation.user_id == user.pk else "staff")


def end_unanswered() -> None:
    overdue = Conversation.objects.filter(answer_by__lte=timezone.now())
    for conversation in overdue[:100]:
        asked = Turn.objects.filter(scope=conversation.pk, kind=Turn.Kind.MESSAGE).order_by("started_at").last()
        with leases.locked(conversation.pk), translation.override(asked.language if asked else settings.LANGUAGE_CODE):
            if overdue.filter(pk=conversation.pk).update(unread=True):
                _end(conversation, "timeout", _nobody_there())


def _end(conversation: Conversation, reason: str, parting: str = "") -> None:
    Conversation.objects.filter(pk=conversation.pk).update(handed_off_at=None, handoff_reason="", answer_by=None)
    events.append(conversation.pk, "handoff.ended", reason=reason)
    if parting:
        events.append(conversation.pk, "message.created", role="assistant", text=parting)
    lifecycle.begin_next(conversation.pk)
