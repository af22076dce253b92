"""How the staff's pages grow: the audit with the number of calls, and the admin's list with the number of skills.

Usage: python -m benchmarks.pages
"""

from datetime import timedelta
from functools import partial

from benchmarks import harness

DAYS = 30


def add_skills(count: int) -> None:
    from skills.actions import catalogue
    from skills.catalogue.editing import Edit

    fields = {
        f"get_item_{n}": {"description": f"Fetch item{n}.", "domain": f"area_{n % 20}", "text": "-"}
        for n in range(count)
    }
    catalogue.save(None, Edit(fields))


def add_traffic() -> None:
    """Add 10,000 calls and messages, spread over the skills and days. One in ten failed, and one in 23 is contested."""
    from django.contrib.auth.models import User
    from django.utils import timezone

    from skills.models import Call, RoutingRecord, Scope, Skill

    skills = list(Skill.objects.all())
    shared = {"scope": Scope.objects.create(), "user": User.objects.get(), "traffic": "real"}
    calls, records = [], []
    for number in range(10_000):
        skill, at = skills[number % len(skills)], timezone.now() - timedelta(days=number * 7919 % DAYS, seconds=number)
        status, code = ("fatal_error", "broken") if number // len(skills) == 3 else ("success", "")
        call = Call(
            name=skill.name, skill=skill, in_turn=True, status=status, code=code, result={"data": None}, **shared
        )
        call.trace, call.created_at, call.finished_at = call.id, at, at
        calls.append(call)
        routed = {"ranking": [[skill.name, 1]], "offered": [skill.name], "chosen": [skill.name], "outcome": "done"}
        if number % 23 == 0:
            routed |= {"ranking": [[skill.name, 9], [skills[0].name, 9]], "contested": True}
        records.append(
            RoutingRecord(trace=call.id, text=skill.description, mode="lexical", created_at=at, **routed, **shared)
        )
    Call.objects.bulk_create(calls)
    RoutingRecord.objects.bulk_create(records)


def multiply_traffic() -> None:
    """Multiply the calls, the messages and their counts by ten, by copying rows inside the database."""
    from django.db import connection
    from django.db.models import F

    from skills.audit.counts import COUNT_FIELDS
    from skills.models import Call, DailyTurns, DailyUsage, RoutingRecord

    with connection.cursor() as cursor:
        for model in (Call, RoutingRecord):
            columns = [f'"{field.column}"' for field in model._meta.concrete_fields]
            values = ["lower(hex(randomblob(16)))" if column in ('"id"', '"trace"') else column for column in columns]
            nine = " UNION ALL ".join(["SELECT 1"] * 9)
            table = model._meta.db_table
            cursor.execute(
                f"INSERT INTO {table} ({', '.join(columns)}) SELECT {', '.join(values)} FROM {table}, ({nine})"
            )
    DailyUsage.objects.update(**{name: F(name) * 10 for name in COUNT_FIELDS})
    DailyTurns.objects.update(turns=F("turns") * 10, served=F("served") * 10)


def main() -> None:
    harness.install(SKILLDESK_EMBEDDINGS="off")
    from django.test import Client

    from accounts.actions import ensure_user
    from accounts.roles import Role
    from skills.audit.maintenance import rebuild_counts

    client = Client(SERVER_NAME="localhost")
    client.force_login(ensure_user("operator", Role.OPERATOR))

    def timed(path: str) -> float:
        assert client.get(path).status_code == 200
        return harness.median_seconds(partial(client.get, path), repeat=3)

    add_skills(1000)
    few_skills = timed("/admin/skills/skill/")
    add_traffic()
    rebuild_counts()
    paths, rounds = ("/audit/", "/audit/skills/get_item_7/", "/audit/review/"), []
    for _ in range(2):
        multiply_traffic()
        rounds.append([timed(path) for path in paths])
    for path, small, large in zip(paths, *rounds, strict=True):
        print(
            f"{path}: {small:.2f} s at 100,000 calls, {large:.2f} s at 1,000,000: {large / small:.2f} times.",
            flush=True,
        )
    add_skills(10_000)
    print(f"The admin's list: {few_skills:.2f} s at 1,000 skills, {timed('/admin/skills/skill/'):.2f} s at 10,000.")


if __name__ == "__main__":
    main()
