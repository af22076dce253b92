"""The work that this app gives to workers."""

from skills.actions import calls, sources
from skills.audit import maintenance
from skills.jobs import workers
from skills.jobs.periodic import hourly
from skills.models import Call

workers.queues["jobs"] = workers.Queue(Call, calls.run_call)
workers.chores.append(calls.expire_waits)
workers.chores += map(hourly, [maintenance.delete_old_calls, maintenance.save_weekly_audit, sources.refresh_all])
