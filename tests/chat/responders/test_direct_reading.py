"""Direct mode is right, or it asks: what it runs at once, what it shows first, and what carries over."""

import datetime
from typing import Annotated

import pytest

from skills import Param, skill
from tests.support.people import add_skills

STOCK, PRICE = "query_inventory", "calculate_total_price"


@pytest.fixture(params=["lexical", "semantic"])
def _either_mode(request, env):
    env(SKILLDESK_MESSAGE_RATE="1000/minute")
    if request.param == "semantic":
        request.getfixturevalue("semantic")


def ran(events):
    """The calls that ran without asking, apart from lookups. None if one of them asked."""
    if events.of("call.waiting"):
        return None
    return [call for call in events.calls if call[0] != "search_products"]


def after(user, *messages):
    user.new_conversation()
    return [user.say(message) for message in messages][-1]


def stock(sku, **more):
    return STOCK, {"sku_id": sku, **more}


def price(sku, quantity=1):
    return PRICE, {"sku_id": sku, "quantity": quantity}


RUN_AT_ONCE = {
    ("Is JACKET-001 in stock?", "How much is JACKET-001?"): [price("JACKET-001")],
    ("How much for 3 JACKET-001?", "Do you have HAT-010?"): [stock("HAT-010")],
    ("How much for 3 JACKET-001?", "How much is HAT-010?"): [price("HAT-010")],
    ("How much for 3 JACKET-001?", "and HAT-010?"): [price("HAT-010", 3)],
    ("How much is SOCKS-014?", "two pairs?"): [price("SOCKS-014", 2)],
    ("Is LAMP-015 in stock?", "what about the south warehouse?"): [stock("LAMP-015", warehouse="south")],
    ("Is LAMP-015 in stock in the south?", "Is HAT-010 in stock?"): [stock("HAT-010")],
    ("冲锋衣还有没有货？", "买三件多少钱"): [price("JACKET-001", 3)],
    ("袜子多少钱一双",): [price("SOCKS-014")],
    ("袜子多少钱一双", "那手套呢"): [price("GLOVES-013")],
    ("登山鞋有货吗",): [stock("BOOTS-006")],
    ("帽子有货吗",): [stock("HAT-010")],
    ("What is the price of the sleeping bag?",): [price("SLEEP-012")],
    ("how much for 3 hats",): [price("HAT-010", 3)],
    ("ＨＡＴ－０１０有货吗",): [stock("HAT-010")],
    ("你好请问 JACKET-001 这个冲锋衣有货吗我买3件要多少钱",): [stock("JACKET-001"), price("JACKET-001", 3)],
    ("is TENT-011 in stock how much for 2",): [stock("TENT-011"), price("TENT-011", 2)],
    ("Are TENT-011 and HAT-010 in stock?",): [stock("TENT-011"), stock("HAT-010")],
    ("Do you sell tents?", "is it in stock?"): [stock("TENT-011")],
    ("Do you sell jackets?", "how much is the first one"): [price("JACKET-001")],
    ("Show my orders", "where is the second one?"): [("track_shipment", {"order_id": "ORD-1002"})],
    ("我的订单有哪些", "第二个到哪了"): [("track_shipment", {"order_id": "ORD-1002"})],
    ("Show the details of ORD-1002", "When will that order arrive?"): [("track_shipment", {"order_id": "ORD-1002"})],
}


@pytest.mark.usefixtures("_either_mode")
def test_what_is_clear_runs_at_once(user):
    assert {messages: ran(after(user, *messages)) for messages in RUN_AT_ONCE} == RUN_AT_ONCE


UNUSED = {
    "How much is BOOTS-006 in size 42?": "size 42",
    "42码的登山鞋多少钱": "42码",
    "How much is TENT-011 for 2 people?": "2 people",
    "Is HAT-010 in stock in the west warehouse?": "west",
    "Is HAT-010 in stock next week?": "next week",
    "Do you have sun cream in stock?": "cream",
}


@pytest.mark.usefixtures("_either_mode")
def test_what_nothing_uses_is_shown_before_anything_runs(user):
    questions = {message: after(user, message).waiting for message in UNUSED}
    assert {message: " ".join(asked["reading"]["unused"]) for message, asked in questions.items()} == UNUSED
    assert {asked["arguments"].get("quantity", 1) for asked in questions.values()} == {1}


@pytest.mark.parametrize(
    ("reply", "total"), [({}, "469.00"), ({"quantity": 2}, "928.00"), ("yes", "469.00"), ("make it 2", "928.00")]
)
def test_a_reading_is_confirmed_or_changed_by_its_form_or_by_a_message(user, reply, total):
    asked = user.say("How much is BOOTS-006 in size 42?")
    assert (list(asked.waiting["schema"]["properties"]), asked.waiting["schema"]["required"]) == (
        ["sku_id", "quantity"],
        [],
    )
    done = user.say(reply) if isinstance(reply, str) else user.answer(asked, "answer", arguments=reply)
    assert (done[0]["turn"], total in done.reply) == (asked[0]["turn"], True)


@pytest.mark.parametrize("message", ["Lovely weather", "越野跑鞋华南仓有几双"])
def test_other_words_do_not_replace_a_guessed_text(user, message):
    asked = user.say("add milk to my todo list")
    assert asked.waiting["reading"]["suggested"] == ["text"]
    assert user.send(message) != asked[0]["turn"]


def test_a_request_is_not_taken_for_the_answer_to_a_form(user):
    user.say("Work out a price", skill=PRICE)
    assert ran(user.say("Is HAT-010 in stock?")) == [stock("HAT-010")]


@pytest.mark.usefixtures("_either_mode")
def test_a_return_keeps_its_reason(user):
    reasons = {
        "我要退货 ORD-1003，尺码太小": "尺码太小",
        "I want to return ORD-1003, the sole came off": "the sole came off",
    }
    asked = {message: after(user, message).waiting for message in reasons}
    assert {message: waiting["arguments"]["reason"] for message, waiting in asked.items()} == reasons


@pytest.mark.parametrize("message", ["I need to speak to support", "Can I talk to a support agent?", "我要找客服人员"])
def test_asking_for_support_asks_for_a_person(user, message):
    plainly = "A human, please" if message.isascii() else "转人工"
    assert user.say(message).reply == after(user, plainly).reply


@pytest.mark.usefixtures("_either_mode")
def test_one_shared_word_or_a_question_about_a_write_runs_nothing(user):
    messages = ["How does noise cancelling work?", "How does waterproofing work?", "Has ORD-1001 been cancelled?"]
    assert [after(user, message).calls for message in messages] == [[], [], []]


def test_an_id_in_another_request_is_not_given_to_the_first(user):
    events = user.say("Track ORD-1002 for me and tell me what I paid for ORD-1004")
    assert ("track_shipment", {"order_id": "ORD-1004"}) not in events.calls


def test_the_answer_says_what_was_understood_and_it_can_be_changed(user):
    finished = user.say("Is JACKET-001 in stock?").of("call.finished")[0]
    assert [(value["title"], value["text"], value["source"]) for value in finished["understood"]["values"]] == [
        ("Product", "JACKET-001", "given"),
        ("Warehouse", "", "unset"),
    ]
    path = f"calls/{finished['call']}/change/"
    refused = user.post(path, arguments={"warehouse": "west", "sku_id": None})
    assert (refused.status_code, refused.json()["fields"].keys()) == (400, {"warehouse", "sku_id"})
    turn = user.post(path, arguments={"warehouse": "south"}, client_id="once").json()["turn"]
    assert ran(user.wait_for_turn(turn)) == [stock("JACKET-001", warehouse="south")]
    assert user.post(path, arguments={"warehouse": "south"}, client_id="once").json()["turn"] == turn
    again = user.post(f"turns/{turn}/redo/").json()["turn"]
    assert ran(user.wait_for_turn(again)) == [stock("JACKET-001", warehouse="south")]


def test_a_write_is_not_run_again_by_a_change(user):
    finished = user.say("Remind me to add salt").of("call.finished")[0]
    assert ([value["text"] for value in finished["understood"]["values"]], "schema" in finished["understood"]) == (
        ["add salt"],
        False,
    )
    assert user.post(f"calls/{finished['call']}/change/", arguments={"text": "x"}).status_code == 409


def test_a_lookup_is_tried_again_with_a_words_plain_form(user, deploy):
    @skill
    def search_parts(words: str):
        """Search the spare parts."""
        return [{"id": at, "name": name} for at, name in enumerate(["Spare battery", "折叠椅"]) if words in name]

    @skill(examples=["Reserve a part", "预留一个零件"])
    def reserve_part(part_id: Annotated[int, Param(lookup="search_parts")]):
        """Reserve a spare part."""
        return f"Reserved {part_id}"

    deploy()
    assert [after(user, text).reply for text in ("Reserve batteries", "预留椅子")] == ["Reserved 0", "Reserved 1"]


def entry(name, description, examples, required=(), **properties):
    parameters = {"properties": properties, "required": list(required)}
    return {"name": name, "description": description, "examples": examples, "text": name, "parameters": parameters}


MONTH = {"type": "string", "pattern": r"^\d{4}-\d\d$"}
PAYSLIP = entry("show_payslip", "Show the user's payslip.", ["Show me my payslip", "我的工资单"], month=MONTH)
CLAIM = entry("file_claim", "File an expense claim.", ["File a claim for 50"], ["amount"], amount={"type": "number"})
CLAIMS = entry("list_expenses", "List expenses and their states.", ["Which expenses are open?"])
TICKET = entry("open_ticket", "Open a ticket.", ["Open a ticket"], ["text"], text={"type": "string", "maxLength": 40})


def test_someone_elses_payslip_is_not_taken_for_the_users_own(user):
    add_skills(PAYSLIP)
    messages = ["Show me Sarah's payslip", "show me the payslip of tom", "Show me her payslip", "看看张伟的工资单"]
    for message in messages:
        events = after(user, message)
        assert not events.of("call.finished"), message
    assert after(user, messages[0]).waiting["reading"]["unused"] == ["Sarah's"]


def test_last_months_payslip_is_last_months_or_else_is_asked_about(user):
    add_skills(PAYSLIP)
    month = f"{datetime.datetime.now(datetime.UTC).date().replace(day=1) - datetime.timedelta(days=1):%Y-%m}"
    for messages in (["Show me last month's payslip"], ["上个月的工资单"], ["Show me my payslip", "last month's"]):
        assert ran(after(user, *messages)) == [("show_payslip", {"month": month})]
    add_skills(PAYSLIP | {"parameters": {"properties": {}}})
    assert after(user, "Show me last month's payslip").waiting["reading"]["unused"] == ["last month's"]


def test_a_question_about_a_claim_does_not_file_one(user):
    add_skills(CLAIM | {"effect": "write"}, CLAIMS)
    assert user.say("has my claim for 300 been paid?").calls == []
    assert user.say("File a claim for 300").waiting["arguments"] == {"amount": 300}


@pytest.mark.usefixtures("_either_mode")
def test_a_case_for_no_skill_or_another_holds_for_close_messages(operator):
    add_skills(
        PAYSLIP | {"cases": [{"message": "Show me Sarah's payslip", "skills": []}]},
        CLAIM | {"cases": [{"message": "has my claim for 300 been paid?", "skills": ["list_expenses"]}]},
        CLAIMS,
    )
    expected = {
        "Show me Sarah's payslip": [],
        "Can I see Tom's payslip?": [],
        "Show me my payslip please": ["show_payslip"],
        "Was my claim for 75 paid yet?": ["list_expenses"],
        "File a claim for 300": ["file_claim"],
    }
    assert {message: operator.route(message)["running"] for message in expected} == expected
    assert operator.route("Can I see Tom's payslip?")["case"] == "Show me Sarah's payslip"


def test_a_skill_can_be_set_always_to_confirm(user, operator):
    assert operator.route("Show my orders")["confirm"] is False
    operator.edit("list_orders", always_confirm=True)
    assert (
        operator.route("Show my orders")["confirm"],
        operator.get("skills/list_orders/").json()["always_confirm"],
    ) == (
        True,
        True,
    )
    assert "ORD-1001" in user.answer(user.say("Show my orders"), "answer", arguments={}).reply
    assert user.invoke("list_orders")["status"] == "success"


def test_the_catch_all_is_offered_when_nothing_fits_and_gets_the_message(user):
    add_skills(TICKET | {"catch_all": "text"})
    assert not user.say("hello").of("choice.offered")
    assert user.say("The lift smells of smoke").of("choice.offered")[0]["skills"] == ["open_ticket"]
    assert ran(user.say("Open ticket", skill="open_ticket")) == [("open_ticket", {"text": "The lift smells of smoke"})]
    user.say("The lift smells of smoke " * 5)
    assert len(ran(user.say("1"))[0][1]["text"]) <= 40


@pytest.mark.parametrize("parameter", ["nothing", "sku_id"])
def test_a_catch_all_has_to_name_a_parameter_that_takes_any_text(operator, parameter):
    refused = operator.patch(f"skills/{STOCK}/", catch_all=parameter)
    assert (refused.status_code, list(refused.json().get("fields", refused.json()))) == (400, ["catch_all"])


@pytest.mark.parametrize("message", ["any news on REQ-12345", "ＲＥＱ－１２３４５", "Show my orders, REQ-12345"])
def test_an_id_that_fits_one_skill_puts_it_among_the_choices(operator, message):
    add_skills(entry("get_case", "Fetch a case.", [], ["ref"], ref={"type": "string", "pattern": r"^REQ-\d{5}$"}))
    route = operator.route(message)
    assert "get_case" in route["choices"] + route["running"]
