"""A backup that the release made, and the names that deployments and migrations refer to."""

import json
import lzma
import sqlite3
from contextlib import closing

from .desk import HERE, ISBN, PASSWORD, Desk, Person, assert_has

RECORDED = json.loads((HERE / "answers.json").read_text(encoding="utf-8"))


def test_the_releases_backup_opens_whole_and_its_work_goes_on(tmp_path, loans):
    backup = tmp_path / "backup"
    backup.write_bytes(lzma.decompress((HERE / "backup.xz").read_bytes()))
    with closing(sqlite3.connect(backup)) as database, database:  # Or the approval in it would have expired by now.
        database.execute("UPDATE skills_call SET expires_at = '2999-01-01 00:00:00' WHERE expires_at IS NOT NULL")
    with Desk(tmp_path / "home") as desk:
        restored = desk.run_alone("restore", backup)
        assert (restored.returncode, restored.stderr) == (0, "")
        desk.serve()
        for token, answers in RECORDED["answers"].items():
            for path, answer in answers.items():
                assert_has(Person(desk, token).get(path), **answer)
        reader, operator = Person(desk, RECORDED["reader"]), Person(desk, RECORDED["operator"])
        usage = {row["skill"]: row for row in operator.all("usage/?days=36500")}
        assert_has(usage, **{row["skill"]: row for row in RECORDED["usage"]})
        states = {row["name"]: row["state"] for row in desk.json("skills", "list")}
        assert [name for name in RECORDED["skills"] if states[name] == "missing"] == []
        assert_has(desk.json("audit", "--since", "first"), "remaining")
        assert "Return the atlas" in reader.invoke("list_todos")["result"]["summary"]
        desk.submit("/accounts/login/", username="reader", password=PASSWORD)

        reader.conversation = RECORDED["conversation"]
        waiting = reader.event("call.waiting", reason="approval")
        reader.post(f"calls/{waiting['call']}/approve/")
        assert_has(reader.event("turn.finished", turn=waiting["turn"]), outcome="done")
        assert_has(reader.result_of(waiting["call"]), status="success", summary=f"Reserved {ISBN}.")
        reader.event("turn.finished", turn=reader.send("Describe the context", skill="describe_context"))
        assert reader.event("call.finished", skill="describe_context")["result"]["data"]["visits"] == 2

        entry = {"name": "get_loan", "description": "A loan.", "http": {"url": loans.url, "credential": "loans"}}
        desk.run("skills", "import", desk.write("loan.json", [entry]))
        reader.invoke("get_loan")
        assert loans.requests[0].headers["Authorization"] == "Bearer loan-key"
        desk.run("backup", tmp_path / "again")
        assert (tmp_path / "again").stat().st_size


def test_the_names_that_deployments_and_migrations_import_are_there(desk):
    script = """
from django.apps import apps
from config.asgi import application
from skills.models.fields import OrderedJSONField
print(callable(application), OrderedJSONField().deconstruct()[1], apps.get_app_config("shop").name)
"""
    assert desk.run("shell", "-v0", "-c", script) == "True skills.models.fields.OrderedJSONField skills.demo"
