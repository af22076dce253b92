import pytest
from django.test import Client

from skills import Context, Pending, skill
from tests.support.model import calls, chunk, says
from tests.support.people import add_skills
from tests.support.waiting import until


@pytest.fixture
def finished(deploy, gate):
    ends = []

    @skill(background=True)
    def crunch(ctx: Context):
        """Crunch numbers."""
        ctx.progress("Half way")
        gate.wait()
        ctx.progress("Nearly")
        ends.append(1)
        return "The answer is 42."

    deploy()
    return ends


def report_in(person):
    (event,) = until(lambda: [event for event in person.events().of("call.finished") if event["skill"] != "list_todos"])
    return person.wait_for_turn(event["turn"])


def test_the_turn_ends_at_once_and_the_result_comes_as_a_new_turn_after_the_running_one(user, model, finished, gate):
    import threading

    talking = threading.Event()
    model.will(
        calls(("crunch", {})),
        says("Started."),
        [chunk(content="Meanwhile"), talking, chunk("stop")],
        calls(("crunch", {})),
    )
    first = user.say("crunch")
    assert (first.outcome, first.waiting["reason"], first.results) == ("done", "background", [])
    assert "Submitted" in model.results()[0]["summary"]
    until(lambda: user.events().of("call.progress"))
    second = user.send("something else")
    gate.set()
    user.result_of({"id": first.waiting["call"]})
    assert user.events().of("call.finished") == []
    talking.set()
    until(lambda: len(user.events().of("turn.finished")) == 3)
    report = user.events(user.events()[-1]["turn"])
    assert report[0]["seq"] > user.events(second)[-1]["seq"]
    assert (report.results[0]["summary"], report.codes, finished) == ("The answer is 42.", [None, "forbidden"], [1])
    assert "The answer is 42." in model.requests[3]["messages"][-1]["content"]


def test_direct_mode_reports_the_summary(user, finished, gate):
    assert "will post the result here" in user.say("Crunch numbers").reply
    gate.set()
    assert report_in(user).reply == "The answer is 42."


def test_a_cancelled_job_ends_at_its_next_progress(user, finished, gate):
    call = user.say("Crunch numbers").waiting["call"]
    until(lambda: user.events().of("call.progress"))
    assert [user.post(f"calls/{call}/cancel/").status_code for _ in range(2)] == [200, 409]
    assert report_in(user).codes == ["stopped"]
    gate.set()
    assert (user.result_of(user.call("crunch"))["status"], finished) == ("success", [1])


def test_over_rest_a_job_answers_202_and_is_listed_while_it_runs(user, finished, gate):
    response = user.post("skills/crunch/invoke/")
    assert (response.status_code, response.json()["waiting"]) == (202, "background")
    assert len(user.get("calls/?waiting=background").json()["results"]) == 1
    gate.set()
    assert user.result_of(response.json())["summary"] == "The answer is 42."


@pytest.fixture
def addresses(deploy):
    given = []

    @skill(background=True)
    def ask_bank(ctx: Context, seconds: float = 60):
        """Ask the bank."""
        given.append(ctx.callback_url())
        return Pending(seconds)

    deploy()
    return given


def test_an_outside_system_completes_a_pending_step_once_and_its_flow_goes_on(user, addresses):
    steps = [
        {"id": "bank", "skill": "ask_bank"},
        {"id": "note", "skill": "add_todo", "with": {"text": "bank.data.say"}},
    ]
    add_skills({"name": "settle", "description": "d", "flow": steps})
    call = user.call("settle")
    until(lambda: user.get(f"calls/{call['id']}/").json()["waiting_on"])

    def post(url, **body):
        return Client().post(url, body, "application/json").status_code

    assert [post(addresses[0][:-3] + "xx/", summary="Forged"), post(addresses[0], status="odd")] == [404, 400]
    assert [post(addresses[0], summary="Paid.", data={"say": "hi"}) for _ in range(2)] == [204, 404]
    assert user.result_of(call)["summary"] == "Paid.\n\nAdded to your list: hi"


def test_a_callback_that_never_comes_times_out(user, addresses):
    assert user.result_of(user.call("ask_bank", seconds=0.1))["code"] == "timeout"


def test_a_new_message_declines_the_approval_of_a_background_flow(user, finished):
    steps = [{"id": "a", "skill": "cancel_order", "with": {"order_id": "'ORD-1001'"}}, {"id": "b", "skill": "crunch"}]
    add_skills({"name": "both", "description": "d", "flow": steps})
    user.say("go", skill="both")
    until(lambda: user.events().waiting["reason"] == "approval")
    user.send("never mind")
    until(lambda: user.events().codes == ["declined", "declined"])
