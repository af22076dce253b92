"""A typed yes, no or correction answers an approval, with a model or without."""

import pytest

from skills import skill
from tests.support.model import calls, says
from tests.support.people import add_skills
from tests.support.waiting import until


@pytest.fixture
def booked(deploy):
    """The numbers of seats that have been booked."""
    done = []

    @skill(effect="write")
    def book_seats(seats: int):
        """Book theatre seats."""
        done.append(seats)
        return f"Booked {seats}."

    deploy()
    return done


@pytest.fixture(params=["direct", "agent"])
def will(request):
    """Scripts the model, if the test has one."""
    return request.getfixturevalue("model").will if request.param == "agent" else lambda *scripts: None


def reply(person, text, **fields):
    return person.say(text, seen=person.events()[-1]["seq"], **fields)


def ask_to_book(person, will, seats=3):
    will(calls(("book_seats", {"seats": seats})))
    return person.say(f"Book {seats} theatre seats", seen=0)


def waiting(person):
    return [call["arguments"] for call in person.get("calls/").json()["results"] if call["waiting"] == "approval"]


def code_of(person, asked):
    return person.result_of({"id": asked.waiting["call"]})["code"]


@pytest.mark.parametrize(("text", "code"), [("Yes, go ahead", None), ("好的，确认", None), ("never mind", "declined")])
def test_a_plain_yes_or_no_answers_the_approval_in_its_own_turn(user, booked, will, text, code):
    asked = ask_to_book(user, will)
    answered = reply(user, text)
    assert (answered[0]["turn"], answered.codes, answered.outcome) == (asked[0]["turn"], [code], "done")
    assert booked == ([] if code else [3])


@pytest.mark.parametrize("text", ["No, make it two", "不，改成两个"])
def test_a_correction_withdraws_the_approval_and_asks_again(user, booked, will, text):
    asked = ask_to_book(user, will)
    will(calls(("book_seats", {"seats": 2})))
    assert reply(user, text).waiting["arguments"] == {"seats": 2}
    assert (code_of(user, asked), waiting(user), booked) == ("declined", [{"seats": 2}], [])
    reply(user, "yes")
    assert booked == [2]


def test_another_subject_is_answered_and_the_approval_still_takes_a_yes_but_not_an_okay(user, booked, will):
    ask_to_book(user, will)
    will(calls(("list_todos", {})), says("You have none."))
    assert reply(user, "Show my todos").codes == [None]
    reply(user, "ok")
    assert (waiting(user), booked) == ([{"seats": 3}], [])
    reply(user, "yes")
    until(lambda: booked == [3])


def test_an_approval_that_was_left_open_can_be_corrected(user, booked):
    asked = user.say("Book 3 theatre seats")
    reply(user, "Show my todos")
    reply(user, "make it 2")
    assert (code_of(user, asked), waiting(user)) == ("declined", [{"seats": 2}])


@pytest.mark.parametrize("text", ["yes", "no"])
def test_an_answer_to_a_later_question_of_the_assistants_leaves_the_approval_alone(user, booked, model, text):
    ask_to_book(user, model.will)
    model.will(says("It will rain. Would you like tomorrow's forecast too?"), says("As you wish."))
    reply(user, "What's the weather?")
    assert reply(user, text).reply == "As you wish."
    assert (waiting(user), booked) == ([{"seats": 3}], [])


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("It will rain. Let me know if you'd like tomorrow's forecast.", "yes please"),
        ("It will rain. I can also look up tomorrow.", "yes"),
        ("今天有雨。如需明天的天气，请告诉我。", "是的"),
        ("It will rain in the morning, and", "continue"),
    ],
)
def test_an_answer_to_a_later_offer_or_remark_leaves_the_approval_alone(user, booked, model, said, text):
    ask_to_book(user, model.will)
    model.will(says(said))
    reply(user, "What's the weather?")
    reply(user, text)
    assert (waiting(user), booked) == ([{"seats": 3}], [])


def test_a_yes_to_a_question_in_a_version_that_the_user_went_back_to_leaves_the_approval_alone(user, booked, model):
    ask_to_book(user, model.will)
    model.will(says("Do you mean today?"), says("It will rain."))
    first = reply(user, "What's the weather?")[-1]["turn"]
    user.wait_for_turn(user.post(f"turns/{first}/redo/").json()["turn"])
    assert user.post(f"turns/{first}/select/").status_code < 300
    reply(user, "yes")
    assert (waiting(user), booked) == ([{"seats": 3}], [])


def test_a_yes_written_while_two_approvals_were_open_does_not_go_to_the_one_that_is_left(user, booked):
    user.say("Book 3 theatre seats")
    second = reply(user, "Book 5 theatre seats for another group", skill="book_seats", arguments={"seats": 5})
    user.post(f"calls/{second.waiting['call']}/decline/")
    user.wait_for_turn(second.waiting["turn"])
    user.say("yes", seen=second[-1]["seq"])
    assert (waiting(user), booked) == ([{"seats": 3}], [])
    reply(user, "yes")
    until(lambda: booked == [3])


def test_an_okay_to_a_later_reply_does_not_approve_a_background_flows_step(user, booked):
    steps = [{"id": "book", "skill": "book_seats", "with": {"seats": 3}}]
    add_skills({"name": "outing", "description": "Plan an outing.", "background": True, "flow": steps})
    user.say("go", skill="outing")
    until(lambda: {"seats": 3} in waiting(user))
    reply(user, "Show my todos")
    reply(user, "ok")
    assert ({"seats": 3} in waiting(user), booked) == (True, [])
    reply(user, "yes")
    until(lambda: booked == [3])


def test_a_word_from_a_free_text_value_does_not_turn_a_refusal_into_a_yes(user, model):
    add_skills({"name": "add_todo", "approval": True})
    model.will(calls(("add_todo", {"text": "周五取消会议"})))
    user.say("记一下")
    reply(user, "好，取消")
    assert waiting(user) == [{"text": "周五取消会议"}]


def test_a_yes_written_before_the_approval_was_shown_does_not_answer_it(user, booked):
    asked = user.say("Book 3 theatre seats")
    user.say("yes", seen=asked.waiting["seq"] - 1)
    assert (waiting(user), booked) == ([{"seats": 3}], [])


def test_a_yes_without_seen_declines_as_it_did_in_the_release(user, booked):
    asked = user.say("Book 3 theatre seats")
    user.say("yes")
    assert (code_of(user, asked), booked) == ("declined", [])


def test_a_yes_to_two_approvals_answers_neither_and_says_so(user, booked, model):
    model.will(calls(("book_seats", {"seats": 1}), ("book_seats", {"seats": 2})))
    user.say("Book twice")
    assert "More than one approval" in reply(user, "yes").reply
    assert (len(waiting(user)), booked) == (2, [])


def test_a_yes_approves_a_flows_step(user):
    user.say("I want to return ORD-1003")
    assert "is RET-" in reply(user, "yes").reply


def test_a_form_that_was_left_open_does_not_take_an_answer_to_the_assistant(user, model):
    call = user.say("Add", skill="add_todo").waiting["call"]
    model.will(says("Which order do you mean?"), says("Found it."))
    user.say("also my parcel is late", seen=0)
    assert reply(user, "the one with the boots").reply == "Found it."
    assert user.get(f"calls/{call}/").json()["waiting"] == "input"


def test_an_edit_stops_an_approval_rather_than_declining_it(user, booked):
    asked = user.say("Book 3 theatre seats")
    user.post(f"turns/{asked[0]['turn']}/redo/", text="Show my todos")
    assert code_of(user, asked) == "stopped"
