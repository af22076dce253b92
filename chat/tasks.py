from celery import shared_task

from accounts import host
from chat import handoff, personal_data, turns
from chat.models import Turn
from skills import workers
from skills.audit.upkeep import hourly


@shared_task
def run_turn(turn_id: str) -> None:
    turns.conduct(turn_id)


workers.jobs[Turn] = workers.Job(run_turn, "turns")
workers.chores += [handoff.end_unanswered, hourly(personal_data.forget_old_conversations), hourly(host.forget_expired)]
