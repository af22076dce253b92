"""Sample history is added once and whole, whoever asks for it and whatever happens meanwhile."""

import json
import os
import sqlite3
import sys
import threading
from contextlib import closing

import pytest

from skills.demo import sample_history
from skills.models import Call, DailyTurns, RoutingRecord, SampleJob
from tests.support.people import run_command
from tests.support.waiting import until

SLOW_APP = """
import pathlib, time
from skills import skill

GONE = []

def declare_skills():
    @skill
    def sample_wait(waits: bool) -> str:
        'Wait until the test lets it go on.'
        while waits and not pathlib.Path(__file__).with_name("go").exists():
            time.sleep(0.01)
        return "Done."

def conversations():
    return [("Wait", [("sample_wait", {"waits": number == 4})], True) for number in range(8)]
"""


@pytest.fixture
def short_script(monkeypatch):
    talks = [("How many loyalty points do I have?", [("sample_get_points", {})], True)] * 4
    monkeypatch.setattr(sample_history, "conversations", lambda: talks)


@pytest.fixture
def nearly_done(short_script, monkeypatch, gate):
    """An event that is set when the last conversation's handler runs. That waits for `gate`."""
    reached, declare = threading.Event(), sample_history.declare_skills

    def declare_with_a_pause():
        declare()
        sample_history.skill(name="sample_wait", description="Wait.")(lambda: reached.set() or gate.wait(30))

    talks = sample_history.conversations()
    monkeypatch.setattr(sample_history, "declare_skills", declare_with_a_pause)
    monkeypatch.setattr(sample_history, "conversations", lambda: [*talks, ("Wait", [("sample_wait", {})], True)])
    return reached


def progress(person):
    return person.browser.get("/audit/samples/progress/").json()


def test_more_clicks_add_nothing_and_nobody_sees_the_sample_until_it_is_whole(operator, user, nearly_done, gate):
    operator.browser.post("/audit/samples/")
    assert nearly_done.wait(30)
    assert operator.browser.post("/audit/samples/").status_code == 302
    assert "is being added" in operator.browser.post("/audit/samples/", {"remove": ""}, follow=True).text
    assert progress(operator) == {"running": True, "done": 4, "total": 5}
    report = operator.get("audit/?grace_days=0").json()
    assert (report["turns"], "sample_" in json.dumps(report)) == (0, False)
    assert "sample_" not in user.get("skills/").text
    gate.set()
    until(lambda: not progress(operator)["running"])
    first = set(RoutingRecord.objects.values_list("pk", "traffic"))
    operator.browser.post("/audit/samples/")
    assert (progress(operator)["running"], set(RoutingRecord.objects.values_list("pk", "traffic"))) == (False, first)
    assert (operator.get("audit/").json()["turns"], len(first)) == (5, 5)


def test_a_failure_leaves_nothing_behind_and_is_shown(operator, short_script, monkeypatch):
    talks = [*sample_history.conversations(), ("Hello", object(), True)]
    monkeypatch.setattr(sample_history, "conversations", lambda: talks)
    operator.browser.post("/audit/samples/")
    until(lambda: SampleJob.objects.get().error)
    assert "The log has the cause" in operator.browser.get("/audit/").text
    assert (Call.objects.count(), DailyTurns.objects.count(), "sample_" in run_command("skills", "list")) == (
        0,
        0,
        False,
    )


@pytest.mark.slow
def test_a_killed_process_leaves_no_sample_and_two_more_make_one(installation, tmp_path):
    app = tmp_path / "apps" / "slow_app"
    app.mkdir(parents=True)
    (app / "__init__.py").touch()
    (app / "sample_history.py").write_text(SLOW_APP)
    installation.env |= {"SKILLDESK_APPS": app.name, "PYTHONPATH": os.pathsep.join([str(app.parent), *sys.path])}

    def query(statement):
        with closing(sqlite3.connect(installation.home / "skilldesk.sqlite3", timeout=30)) as database, database:
            return database.execute(statement).fetchall()

    def audit():
        return json.loads(installation.run("audit", "--json").stdout)

    killed = installation.start("sample_history")
    until(lambda: query("SELECT 1 FROM skills_samplejob WHERE done > 3"), 90)
    killed.kill()
    killed.wait()
    report = audit()
    assert (report["turns"], "sample_" in json.dumps(report)) == (0, False)
    (app / "go").touch()
    query("UPDATE skills_samplejob SET due_at = '2000-01-01'")  # Its lease runs out.
    assert [process.wait(240) for process in [installation.start("sample_history") for _ in range(2)]] == [0, 0]
    assert query("SELECT traffic, SUM(turns) FROM skills_dailyturns GROUP BY 1") == [("sample", 8)]
    assert query("SELECT traffic, status, COUNT(*) FROM skills_call GROUP BY 1, 2") == [("sample", "success", 8)]
