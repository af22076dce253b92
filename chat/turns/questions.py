"""The questions put to a user (approvals, forms and choices), and which of them a message can answer.

A message's `seen` is the latest event that its writer had been shown. None means that the client doesn't say.
"""

from uuid import UUID

import regex
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from chat.models import Conversation, Event, Turn
from skills.definitions.results import Code, Result, pipeline_error
from skills.execution import call_state
from skills.jobs import leases
from skills.models import Call, Reason

MAX_EVENTS_READ = 50

_QUESTION_MARK = regex.compile(r"\?(?![\w&=])|？|[吗呢]\W*$", regex.MULTILINE)


def _open_questions(conversation_id: UUID) -> QuerySet[Call]:
    reasons = [Reason.APPROVAL, Reason.INPUT]
    return Call.objects.filter(scope=conversation_id, finished_at=None, waiting__in=reasons).order_by("created_at")


def _asked_at(call: Call) -> int:
    """The number of the event that last showed this call's question."""
    waits = Event.objects.filter(conversation=call.scope_id, turn=call.trace, type="call.waiting").order_by("-seq")
    return next((event.seq for event in waits if event.data["call"] == str(call.id)), 0)


def _was_seen(call: Call, seen: int | None) -> bool:
    return seen is None or _asked_at(call) <= seen


def asks_a_question(text: str) -> bool:
    return bool(_QUESTION_MARK.search(text))


def answerable_forms(conversation_id: UUID, seen: int | None) -> list[Call]:
    """The forms that a typed message may fill in: the paused turn's. One that was left open is answered on its card."""
    forms = _open_questions(conversation_id).filter(waiting=Reason.INPUT, expires_at__gt=timezone.now())
    return [call for call in forms.filter(background=False) if _was_seen(call, seen)]


def answerable_approvals(conversation: Conversation, seen: int | None) -> list[Call]:
    """The open approvals, if the message's writer had seen them all and nothing else has been asked since."""
    if seen is None or conversation.handed_off_at:
        return []
    unanswered = list(_open_questions(conversation.pk).filter(expires_at__gt=timezone.now()))
    approvals = [call for call in unanswered if call.waiting == Reason.APPROVAL]
    if not approvals or any(call.waiting == Reason.INPUT and not call.background for call in unanswered):
        return []
    asked_at = max(map(_asked_at, approvals))
    return approvals if asked_at <= seen and not _was_more_asked(conversation.pk, asked_at, seen) else []


def _was_more_asked(conversation_id: UUID, after: int, seen: int) -> bool:
    """Whether a yes could be meant for something later: the last reply that its writer saw, or any since."""
    later = Event.objects.filter(conversation=conversation_id, seq__gt=after)
    for event in later.filter(type__in=["message.created", "choice.offered"]).order_by("-seq")[:MAX_EVENTS_READ]:
        if event.data.get("role") != "user":
            if event.type == "choice.offered" or asks_a_question(event.text):
                return True
            if event.seq <= seen:
                break
    return False


def choices_were_seen(turn: Turn, seen: int | None) -> bool:
    offers = Event.objects.filter(conversation=turn.scope_id, turn=turn.id, type="choice.offered")
    return seen is None or offers.filter(seq__lte=seen).exists()


def to_leave_open(paused: Turn, seen: int | None) -> list[Call]:
    """The calls that outlast their paused turn when a message doesn't answer them: approvals, and unseen forms."""
    if seen is None:
        return []
    calls = _open_questions(paused.scope_id).filter(trace=paused.id, parent=None, background=False)
    return [call for call in calls if call.waiting == Reason.APPROVAL or not _was_seen(call, seen)]


def decline_all(conversation_id: UUID) -> None:
    """Decline the questions that no paused turn holds: those left open, and those of background flows."""
    for call in _open_questions(conversation_id).exclude(expires_at=None):
        call_state.abort(call, call_state.declined_result())
        call_state.resume(call)


def withdraw_duplicates(call: Call) -> None:
    """End any approval that was left open for the same request, so that one request never has two cards."""
    root = call.lineage()[-1]
    same = _open_questions(call.scope_id).filter(digest=root.digest, parent=None, waiting=Reason.APPROVAL)
    for older in same.exclude(pk=root.pk):
        if older.hints.get("left_open") and not older.held:
            withdraw(older, pipeline_error(Code.STOPPED, _("This is asked again below.")).result())


def withdraw(call: Call, result: Result) -> None:
    """End a call that outlasted its turn, without starting a turn to report that."""
    leases.revoke(call)
    call.background = False
    call.save(update_fields=["background"])
    call_state.abort(call, result)
