from concurrent.futures import ThreadPoolExecutor

import pytest

from skills import skill
from skills.demo.models import Order
from tests.support.model import calls
from tests.support.waiting import until


@pytest.fixture
def paid(deploy):
    payments = []

    @skill(effect="write")
    def pay(amount: int):
        """Pay."""
        payments.append(amount)

    deploy()
    return payments


def test_a_write_pauses_with_its_own_wording_and_runs_when_approved(user):
    events = user.say("Cancel ORD-1001")
    assert events.waiting["confirm"] == "Cancel ORD-1001 (3 × Shell jacket) and refund ¥862.15?"
    assert (events[-1]["type"], Order.objects.get(number="ORD-1001").status) == ("turn.paused", "paid")
    assert user.answer(events, "approve").reply == "ORD-1001 is cancelled, and ¥862.15 will be refunded."


def test_nobody_is_asked_about_what_confirm_refuses(user):
    events = user.say("Cancel ORD-1002")
    assert (events.codes, events.of("call.waiting")) == (["not_cancellable"], [])


def test_it_runs_once_however_many_tabs_click(user, paid):
    call = user.call("pay", amount=5)
    assert call["question"]["values"] == [{"name": "amount", "title": "Amount", "text": "5"}]
    assert [waiting["id"] for waiting in user.get("calls/?waiting=approval").json()["results"]] == [call["id"]]
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda _: user.post(f"calls/{call['id']}/approve/").status_code, range(8)))
    assert (statuses, user.result_of(call)["status"], paid) == ([200] + [409] * 7, "success", [5])


def test_each_call_of_a_round_needs_its_own_approval(user, model, paid):
    model.will(calls(("pay", {"amount": 1}), ("pay", {"amount": 2})))
    events = user.say("pay twice")
    ids = {event["arguments"]["amount"]: event["call"] for event in events.of("call.waiting")}
    user.post(f"calls/{ids[2]}/approve/")
    assert (user.wait_for_turn(events[0]["turn"])[-1]["type"], paid) == ("turn.paused", [2])
    user.post(f"calls/{ids[1]}/decline/")
    assert user.wait_for_turn(events[0]["turn"]).outcome == "done"
    assert ([result["code"] for result in model.results()], paid) == (["declined", None], [2])


def test_permission_is_checked_again_when_it_runs(user, operator, paid):
    events = user.answer(user.say("Pay", skill="pay"), "answer", arguments={"amount": 1})
    operator.edit("pay", groups=["finance"])
    assert (user.answer(events, "approve").codes, paid) == (["forbidden"], [])


def test_an_approval_survives_rewording_but_not_a_change_of_code(user, operator, paid, deploy):
    from skills.definitions import registry

    first, second = user.call("pay", amount=1), user.call("pay", amount=2)
    operator.edit("pay", description="Reworded.")
    user.post(f"calls/{first['id']}/approve/")
    assert user.result_of(first)["status"] == "success"
    del registry.handlers["pay"]

    @skill(effect="write")
    def pay(amount: int):
        """Pay."""
        paid.append(amount * 100)

    deploy()
    user.post(f"calls/{second['id']}/approve/")
    assert (user.result_of(second)["code"], paid) == ("declined", [1])


def test_a_wait_expires_and_its_turn_ends(user, env):
    env(SKILLDESK_WAIT_SECONDS=0.2)
    turn = user.send("Cancel ORD-1001")
    until(lambda: user.events(turn).of("turn.finished"))
    assert user.events(turn).codes == ["declined"]
    assert user.post(f"calls/{user.events(turn).waiting['call']}/approve/").status_code == 409


def test_a_new_message_declines_the_wait_and_is_not_counted_as_a_failure(user, reviewer):
    turn = user.say("Cancel ORD-1001")[0]["turn"]
    assert "paid, not shipped" in user.say("Show my orders").reply
    assert (user.events(turn).codes, user.events(turn).outcome) == (["declined"], "stopped")
    assert [
        (row["chosen"], row["failed"])
        for row in reviewer.get("usage/").json()["results"]
        if row["skill"] == "cancel_order"
    ] == [(1, 0)]


def test_an_approval_shows_the_defaults_that_will_be_used(user, deploy):
    @skill(effect="write", confirm=lambda amount: f"Tip {amount}?")
    def tip(amount: int = 5):
        """Tip."""

    deploy()
    assert user.call("tip")["question"] == {
        "confirm": "Tip 5?",
        "values": [{"name": "amount", "title": "Amount", "text": "5"}],
    }
