"""The work that this app gives to workers."""

from django.contrib.sessions.backends.db import SessionStore

from accounts import host
from chat.actions import personal_data, samples
from chat.models import Turn
from chat.responders import runner
from chat.turns import handoff
from skills.jobs import workers
from skills.jobs.periodic import hourly

workers.queues["turns"] = workers.Queue(Turn, runner.run_turn)
workers.chores.append(handoff.end_overdue)
workers.chores += map(
    hourly, [personal_data.delete_old_conversations, host.delete_expired_tickets, SessionStore.clear_expired]
)
workers.chores.append(samples.resume_abandoned)
