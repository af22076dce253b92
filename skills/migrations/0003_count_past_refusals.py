"""Counts the refusals among the calls that are still kept. Days whose calls are gone stay as they are."""

from collections import Counter
from typing import Any

from django.db import migrations
from django.db.models import F
from django.db.models.functions import Least

from skills.definitions.failures import is_refusal
from skills.execution.usage import day_of


def count_refusals(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    failed = apps.get_model("skills", "Call").objects.using(database).filter(status="fatal_error").exclude(skill=None)
    refusals = Counter(
        (day_of(created_at), skill, traffic)
        for created_at, skill, traffic, code in failed.values_list("created_at", "skill", "traffic", "code").iterator()
        if is_refusal("fatal_error", code)
    )
    days = apps.get_model("skills", "DailyUsage").objects.using(database)
    for (day, skill, traffic), count in refusals.items():
        days.filter(day=day, skill=skill, traffic=traffic).update(refused=Least(F("broke"), count))


class Migration(migrations.Migration):
    dependencies = [("skills", "0002_refusals_demand_groups_and_sample_job")]

    operations = [migrations.RunPython(count_refusals, migrations.RunPython.noop)]
