"""Counts the refusals among the calls that are still kept. Days whose calls are gone stay as they are."""

import re
from collections import Counter
from typing import Any

from django.db import migrations
from django.db.models import F
from django.db.models.functions import Least
from django.utils import timezone

# The rule for refusals as it was when this migration was written, copied so that later changes can't affect it.
PIPELINE_CODES = {
    "declined",
    "forbidden",
    "internal_error",
    "invalid_arguments",
    "outcome_unknown",
    "rate_limited",
    "repeated_call",
    "stopped",
    "timeout",
    "unavailable",
    "unknown_skill",
}
BROKEN_SKILL_CODE = re.compile(
    r"http_(?!400|404|409|410|412|422)\d+|(?:state_)?too_large"
    r"|.*(?:upstream|backend|server|database|connection|network|internal|timeout).*"
)


def count_refusals(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    failed = apps.get_model("skills", "Call").objects.using(database).filter(status="fatal_error").exclude(skill=None)
    refusals = Counter(
        (timezone.localdate(created_at, timezone.get_default_timezone()), skill, traffic)
        for created_at, skill, traffic, code in failed.values_list("created_at", "skill", "traffic", "code").iterator()
        if code not in PIPELINE_CODES and not BROKEN_SKILL_CODE.fullmatch(code)
    )
    days = apps.get_model("skills", "DailyUsage").objects.using(database)
    for (day, skill, traffic), count in refusals.items():
        days.filter(day=day, skill=skill, traffic=traffic).update(refused=Least(F("broke"), count))


class Migration(migrations.Migration):
    dependencies = [("skills", "0002_refusals_demand_groups_and_sample_job")]

    operations = [migrations.RunPython(count_refusals, migrations.RunPython.noop)]
