"""The funnel: what was offered for each message, and the daily counts that outlive the messages."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from skills.models.calls import Scope, Traffic
from skills.models.catalogue import Skill
from skills.models.fields import OrderedJSONField


class RoutingRecord(models.Model):
    trace = models.UUIDField(primary_key=True)
    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    traffic = models.CharField(max_length=10, choices=Traffic)
    text = models.TextField()
    mode = models.CharField(max_length=10)
    ranking = OrderedJSONField(help_text="[name, score] pairs, best first.")
    offered = OrderedJSONField(help_text="The names put before the responder.")
    chosen = OrderedJSONField(default=list)
    outcome = models.CharField(max_length=20, blank=True)
    fault = models.TextField(blank=True, help_text="Why the model couldn't answer.")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return str(self.trace)


class DailyUsage(models.Model):
    day = models.DateField()
    skill = models.ForeignKey(Skill, models.PROTECT, related_name="usage")
    traffic = models.CharField(max_length=10, choices=Traffic)
    offered = models.PositiveIntegerField(db_default=0)
    chosen = models.PositiveIntegerField(db_default=0)
    succeeded = models.PositiveIntegerField(db_default=0)
    failed = models.PositiveIntegerField(db_default=0)
    steps = models.PositiveIntegerField(db_default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["day", "skill", "traffic"], name="one_count_a_day")]

    def __str__(self) -> str:
        return f"{self.skill_id} on {self.day}"
