from celery import shared_task

from chat import handoff, turns
from chat.models import Turn
from skills import workers


@shared_task
def run_turn(turn_id: str) -> None:
    turns.conduct(turn_id)


workers.jobs[Turn] = workers.Job(run_turn, "turns")
workers.chores.append(handoff.end_unanswered)
