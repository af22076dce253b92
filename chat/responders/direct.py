"""Direct mode: the router chooses, the schema reads the arguments, and the reply is the skill's summary."""

from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from chat.models import Outcome, Turn
from chat.responders import lookups
from chat.streaming import events
from chat.turn_data import PlannedCall, Use
from chat.turns import handoff, rounds
from chat.turns.attempt import CallRequest, TurnAttempt
from chat.turns.lifecycle import TurnEnding
from skills.definitions.arguments import describe_allowed
from skills.lib.shorten import clip
from skills.lib.tracing import short_reference
from skills.llm.messages import ToolUse
from skills.llm.tools import tool_name
from skills.models import Call
from skills.routing import shortlist
from skills.routing.extraction.filling import FilledCall, request_for
from skills.routing.small_talk import asks_for_a_person, is_small_talk


def respond(run: TurnAttempt) -> TurnEnding:
    ending = _respond(run)
    if not run.turn.plan.fault:
        return ending
    notice = _("The model isn't available just now, so I answered without it. Reference: %(reference)s.")
    served = run.turn.rounds or ending.choices or run.turn.kind == Turn.Kind.REPORT
    text = f"{ending.text}\n\n_{notice % {'reference': short_reference(run.turn.id)}}_"
    return replace(ending, text=text, outcome=Outcome.DONE if served else Outcome.FAILED)


def take_over(run: TurnAttempt) -> TurnEnding:
    """Conduct a turn that the model couldn't."""
    turn = run.turn
    turn.responder = Turn.Responder.DIRECT
    with run.lease.atomic():
        turn.save(update_fields=["responder", "plan"])
        events.append(turn.scope_id, "turn.fallback", turn.id, responder=turn.responder)
    return respond(run)


def _respond(run: TurnAttempt) -> TurnEnding:
    turn = run.turn
    if turn.kind == Turn.Kind.REPORT:
        return TurnEnding(turn.report_of.outcome["summary"] if turn.report_of else "")
    if turn.plan.requests is None:
        _decide(run)
    if turn.plan.hand_off is not None:
        return handoff.turn_ending()
    if not turn.plan.requests:
        return (
            _choices(run, _("I'm not sure what you need. Is it one of these?"))
            if turn.plan.choices
            else _nothing_fits(run)
        )
    if not any(use.key == "request" for use in rounds.uses(turn)):
        run.commit_round([_wanted(run, request) for request in turn.plan.requests])
    lookups.resolve_typed_answers(run)
    run.settle_calls()
    said = [result_summary(use) for use in rounds.uses(turn) if use.key == "request"]
    if turn.plan.choices:
        return _choices(run, "\n\n".join([*said, _("As for the rest of your message, is it one of these?")]))
    return TurnEnding("\n\n".join(said))


def _decide(run: TurnAttempt) -> None:
    turn, view = run.turn, run.view
    requests: list[FilledCall] = []
    if not turn.plan.skill:
        requests = run.route.requests if run.route.decision == "run" else []
    elif entry := view.catalogue.find(turn.plan.skill):  # The user picked it.
        requests = [request_for(view, entry, turn.plan.about, run.history.memory(), turn.now)]
    if not requests and asks_for_a_person(turn.text):
        turn.plan.hand_off = ""
    choices = [] if turn.plan.skill or turn.plan.hand_off is not None else run.route.choices
    turn.plan.requests = [PlannedCall(**request.as_json()) for request in requests]
    turn.plan.choices = [entry.name for entry in choices]
    run.decide([*(request.entry for request in requests), *choices])


def _wanted(run: TurnAttempt, request: PlannedCall) -> CallRequest:
    values = dict(request.arguments)
    options: dict[str, dict[str, Any]] = {
        name: {"x-options": [{"value": value, "label": str(value)} for value in found]}
        if found
        else {"x-note": _unusable(run, request.skill, name)}
        for name, found in request.candidates.items()
    }
    for parameter, search in request.lookups.items():
        found = lookups.look_up(run, request.skill, parameter, search)
        values |= found.arguments
        options |= found.options
    return CallRequest(ToolUse(tool_name(request.skill), values), request.skill, "request", {"options": options})


def _unusable(run: TurnAttempt, skill: str, parameter: str) -> str:
    definition = run.view.catalogue.definition(skill)
    rule = definition.properties.get(parameter, {}) if definition else {}
    return _("I couldn't use the value in your message. It must be %(allowed)s.") % {"allowed": describe_allowed(rule)}


def result_summary(use: Use) -> str:
    """A call's outcome in words for the user."""
    if use.result == rounds.SUBMITTED:
        return _("I've started on that, and will post the result here.")
    summary = Call.objects.get(pk=use.call).outcome["summary"] if use.outcome.truncated else use.outcome.summary
    return clip(summary, 100_000)


def _choices(run: TurnAttempt, text: str) -> TurnEnding:
    entries = filter(None, map(run.view.catalogue.find, run.turn.plan.choices))
    titles = {entry.name: entry.title(run.turn.language) for entry in entries}
    return TurnEnding(text, choices=titles, extras={"offer_person": True})


def _nothing_fits(run: TurnAttempt) -> TurnEnding:
    abilities = "\n".join(f"- {entry.title(run.turn.language)}" for entry in shortlist.sample_skills(run.view))
    if not abilities:
        text = _("There is nothing that I can do for you yet.")
    elif is_small_talk(run.turn.text):
        text = _("I'm here to help. Here are some things that I can do:")
    else:
        text = _("I can't help with that. Here are some things that I can do:")
    return TurnEnding(f"{text}\n\n{abilities}".strip(), extras={"offer_person": True})
