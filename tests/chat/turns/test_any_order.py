"""Under any order of send, stop, approve, decline and crash, the log stays whole and no write happens twice."""

import random
import time
from collections import Counter

import pytest
from django.utils import timezone

from chat.models import Turn
from skills import Context, skill
from skills.jobs import leases, workers
from skills.models import Call
from tests.support.model import calls, says, without_notes
from tests.support.people import add_skills
from tests.support.waiting import until


def crash():
    """All that a dead process leaves: its work stops where it is, and its leases run out."""
    for lease in leases.held_leases():
        lease.mark_lost()
        lease.model.objects.filter(pk=lease.pk, attempt=lease.attempt, held=True).update(due_at=timezone.now())


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.slow
def test_every_turn_ends_once_every_call_gets_one_result_and_no_write_happens_twice(
    user, model, deploy, seed, monkeypatch
):
    monkeypatch.setattr(workers, "SWEEP_SECONDS", 0.05)
    chance, written, numbers = random.Random(seed), Counter(), iter(range(10**6))

    def write(ctx: Context, n: int):
        """Write."""
        written[ctx.idempotency_key] += 1
        time.sleep(0.02)

    skill(name="asks", effect="write")(write)
    skill(name="quiet", effect="write", approval=False)(write)
    skill(name="job", effect="write", approval=False, background=True)(write)
    deploy()
    steps = [{"id": name, "skill": name, "with": {"n": "input.n"}} for name in ("quiet", "asks")]
    add_skills({"name": "both", "description": "d", "parameters": {"properties": {"n": {}}}, "flow": steps})
    choices = random.Random(seed)

    def respond(request):
        if not without_notes(request["messages"][-1]["content"]).endswith("go"):
            return says("Done.")
        return calls(*((name, {"n": next(numbers)}) for name in choices.sample(["asks", "quiet", "job", "both"], 2)))

    model.default_script = respond
    for _ in range(60):
        move = chance.choice(["send", "send", "stop", "approve", "approve", "approve", "decline", "crash", "crash"])
        if move == "send":
            user.post(f"conversations/{user.conversation}/messages/", text="go", seen=chance.choice([None, 0, 10**6]))
        elif move == "crash":
            crash()
        elif move == "stop":
            for turn in Turn.objects.filter(state__in=Turn.ACTIVE):
                user.post(f"turns/{turn.id}/stop/")
        else:
            for call in user.get("calls/?waiting=approval").json()["results"][:1]:
                user.post(f"calls/{call['id']}/{move}/")
        time.sleep(chance.random() * 0.05)

    def all_over():
        for call in user.get("calls/?waiting=approval").json()["results"]:
            user.post(f"calls/{call['id']}/approve/")
        return (
            not Call.objects.filter(finished_at=None).exists() and not Turn.objects.exclude(state="finished").exists()
        )

    until(all_over)
    events = user.events()
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    for start, end, key in (("turn.started", "turn.finished", "turn"), ("call.started", "call.finished", "call")):
        started = [event[key] for event in events.of(start)]
        assert sorted(event[key] for event in events.of(end)) == sorted(set(started)) == sorted(started)
    assert set(written.values()) == {1}
    for call in Call.objects.exclude(name="both"):
        assert call.code == "outcome_unknown" or (str(call.id) in written) == (call.status == "success")
        assert call.name != "asks" or call.approved or str(call.id) not in written
    assert "internal_error" not in {call.code for call in Call.objects.filter(losses__lt=leases.MAX_LOST_ATTEMPTS)}
