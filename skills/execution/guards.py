"""What keeps a call from running although it is well-formed: repeats, rate limits and a skill that keeps failing."""

import logging

from django.core.cache import cache
from django.utils.translation import gettext as _

from accounts.rates import seconds_until_allowed
from skills.definitions.results import Code, Status, pipeline_error
from skills.models import Call

logger = logging.getLogger(__name__)

FAILURES_TO_PAUSE = 5
PAUSE_SECONDS = 30


def refuse_repeat(call: Call) -> None:
    """The same call twice in a turn runs once, unless something could make the second come out differently."""
    if call.parent_id and not call.is_write:
        return
    turn = Call.objects.filter(trace=call.trace).only(
        "parent", "status", "code", "write_started", "created_at", "hints"
    )
    for twin in turn.filter(digest=call.digest).exclude(pk=call.pk):
        if twin.may_have_written or (
            not (call.parent_id or twin.parent_id)
            and not twin.hints.get("lookup")
            and twin.created_at < call.created_at
            and twin.status != Status.RETRIABLE
            and twin.code != Code.REPEATED_CALL
            and (call.is_write or not turn.filter(write_started=True, finished_at__gt=twin.created_at).exists())
        ):
            raise pipeline_error(
                Code.REPEATED_CALL, _("This exact call was already made in this turn. Use its result.")
            )


def refuse_over_rate(call: Call, rate: str) -> None:
    if rate and (seconds := seconds_until_allowed(rate, "skill", call.skill_id, call.user_id)):
        message = _("This is limited to %(rate)s. Try again in %(seconds)d seconds.")
        raise pipeline_error(Code.RATE_LIMITED, message % {"rate": rate, "seconds": seconds})


def refuse_while_failing(call: Call) -> None:
    if cache.get(f"paused:{call.revision_id}"):
        raise pipeline_error(
            Code.UNAVAILABLE, _("This has been failing, so it is paused for a moment. Try again shortly.")
        )


def record_outcome(call: Call, *, failed: bool) -> None:
    """After a pause, one more failure is enough to start the next."""
    key = f"failures:{call.revision_id}"
    if not failed:
        cache.delete(key)
        return
    failures = cache.get(key, 0) + 1
    cache.set(key, failures, PAUSE_SECONDS * 10)
    if failures >= FAILURES_TO_PAUSE:
        logger.warning("%s failed %d times in a row, and is paused for %d s.", call.name, failures, PAUSE_SECONDS)
        cache.set(f"paused:{call.revision_id}", True, PAUSE_SECONDS)
