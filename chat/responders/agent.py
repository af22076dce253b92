"""The agent: a model chooses skills and fills them in, round by round, until it answers."""

import logging

from django.conf import settings
from django.utils.translation import gettext as _

from chat.models import Outcome, Turn
from chat.responders import builtins, direct
from chat.streaming.live_text import LiveReply
from chat.turns import handoff, rounds
from chat.turns.attempt import TurnAttempt, reasoning
from chat.turns.lifecycle import TurnEnding
from skills.lib.tracing import short_reference
from skills.llm import client, prompt
from skills.llm.messages import Fault, ModelError, ModelReply, ModelRequest
from skills.llm.reply_text import has_call_markup
from skills.models import Assistant
from skills.routing import shortlist

logger = logging.getLogger(__name__)


def respond(run: TurnAttempt) -> TurnEnding:
    turn = run.turn
    if turn.plan.offered is None:
        offer = shortlist.build_shortlist(run.view, run.route, settings.ENV.SKILLDESK_SHORTLIST)
        turn.plan.preferred = offer.preferred
        run.decide(offer.entries)
    while True:
        run.settle_calls()
        if turn.plan.hand_off is not None:
            return handoff.turn_ending()
        live = LiveReply(turn)
        out_of_steps = len(turn.rounds) >= settings.ENV.SKILLDESK_MAX_STEPS
        try:
            reply = _ask(run, live, out_of_steps)
        except ModelError as error:
            return _without_the_model(run, error, live.text)
        finally:
            live.flush()
        turn.input_tokens += reply.input_tokens
        turn.output_tokens += reply.output_tokens
        if out_of_steps or not reply.uses or reply.ending == "filtered":
            return _answer(turn, reply, out_of_steps)
        run.commit_round(builtins.interpret(run, reply.uses), reply)


def _ask(run: TurnAttempt, live: LiveReply, out_of_steps: bool) -> ModelReply:
    turn = run.turn
    offer = shortlist.shortlist_of(run.view, turn.plan.offered or [], turn.plan.preferred)
    instructions = prompt.instructions(offer, turn.now, Assistant.current().persona)

    def attempt(budget: int) -> ModelReply:
        transcript = run.history.transcript(budget)
        if out_of_steps:  # Not streamed, because it may turn out to be call markup.
            return client.complete(ModelRequest(f"{instructions}\n\n{prompt.LAST_STEP}", transcript), lease=run.lease)
        return client.complete(ModelRequest(instructions, transcript, prompt.tools(offer)), live, run.lease)

    try:
        return attempt(settings.ENV.SKILLDESK_HISTORY_TOKENS)
    except ModelError as error:
        if error.fault is not Fault.OVERFLOW:
            raise
        live.restart()
        return attempt(settings.ENV.SKILLDESK_HISTORY_TOKENS // 8)


def _answer(turn: Turn, reply: ModelReply, out_of_steps: bool) -> TurnEnding:
    notes = {
        "complete": "",
        "length": _("The answer was cut short because it was too long."),
        "filtered": _("The model's provider stopped this answer."),
    }
    if out_of_steps and (not reply.text or has_call_markup(reply.text)):
        return TurnEnding(_join(_("I couldn't finish this in the steps that I have."), *_found(turn)))
    text = (
        _join(reply.text, notes[reply.ending])
        or _join(*_found(turn))
        or _("I have no answer to that. Please put it another way.")
    )
    return TurnEnding(text, extras=reasoning(reply))


def _without_the_model(run: TurnAttempt, error: ModelError, shown: str) -> TurnEnding:
    turn = run.turn
    logger.error("The model couldn't answer: %s", error)
    turn.plan.fault = str(error)
    if error.fault is Fault.REFUSED:
        turn.forgotten = True  # Left in the history, the text would fail every later turn too.
        apology = _("The model's provider refused this message, so I've left it out. Please put it another way.")
    elif not shown and not any(use.call or stored.text for stored in turn.rounds for use in stored.uses):
        return direct.take_over(run)
    else:
        apology = _("I can't reach the model just now. Please try again in a moment.")
    note = _("Reference: %(reference)s.") % {"reference": short_reference(turn.id)}
    return TurnEnding(_join(shown, *_found(turn), f"{apology} {note}"), Outcome.FAILED)


def _found(turn: Turn) -> list[str]:
    """What the turn's calls came to, for when the model doesn't say."""
    return list(dict.fromkeys(direct.result_summary(use) for use in rounds.uses(turn) if use.call))


def _join(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))
