"""The questions put to a user (approvals, forms and choices), and which of them a message can answer.

A message's `seen` is the latest event that its writer had been shown. None means that the client doesn't say.
"""

from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from chat.models import Event, Turn
from skills.definitions.results import Code, pipeline_error
from skills.execution import call_state
from skills.models import Call, Reason


def _open_questions(conversation_id: UUID) -> QuerySet[Call]:
    reasons = [Reason.APPROVAL, Reason.INPUT]
    return Call.objects.filter(scope=conversation_id, finished_at=None, waiting__in=reasons).order_by("created_at")


def _asked_at(call: Call) -> int:
    """The number of the event that last showed this call's question."""
    waits = Event.objects.filter(conversation=call.scope_id, turn=call.trace, type="call.waiting").order_by("-seq")
    return next((event.seq for event in waits if event.data["call"] == str(call.id)), 0)


def _was_seen(call: Call, seen: int | None) -> bool:
    return seen is None or _asked_at(call) <= seen


def _was_passed_over(call: Call) -> bool:
    """Whether the user has seen this question and written about something else."""
    asked_at = _asked_at(call)
    later = Event.objects.filter(conversation=call.scope_id, type="message.created", seq__gt=asked_at)
    return any((event.data.get("seen") or 0) >= asked_at for event in later)


def answerable_forms(conversation_id: UUID, seen: int | None) -> list[Call]:
    """The forms that a typed message may fill in, those of the paused turn first."""
    forms = _open_questions(conversation_id).filter(waiting=Reason.INPUT, expires_at__gt=timezone.now())
    return [
        call
        for call in forms.order_by("background", "created_at")
        if _was_seen(call, seen) and not (call.background and _was_passed_over(call))
    ]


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
            older.background = False  # It needs no turn to report it.
            older.save(update_fields=["background"])
            call_state.abort(older, pipeline_error(Code.STOPPED, _("This is asked again below.")).result())
