from celery import shared_task

from skills import workers
from skills.actions import calls, sources
from skills.audit import upkeep
from skills.models import Call


@shared_task
def run_call(call_id: str) -> None:
    calls.conduct(call_id)


workers.jobs[Call] = workers.Job(run_call, "jobs")
workers.chores.append(calls.expire_waits)
workers.chores += [
    upkeep.hourly(upkeep.forget_old_calls),
    upkeep.hourly(upkeep.save_weekly_audit),
    upkeep.hourly(sources.refresh_all),
]
