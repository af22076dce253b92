"""The changes that a call's row goes through. Each happens under its scope's lock, and is announced by signal."""

import logging
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.contrib.auth.models import User
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from skills.catalogue.snapshot import Catalogue
from skills.definitions.arguments import Arguments, coerce, with_defaults
from skills.definitions.results import Code, Result, outcome_unknown_error, pipeline_error
from skills.execution import signals, usage
from skills.execution.flow_results import interrupted_flow
from skills.jobs import leases, workers
from skills.lib.shorten import clip, json_byte_size, json_length, shorten
from skills.lib.storable import content_hash, storable_text, to_storable
from skills.models import Call, Entrance, Reason

logger = logging.getLogger(__name__)

MAX_RESULT_BYTES = 4 * 1024 * 1024
SLOW_MS = 3000
SETTLED_BY_PIPELINE = ["skill", "revision", "is_write", "summary_only", "fingerprint", "duration_ms"]


@dataclass(frozen=True)
class Caller:
    """Who calls, from where, and as part of what."""

    user: User
    entrance: str
    traffic: str
    language: str
    time_zone: str
    scope_id: UUID
    trace: UUID = field(default_factory=uuid4)
    in_turn: bool = False
    parent: Call | None = None

    @classmethod
    def inside(cls, call: Call) -> "Caller":
        shared = (call.traffic, call.language, call.time_zone, call.scope_id, call.trace, call.in_turn)
        return cls(call.user, Entrance.STEP, *shared, parent=call)


@dataclass(frozen=True)
class Wait:
    reason: Reason
    question: dict[str, Any] = field(default_factory=dict)
    seconds: float | None = None
    steps: tuple[UUID, ...] = ()
    """For a flow that waits only because these steps of it do."""


def open_call(name: str, arguments: Arguments, caller: Caller, catalogue: Catalogue, **fields: Any) -> Call:
    """Record that a call was asked for. Whether it may run is the pipeline's business."""
    call = Call(name=clip(storable_text(name), 200), **vars(caller), **fields)
    set_arguments(call, arguments, catalogue)
    call.save(force_insert=True)
    signals.call_started.send(Call, call=call)
    return call


def set_arguments(call: Call, arguments: Arguments, catalogue: Catalogue) -> None:
    call.arguments = meant = to_storable(arguments)
    if entry := catalogue.find(call.name):
        call.name, call.skill_id, call.revision_id = entry.name, entry.id, entry.revision_id
        call.is_write = catalogue.writes(entry)
        call.arguments = coerce(call.arguments, entry.definition.parameters)
        meant = with_defaults(call.arguments, entry.definition.parameters)
    call.digest = content_hash([call.name, meant])


def start_waiting(call: Call, wait: Wait) -> None:
    if (
        Call.objects.filter(pk=call.pk).exclude(finished_at=None).exists()
    ):  # Its callback came before its handler ended.
        call.refresh_from_db()
        return
    if wait.steps and Call.objects.filter(pk__in=wait.steps, waiting="").exists():  # One was answered just now.
        return
    seconds = wait.seconds or settings.ENV.SKILLDESK_WAIT_SECONDS
    call.waiting, call.question = wait.reason, wait.question
    call.expires_at = None if wait.steps else timezone.now() + timedelta(seconds=seconds)
    call.save(update_fields=["waiting", "question", "expires_at", *SETTLED_BY_PIPELINE])
    if not wait.steps and wait.reason != Reason.BACKGROUND:
        signals.call_waiting.send(Call, call=call)


def move_to_background(call: Call) -> None:
    """Send a call to the background, where it goes on under a lease of its own."""
    call.background = True
    call.save(update_fields=["background", *SETTLED_BY_PIPELINE])
    leases.revoke(call)
    leases.enqueue(call)
    workers.dispatch(call)
    signals.call_waiting.send(Call, call=call)


def finish(call: Call, result: Result) -> None:
    """Give a call its one result. A call that has one keeps it."""
    for child in call.children.filter(finished_at=None):
        abort(child, stopped())
    shaped = shorten(to_storable(result.as_json()), MAX_RESULT_BYTES, json_byte_size)
    shaped["code"] = shaped["code"] and clip(shaped["code"], 100)
    fields = {
        "result": shaped | ({"data": None} if call.summary_only else {}),
        "withheld": shaped["data"] if call.summary_only else None,
        "summary_only": call.summary_only,
        "status": shaped["status"],
        "code": shaped["code"] or "",
        "finished_at": timezone.now(),
        "waiting": "",
        "expires_at": None,
        "callback": "",
        "duration_ms": call.duration_ms,
        "slow": call.duration_ms > SLOW_MS and not call.lineage()[-1].background,
        "cut": not call.summary_only and json_length(shaped) > settings.ENV.SKILLDESK_RESULT_CHARS,
        "revision_id": call.revision_id,
    }
    if not Call.objects.filter(pk=call.pk, finished_at=None).update(**fields, held=False, due_at=None):
        call.refresh_from_db()
        return
    vars(call).update(fields)
    usage.count_call(call)
    logger.info("Call %s to %s: %s in %d ms", call.id, call.name, call.code or call.status, call.duration_ms)
    signals.call_finished.send(Call, call=call)


def abort(call: Call, result: Result) -> None:
    """End a call from outside. If a write of its own had started, nobody knows what came of it."""
    with translation.override(call.language):
        finish(call, outcome_unknown() if call.write_started else with_steps(call, result))


def with_steps(call: Call, result: Result) -> Result:
    """For a flow that ends early: end its open steps too, and add what the others have done."""
    steps = list(call.children.exclude(step="").order_by("created_at"))
    for step in steps:
        if not step.finished:
            abort(step, result)
    return interrupted_flow(result, steps) if steps else result


def stopped() -> Result:
    return pipeline_error(Code.STOPPED, _("Stopped before it finished.")).result()


def declined() -> Result:
    return pipeline_error(Code.DECLINED, _("You declined this, so it wasn't done.")).result()


def outcome_unknown() -> Result:
    return outcome_unknown_error().result()


def wake(call: Call) -> None:
    """A call's wait is over: let the flows above it, and whatever conducts them, go on."""
    *_steps, root = lineage = call.lineage()
    Call.objects.filter(pk__in=[link.pk for link in lineage], finished_at=None).update(waiting="", expires_at=None)
    if (root.background or not root.in_turn) and not root.finished and leases.enqueue(root):
        workers.dispatch(root)
    signals.call_woken.send(Call, call=call)
