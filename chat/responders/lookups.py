"""Direct mode's use of a parameter's lookup: one match is taken, and several are offered to pick from."""

from dataclasses import dataclass, field
from typing import Any

from chat.turns import rounds
from chat.turns.attempt import CallRequest, TurnAttempt
from skills.definitions.arguments import Arguments
from skills.definitions.params import lookup_of
from skills.definitions.results import Status
from skills.execution import call_state
from skills.lib.storable import content_hash
from skills.llm.messages import ToolUse
from skills.llm.tools import tool_name
from skills.models import Call, Reason
from skills.routing.extraction.lookups import matches


@dataclass(frozen=True)
class LookupResult:
    arguments: Arguments = field(default_factory=dict)
    options: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What to add to the parameter's field in the form."""


def look_up(run: TurnAttempt, skill: str, parameter: str, search: Arguments) -> LookupResult:
    definition = run.view.catalogue.definition(skill)
    rule = definition.properties.get(parameter, {}) if definition else {}
    if not (lookup := lookup_of(rule)):
        return LookupResult()
    key = content_hash([lookup.skill, search])  # Two requests that need the same lookup share it.
    if not any(use.key == key for use in rounds.uses(run.turn)):
        run.commit_round([CallRequest(ToolUse(tool_name(lookup.skill), search), lookup.skill, key, {"lookup": True})])
    run.advance_calls()
    call = Call.objects.get(pk=next(use.call for use in rounds.uses(run.turn) if use.key == key))
    options = (
        matches(lookup, parameter, rule, call.outcome_with_withheld_data["data"])
        if call.status == Status.SUCCESS
        else []
    )
    if len(options) == 1:
        return LookupResult({parameter: options[0]["value"]})
    if options and not call.summary_only:
        return LookupResult(options={parameter: {"x-options": options}})
    return LookupResult(options={parameter: {"x-note": call.outcome["summary"]}} if call.finished else {})


def resolve_typed_answers(run: TurnAttempt) -> None:
    """The user answered a form with words to look up, rather than with the value itself."""
    if not (typed := run.turn.plan.typed):
        return
    call = Call.objects.get(pk=typed.call)
    found = look_up(run, call.name, typed.parameter, typed.search)
    with run.lease.atomic():
        run.turn.plan.typed = None
        run.turn.save(update_fields=["plan"])
        call.refresh_from_db()
        if call.waiting == Reason.INPUT:
            call_state.set_arguments(call, call.arguments | found.arguments, run.view.catalogue)
            call.hints["options"] |= found.options
            call.save(update_fields=["arguments", "digest", "hints"])
            call_state.resume(call)
