"""Messages that have a skill's words and mean something else: direct mode asks, and plain requests still run."""

import pytest

from tests.chat.responders.test_direct_reading import PAYSLIP, after, entry, price, ran, stock
from tests.support.people import add_skills

UNAPPROVED = {"effect": "write", "approval": False}
RESET = entry("reset_password", "Reset the user's password.", ["Reset my password", "重置密码"])
BOOK = entry(
    "book_room", "Book a meeting room.", ["Book room Elm", "预订Elm会议室"], ["room"], room={"enum": ["Oak", "Elm"]}
)


@pytest.fixture(autouse=True)
def _many_messages(env):
    env(SKILLDESK_MESSAGE_RATE="1000/minute")


def run_at_once(user, *conversations):
    """The calls of each conversation's last message, for those that run any without asking. "|" is between messages."""
    calls = {messages: ran(after(user, *messages.split("|"))) for messages in conversations}
    return {messages: made for messages, made in calls.items() if made}


def test_a_write_without_approval_does_not_run_when_it_is_only_mentioned(user):
    add_skills(RESET | UNAPPROVED, BOOK | UNAPPROVED)
    assert not run_at_once(
        user,
        "How do I reset my password?",
        "What happens if I reset my password?",
        "I just reset my password",
        "Someone reset my password",
        "Stop resetting my password",
        "怎么重置密码",
        "重置密码会怎么样",
        "Can I book room Oak or is it taken?",
        "取消预订的Oak会议室",
        "I already put milk on my list",
        "Should I put milk on my list?",
    )


def test_a_write_without_approval_runs_when_it_is_plainly_asked_for(user):
    add_skills(RESET | UNAPPROVED, BOOK | UNAPPROVED)
    requests = [
        "Hi, could you please reset my password?",
        "I'd like to book room Oak",
        "请帮我重置一下密码",
        "Remind me to ask how it went",
        "Please put milk on my list",
        "帮我记一下周五交房租",
    ]
    assert list(run_at_once(user, *requests)) == requests


def test_a_question_about_a_write_does_not_ask_for_its_approval(user):
    add_skills(BOOK | {"effect": "write"})
    assert [after(user, message).calls for message in ("Is room Oak booked?", "Who booked room Oak?")] == [[], []]


def test_the_users_own_record_is_not_shown_for_another_owner_time_or_action(user):
    add_skills(PAYSLIP)
    others = ["show tom payslip", "show me the payslip for my wife", "Show my previous payslip", "Delete my payslip"]
    assert list(run_at_once(user, *others, "Show the latest payslip")) == ["Show the latest payslip"]


def test_a_number_that_describes_or_is_vague_is_not_the_quantity(user):
    assert not run_at_once(
        user,
        "I'm 42, how much is BOOTS-006?",
        "How much is BOOTS-006, my size is 42",
        "两个人用的帐篷多少钱",
        "How much are a couple of HAT-010?",
    )


def test_a_value_that_is_ruled_out_is_not_taken(user):
    assert not run_at_once(user, "Is HAT-010 available anywhere but the south warehouse?", "HAT-010 华南仓以外有货吗")


def test_the_subject_is_only_suggested_when_another_may_be_meant(user):
    assert not run_at_once(
        user,
        "Is HAT-010 in stock?|Are kayaks in stock?|how much is it?",
        "Is HAT-010 in stock?|is the tent in stock?|how much are they both?",
    )


def test_each_request_gets_its_own_subject(user):
    expected = {
        "Is HAT-010 in stock and how much is the tent?": [stock("HAT-010"), price("TENT-011")],
        "Is HAT-010 in stock and how much would 3 come to?": [stock("HAT-010"), price("HAT-010", 3)],
        "HAT-010 有货吗？我打算买三顶，多少钱": [stock("HAT-010"), price("HAT-010", 3)],
        "Is HAT-010 in stock?|thanks|how much is it?": [price("HAT-010")],
        "我的订单|倒数第二个到哪了": [("track_shipment", {"order_id": "ORD-1003"})],
    }
    assert run_at_once(user, *expected) == expected


def test_words_that_lead_up_to_a_question_are_no_request_of_their_own(user):
    events = user.say("ORD-1002到哪了顺便看看HAT-010有没有货")
    running = [name for name, _arguments in events.calls]
    offered = [name for event in events.of("choice.offered") for name in event["skills"]]
    assert "check_stock_or_suggest" not in running
    assert {"track_shipment", "query_inventory"} <= {*running, *offered}


def test_a_second_subject_that_is_not_found_is_asked_about(user):
    assert user.say("Is HAT-010 in stock and how much is a kayak?").waiting["reading"]["suggested"] == ["sku_id"]


def test_an_orders_number_is_not_looked_up_as_a_product(user):
    assert "search_products" not in dict(user.say("Where is order 1003?").calls)


@pytest.mark.parametrize("message", ["I want to talk to somebody about my order", "put me through to the help desk"])
def test_asking_for_a_person_may_name_a_desk_or_a_topic(user, message):
    assert user.say(message).reply == after(user, "A human, please").reply
