"""The work that this app gives to workers."""

from skills import workers
from skills.actions import calls, sources
from skills.audit import upkeep
from skills.models import Call
from skills.periodic import hourly

workers.queues["jobs"] = workers.Queue(Call, calls.conduct)
workers.chores.append(calls.expire_waits)
workers.chores += map(hourly, [upkeep.forget_old_calls, upkeep.save_weekly_audit, sources.refresh_all])
