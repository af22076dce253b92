"""A message answers only the questions that its writer had been shown."""

import pytest

from skills import skill
from skills.demo.models import Order
from tests.support.model import calls, says
from tests.support.waiting import until


def order_status():
    return Order.objects.get(number="ORD-1001").status


def latest(person):
    return person.events()[-1]["seq"]


def report_of(person, call):
    finished = until(lambda: [event for event in person.events().of("call.finished") if event["call"] == call])
    return person.wait_for_turn(finished[0]["turn"])


def waiting_calls(person):
    return [call["id"] for call in person.get("calls/").json()["results"]]


@pytest.mark.parametrize("has_seen_it", [False, True])
def test_an_approval_outlasts_a_message_and_its_result_comes_in_a_new_turn(user, model, has_seen_it):
    model.will(calls(("cancel_order", {"order_id": "ORD-1001"})), says("Welcome."), says("It is cancelled."))
    asked = user.say("Cancel ORD-1001", seen=0)
    call, turn = asked.waiting["call"], asked[0]["turn"]
    assert user.say("thanks", seen=latest(user) if has_seen_it else 0).reply == "Welcome."
    assert (user.events(turn).outcome, user.events(turn).codes) == ("stopped", [])
    assert user.events(turn).of("turn.finished")[0]["left_open"] == waiting_calls(user) == [call]
    assert (model.results()[0]["data"], order_status()) == ({"state": "waiting_for_user"}, "paid")

    assert [user.post(f"calls/{call}/approve/").status_code for _ in range(2)] == [200, 409]
    assert (report_of(user, call).reply, order_status()) == ("It is cancelled.", "cancelled")


@pytest.mark.parametrize(("verb", "words"), [("approve", "is RET-"), ("decline", "You declined")])
def test_a_flow_that_was_left_open_can_still_be_answered(user, verb, words):
    asked = user.say("I want to return ORD-1003", seen=0)
    user.say("Show my orders", seen=0)
    user.say("hello", seen=latest(user))
    user.post(f"calls/{asked.waiting['call']}/{verb}/")
    assert words in report_of(user, asked.of("call.started")[0]["call"]).reply


def test_a_message_without_seen_declines_what_was_left_open(user):
    call = user.say("Cancel ORD-1001").waiting["call"]
    user.say("hello", seen=0)
    user.say("hello")
    assert report_of(user, call).codes == ["declined"]
    export = user.browser.get(f"/c/{user.conversation}/export.md").content.decode()
    assert "> About your earlier request: Cancel an order\n\nYou declined" in export


def test_asking_again_withdraws_the_approval_that_was_left_open(user):
    first = user.say("Cancel ORD-1001").waiting["call"]
    second = user.say("Cancel ORD-1001", seen=latest(user)).waiting["call"]
    assert (waiting_calls(user), user.result_of({"id": first})["code"]) == ([second], "stopped")
    assert len(user.events().of("turn.started")) == 2


def test_a_form_that_a_message_had_not_seen_stays_open_for_its_card(user):
    asked = user.say("Track", skill="track_shipment")
    call = asked.waiting["call"]
    assert user.say("first", seen=asked.waiting["seq"] - 1)[0]["turn"] != asked[0]["turn"]
    assert waiting_calls(user) == [call]
    user.post(f"calls/{call}/answer/", arguments={"order_id": "ORD-1002"})
    assert "ORD-1002 is in transit" in report_of(user, call).reply


def test_a_seen_form_is_answered_in_its_own_turn_or_else_declined(user):
    asked = user.say("Track", skill="track_shipment")
    assert user.say("ORD-1002", seen=asked.waiting["seq"])[0]["turn"] == asked[0]["turn"]
    user.new_conversation()
    asked = user.say("Track", skill="track_shipment")
    user.say("never mind", seen=latest(user))
    assert user.events(asked[0]["turn"]).codes[-1] == "declined"


def test_a_form_that_the_user_passed_over_takes_no_later_message(user):
    call = user.say("Track", skill="track_shipment").waiting["call"]
    user.say("thanks", seen=0)
    user.say("thanks", seen=latest(user))
    user.say("first", seen=latest(user))
    assert user.get(f"calls/{call}/").json()["waiting"] == "input"


@pytest.mark.parametrize(("behind", "picks"), [(0, True), (1, False)])
def test_a_number_picks_a_choice_only_once_the_choices_were_shown(user, behind, picks):
    (offer,) = user.say("order").of("choice.offered")
    events = user.say("1", seen=offer["seq"] - behind)
    assert (offer["skills"][0] in dict(events.calls)) == picks


@pytest.mark.parametrize("seen", [-1, "soon", 2**40])
def test_a_bad_seen_is_refused(user, seen):
    response = user.post(f"conversations/{user.conversation}/messages/", text="hello", seen=seen)
    assert (response.status_code, list(response.json()["fields"])) == (400, ["seen"])


def test_a_background_result_is_reported_while_an_approval_is_open(user, deploy, gate):
    @skill(background=True)
    def crunch():
        """Crunch numbers."""
        gate.wait()
        return "The answer is 42."

    deploy()
    job = user.say("Crunch", skill="crunch").waiting["call"]
    asked = user.say("Cancel ORD-1001")
    gate.set()
    assert report_of(user, job).reply == "The answer is 42."
    assert user.answer(asked, "approve").outcome == "done"
    assert order_status() == "cancelled"
