"""Makes the calls of a sample conversation, in the model's place. Routing, calls and counts are the real ones."""

from chat.turns import offers
from chat.turns.attempt import CallRequest, TurnAttempt
from chat.turns.lifecycle import TurnEnding
from skills.llm.messages import ToolUse


def respond(attempt: TurnAttempt) -> TurnEnding:
    turn = attempt.turn
    if turn.plan.offered is None:
        offers.offer_for_message(attempt)
    if turn.plan.script and not turn.rounds:
        attempt.commit_round([CallRequest(ToolUse(name, arguments), name) for name, arguments in turn.plan.script])
    attempt.finish_calls_or_pause()
    return TurnEnding("This is a sample conversation.")
