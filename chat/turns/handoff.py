"""Passing a conversation to a person and back, so that nobody is left waiting for good."""

from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.contrib.auth.models import User
from django.core.cache import cache
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When
from django.shortcuts import get_object_or_404
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from accounts.roles import Role, members
from chat import access
from chat.models import Conversation, Event, Outcome, Turn
from chat.streaming import events
from chat.turns import lifecycle
from chat.turns.summaries import summarise_turn
from skills.execution import call_state
from skills.jobs import leases
from skills.lib.errors import Conflict
from skills.models import Assistant

IDLE_FACTOR = 3
"""An answered hand-off ends after a silence this many times as long as a user waits for an answer."""
TYPING_SECONDS = 180
"""How long a hand-off stays open after support last typed in it."""


def ending() -> lifecycle.TurnEnding:
    """How a turn ends in which the model asked for a person."""
    if not members(Role.SUPPORT).exists():
        return lifecycle.TurnEnding(_nobody_there())
    return lifecycle.TurnEnding(_("I've asked a person to help. They will reply here."), Outcome.HANDED_OFF)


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
    with leases.lock_scope(conversation.pk):
        conversation.refresh_from_db()
        if conversation.handed_off_at:
            raise Conflict(_("This conversation is with a person already."))
        if not members(Role.SUPPORT).exists():
            events.append(conversation.pk, "message.created", role="assistant", text=_nobody_there())
            return False
        start(conversation.pk)
        if turn := lifecycle.active_turn(conversation):
            lifecycle.interrupt(turn, call_state.stopped(), lifecycle.TurnEnding(outcome=Outcome.HANDED_OFF))
    return True


def _with_answered(conversations: QuerySet[Conversation]) -> QuerySet[Conversation]:
    """Add `answered`: whether a person has replied since the hand-off began."""
    replies = Turn.objects.filter(scope=OuterRef("pk"), kind=Turn.Kind.STAFF, started_at__gte=OuterRef("handed_off_at"))
    return conversations.annotate(answered=Exists(replies))


def queue(staff: User) -> QuerySet[Conversation]:
    """New requests, then users who have written again, each by longest wait. Then the rest, the latest first."""
    rank = Case(When(answer_by=None, then=2), When(answered=True, then=1), default=0)
    conversations = _with_answered(access.handed_off(staff)).select_related("user__identity")
    return conversations.order_by(rank, "answer_by", "-updated_at", "pk")


def _typing_key(conversation_id: UUID) -> str:
    return f"support-typing:{conversation_id}"


def note_typing(staff: User, conversation_id: UUID) -> None:
    """Keep the hand-off from timing out while a reply is being written."""
    conversation = get_object_or_404(access.handed_off(staff), pk=conversation_id)
    cache.set(_typing_key(conversation.pk), True, TYPING_SECONDS)


def reply(staff: User, conversation_id: UUID, text: str, client_id: str = "") -> None:
    """Send a person's reply. One with a `client_id` that was sent before isn't sent again."""
    with leases.lock_scope(conversation_id):
        conversation = get_object_or_404(access.handed_off(staff), pk=conversation_id)
        if client_id and Event.objects.filter(conversation=conversation, client_id=client_id).exists():
            return
        # As a turn too, so that the agent knows later what was said.
        turn = Turn(scope_id=conversation.pk, kind=Turn.Kind.STAFF, text=text, started_at=timezone.now())
        turn.state, turn.outcome, turn.digest = Turn.State.FINISHED, Outcome.HANDED_OFF, summarise_turn(turn)
        turn.save(force_insert=True)
        Conversation.objects.filter(pk=conversation.pk).update(answer_by=None, unread=True, updated_at=timezone.now())
        events.append(
            conversation.pk, "message.created", role="staff", text=text, name=staff.first_name, client_id=client_id
        )
    cache.delete(_typing_key(conversation_id))


def hand_back(user: User, conversation_id: UUID) -> None:
    """By the person who took over, or by the user who would rather have the assistant."""
    with leases.lock_scope(conversation_id):
        conversation = access.readable_conversation(user, conversation_id)
        if not conversation.handed_off_at:
            raise Conflict(_("This conversation isn't with a person."))
        _end(conversation, "user" if conversation.user_id == user.pk else "staff")


def end_overdue() -> None:
    """End the hand-offs that nobody answered in time, and those in which both sides have gone quiet."""
    now = timezone.now()
    quiet_since = now - IDLE_FACTOR * timedelta(seconds=settings.ENV.SKILLDESK_HANDOFF_SECONDS)
    overdue = Conversation.objects.filter(
        Q(answer_by__lte=now) | Q(answer_by=None, updated_at__lte=quiet_since), handed_off_at__lte=now
    )
    for conversation_id in overdue.values_list("pk", flat=True)[:100]:
        if not cache.get(_typing_key(conversation_id)):
            with leases.lock_scope(conversation_id):
                if conversation := _with_answered(overdue).filter(pk=conversation_id).first():
                    _time_out(conversation)


def _time_out(conversation: Conversation) -> None:
    """Only a user whom no person has answered is told that nobody is there."""
    asked = Turn.objects.filter(scope=conversation.pk, kind=Turn.Kind.MESSAGE).order_by("started_at").last()
    with translation.override(asked.language if asked else settings.LANGUAGE_CODE):
        if not conversation.answered:  # type: ignore[attr-defined]
            _end(conversation, "timeout", _nobody_there())
        elif conversation.answer_by:  # The user wrote last: perhaps their thanks, perhaps another question.
            parting = _("Support has left this conversation. If you need more, ask me, or ask for a person again.")
            _end(conversation, "idle", parting)
        else:
            _end(conversation, "idle")


def _end(conversation: Conversation, reason: str, parting: str = "") -> None:
    Conversation.objects.filter(pk=conversation.pk).update(handed_off_at=None, handoff_reason="", answer_by=None)
    events.append(conversation.pk, "handoff.ended", reason=reason)
    cache.delete(_typing_key(conversation.pk))
    if parting:
        Conversation.objects.filter(pk=conversation.pk).update(unread=True)
        events.append(conversation.pk, "message.created", role="assistant", text=parting)
    lifecycle.begin_next(conversation.pk)
