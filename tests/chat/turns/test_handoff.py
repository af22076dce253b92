import pytest

from skills.models import Assistant
from tests.support.model import calls
from tests.support.people import Person
from tests.support.waiting import until


@pytest.fixture
def staff():
    return Person("staff", "support")


def test_a_person_takes_over_replies_and_hands_back_while_the_agent_stays_quiet(user, staff, model):
    model.will(calls(("hand_off", {"reason": "Upset"})))
    events = user.say("A human, please")
    path = f"conversations/{user.conversation}/"
    assert (events.outcome, events.calls, len(events.of("handoff.started"))) == ("handed_off", [], 1)
    assert user.say("Hello?").outcome == "handed_off"
    assert [(one["id"], one["reason"]) for one in staff.get("handoffs/").json()["results"]] == [
        (user.conversation, "Upset")
    ]
    assert "Hello?" in staff.get(f"{path}events/").content.decode()
    assert (
        staff.post(f"{path}replies/", text="Refund RF-1 is made").status_code,
        user.post(f"{path}replies/", text="x").status_code,
    ) == (204, 403)
    assert (user.events()[-1]["role"], len(model.requests)) == ("staff", 1)
    staff.post(f"{path}hand-back/")
    assert staff.get(f"{path}events/").status_code == staff.post(f"{path}replies/", text="x").status_code == 404
    assert user.say("Thanks").reply == "OK."
    assert "RF-1" in str(model.requests[-1])


def test_the_user_can_ask_with_a_button_and_go_back(user, staff):
    waiting = user.say("Cancel ORD-1001")
    assert user.post(f"conversations/{user.conversation}/hand-off/").json() == {"handed_off": True}
    assert user.events(waiting[0]["turn"]).outcome == "handed_off"
    user.post(f"conversations/{user.conversation}/hand-back/")
    assert user.say("Show my orders").calls == [("list_orders", {})]


def test_an_unanswered_hand_off_times_out(user, staff, env):
    env(SKILLDESK_HANDOFF_SECONDS=0.1)
    user.post(f"conversations/{user.conversation}/hand-off/")
    assert until(lambda: user.events().of("handoff.ended"))[0]["reason"] == "timeout"
    assert "Nobody is available" in user.events().reply


def test_with_no_support_staff_the_user_gets_the_contact_text(user, model):
    Assistant.objects.create(contact="Write to the shop.")
    model.will(calls(("hand_off", {})))
    events = user.say("A human, please")
    assert (events.reply, events.outcome) == ("Write to the shop.", "done")
    assert user.post(f"conversations/{user.conversation}/hand-off/").json() == {"handed_off": False}


@pytest.mark.parametrize("text", ["I want to talk to a person", "Can I speak to a human?", "转人工", "我要找人工客服"])
def test_in_direct_mode_asking_for_a_person_in_words_hands_off(user, staff, text):
    assert user.say(text).outcome == "handed_off"


@pytest.mark.parametrize("text", ["hello", "What can you do?", "Thanks!", "Who is the person in this picture?"])
def test_in_direct_mode_small_talk_is_neither_refused_nor_handed_off(user, staff, text):
    events = user.say(text)
    assert (events.outcome, events.reply.startswith("I'm here to help")) == ("done", "person" not in text)
