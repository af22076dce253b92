"""Stands where the model would in sample conversations. Routing, calls and counts are the real ones."""

from django.conf import settings

from chat.lifecycle import Ending
from chat.run import Run, Wanted
from skills.llm.messages import ToolUse
from skills.routing import funnel


def respond(run: Run) -> Ending:
    turn = run.turn
    if "offered" not in turn.plan:
        run.decide(funnel.shortlist(run.view, run.route, settings.ENV.SKILLDESK_SHORTLIST).entries)
    if turn.plan["script"] and not turn.rounds:
        run.commit_round([Wanted(ToolUse(name, arguments), name) for name, arguments in turn.plan["script"]])
    run.settle_calls()
    return Ending("This is a sample conversation.")
