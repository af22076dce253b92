import json
import signal
import threading
from socket import SO_RCVBUF, SOL_SOCKET, create_connection

import httpx2
import psycopg
import pytest
from websockets.exceptions import ConnectionClosed

from tests.support.model import HANG, calls, chunk, says
from tests.support.processes import frames_until
from tests.support.waiting import until


def test_after_kill_9_a_turn_at_any_stage_ends_once_and_repeats_no_write(deployment):
    stages = {
        "asking the model": [HANG],
        "streaming": [[chunk(content="Half"), HANG]],
        "reading": [calls(("held_read", {"name": "read"}))],
        "writing": [calls(("held_write", {"name": "write"}))],
        "written": [calls(("held_write", {"name": "written"})), [chunk(content="Half"), HANG]],
        "in the background": [calls(("held_job", {"name": "job"}))],
        "asking the user": [calls(("asked_write", {"name": "asked"}))],
    }
    deployment.scripts |= stages
    working = deployment.start()
    people = dict(zip([*stages, "just accepted"], deployment.site.people(*["user"] * (len(stages) + 1)), strict=True))
    turns = {"written": people["written"].send("written")}
    until(lambda: not stages["written"])
    deployment.hold()
    turns |= {stage: people[stage].send(stage) for stage in stages if stage not in turns}
    until(lambda: all(map(deployment.runs, ["read", "write", "job"])) and not any(stages.values()))
    asked = people["asking the user"].wait_for_turn(turns["asking the user"])
    turns["just accepted"] = people["just accepted"].send("just accepted")
    for process in {working, deployment.site.server}:
        process.kill()
        process.wait()

    deployment.release()
    deployment.start()
    people["asking the user"].answer(asked, "approve")
    ended = {stage: people[stage].wait_for_turn(turn) for stage, turn in turns.items()}
    assert {(events.outcome, events.reply) for events in ended.values()} == {("done", "OK.")}
    assert [ended[stage].codes for stage in ("reading", "writing", "written")] == [[None], ["outcome_unknown"], [None]]
    until(lambda: len(people["in the background"].events().of("turn.finished")) == 2)
    runs = {name: len(deployment.runs(name)) for name in ("read", "job", "write", "written", "asked")}
    assert runs == {"read": 2, "job": 2, "write": 1, "written": 1, "asked": 1}


def test_a_worker_that_wakes_after_its_lease_has_gone_stores_nothing_and_starts_no_call(scaled, gate):
    scaled.scripts["go"] = [[gate, *calls(("held_write", {"name": "late"}))], says("From the second.")]
    frozen, user = scaled.start(), scaled.site.person("user")
    turn = user.send("go")
    until(lambda: scaled.model.requests)
    frozen.send_signal(signal.SIGSTOP)
    gate.set()
    scaled.start()
    before = user.wait_for_turn(turn)
    frozen.send_signal(signal.SIGCONT)
    until(lambda: "was stopped or handed on" in scaled.site.log)
    assert (before.reply, user.events(), scaled.runs("late")) == ("From the second.", before, [])


def test_a_process_that_freezes_under_a_conversations_lock_loses_the_lock(scaled):
    scaled.start()
    user = scaled.site.person("user")
    script = (
        "import os, signal, uuid; from skills.jobs import leases; leases.LEASE_SECONDS = 2\n"
        f"with leases.lock_scope(uuid.UUID('{user.conversation}')):\n"
        "    print('Locked.', flush=True); os.kill(os.getpid(), signal.SIGSTOP)"
    )
    scaled.site.start("shell", "-c", script)
    until(lambda: "Locked." in scaled.site.log)
    assert user.say("hi").outcome == "done"


@pytest.mark.parametrize("part", ["redis", "postgresql"])
def test_work_finishes_and_sockets_catch_up_when_a_server_restarts_in_mid_turn(scaled, request, gate, part):
    server = request.getfixturevalue(part)
    scaled.scripts["go"] = [[chunk(content="Half"), gate, *calls(("held_write", {"name": "once"}))]] * 2
    scaled.start()
    user, later = scaled.site.people("user", "user")
    with user.socket() as socket:
        turn = user.send("go")
        frames = frames_until(socket, "text.delta")
        server.stop()
        gate.set()
        if part == "redis":
            assert httpx2.get(f"{scaled.site.url}/readyz").status_code == 503
            assert later.say("Without Redis").outcome == "done"
        server.start()
        frames += frames_until(socket, "turn.finished")
        assert [frame for frame in frames if "seq" in frame] == user.wait_for_turn(turn)
        assert (frames[-1]["outcome"], len(scaled.runs("once"))) == ("done", 1)

        go_on = threading.Event()
        scaled.scripts["again"] = [[*(chunk(content=".") for _ in range(9)), go_on, *says("!")]]
        user.send("again")
        assert frames_until(socket, "text.delta")[-1]["text"].startswith(".")
        go_on.set()
    assert httpx2.get(f"{scaled.site.url}/readyz").status_code == 200


def test_a_read_whose_database_connection_is_cut_runs_again(scaled, postgresql):
    source = "from django.db import connection\nfrom skills import skill\n@skill(timeout=300)\ndef query():\n"
    source += "    'Query.'\n    connection.cursor().execute('SELECT pg_advisory_xact_lock(7)')\n"
    (scaled.folder / "query.py").write_text(source)
    scaled.scripts["go"] = [calls(("query", {}))]
    scaled.start()
    user = scaled.site.person("user")
    with psycopg.connect(postgresql.url, autocommit=True) as database:
        database.execute("SELECT pg_advisory_lock(7)")
        turn = user.send("go")
        cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'advisory'"
        until(lambda: database.execute(cut).fetchall())
    assert user.wait_for_turn(turn).codes == [None]


def test_sigterm_lets_a_running_write_finish(deployment):
    deployment.scripts["go"] = [calls(("held_write", {"name": "write"}))]
    working, user = deployment.start(), deployment.site.person("user")
    deployment.hold()
    with user.socket() as socket:
        user.send("go")
        until(lambda: deployment.runs("write"))
        working.terminate()
        until(lambda: "Stopping" in deployment.site.log)
        deployment.release()
        frames = frames_until(socket, "turn.finished")
    assert [frame["result"]["status"] for frame in frames if "result" in frame] == ["success"]
    assert working.wait(30) == 0


def test_a_client_that_stops_reading_is_dropped_and_loses_nothing(embedded):
    embedded.model.default_script = says("x" * 99_000)
    embedded.start()
    user = embedded.site.person("user")
    narrow = create_connection(("127.0.0.1", embedded.site.port))
    narrow.setsockopt(SOL_SOCKET, SO_RCVBUF, 65_536)
    with user.socket(sock=narrow, max_queue=1, ping_interval=None) as stalled:
        for _ in range(50):
            user.post(f"conversations/{user.conversation}/messages/", text="more")
            until(lambda: user.get(f"conversations/{user.conversation}/").json()["state"] is None)
        until(lambda: "stopped reading" in embedded.site.log)
        seen = []
        with pytest.raises(ConnectionClosed):
            seen.extend(frame["seq"] for frame in map(json.loads, stalled) if "seq" in frame)
    assert seen == list(range(1, len(seen) + 1))
    with user.socket(after=len(seen)) as again:
        assert json.loads(again.recv(30))["seq"] == len(seen) + 1


def test_a_revoked_tokens_and_a_deactivated_users_sockets_close(deployment):
    deployment.start()
    revoked, deactivated, kept = deployment.site.people(*["user"] * 3)
    script = (
        "Token.objects.filter(user__username='person0').delete(); "
        "User.objects.filter(username='person1').update(is_active=False)"
    )
    with revoked.socket() as first, deactivated.socket() as second, kept.socket() as third:
        assert deployment.site.run("shell", "-c", script).returncode == 0
        for socket in (first, second):
            with pytest.raises(ConnectionClosed, match="4403"):
                frames_until(socket, "nothing")
        assert frames_until(third, "heartbeat")
