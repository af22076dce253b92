"""Stands where the model would in sample conversations. Routing, calls and counts are the real ones."""

from django.conf import settings

from chat.turns.attempt import CallRequest, TurnAttempt
from chat.turns.lifecycle import TurnEnding
from skills.llm.messages import ToolUse
from skills.routing import shortlist


def respond(run: TurnAttempt) -> TurnEnding:
    turn = run.turn
    if turn.plan.offered is None:
        run.decide(shortlist.build_shortlist(run.view, run.route, settings.ENV.SKILLDESK_SHORTLIST).entries)
    if turn.plan.script and not turn.rounds:
        run.commit_round([CallRequest(ToolUse(name, arguments), name) for name, arguments in turn.plan.script])
    run.settle_calls()
    return TurnEnding("This is a sample conversation.")
