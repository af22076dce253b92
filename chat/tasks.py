"""The work that this app gives to workers."""

from django.contrib.sessions.backends.db import SessionStore

from accounts import host
from chat import handoff, personal_data, samples, turns
from chat.models import Turn
from skills import workers
from skills.periodic import hourly

workers.queues["turns"] = workers.Queue(Turn, turns.conduct)
workers.chores.append(handoff.end_overdue)
workers.chores += map(hourly, [personal_data.forget_old_conversations, host.forget_expired, SessionStore.clear_expired])
workers.chores.append(samples.resume_abandoned)
