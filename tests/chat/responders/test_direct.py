import datetime
from typing import Annotated
from urllib.parse import parse_qs, urlsplit

import pytest
from django.apps import apps
from django.utils import translation

from skills import Param, skill
from tests.support.model import JSONHandler, LocalServer
from tests.support.people import add_skills
from tests.support.processes import free_port


@pytest.fixture(params=["lexical", "semantic"])
def _either_mode(request):
    if request.param == "semantic":
        request.getfixturevalue("semantic")


@pytest.fixture
def _weather(monkeypatch):
    class Service(JSONHandler):
        def do_GET(self):
            query = parse_qs(urlsplit(self.path).query)
            if "name" in query:
                return self.answer(200, {"results": [{"name": query["name"][0], "latitude": 1, "longitude": 2}]})
            return self.answer(200, {"daily": {name: [7] for name in query["daily"][0].split(",")}})

    with LocalServer(Service) as server:
        monkeypatch.setenv("SKILLDESK_WEATHER_URL", server.address)
        yield


def day(ahead):
    return (datetime.datetime.now(datetime.UTC).date() + datetime.timedelta(days=ahead)).isoformat()


@pytest.mark.usefixtures("_either_mode")
@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_every_starter_prompt_works_with_no_model(user, language):
    with translation.override(language):
        starters = [str(starter) for starter in apps.get_app_config("shop").chat_starters]
    made = [user.say(starter).calls[-1] for starter in starters]
    assert starters[0].isascii() == (language == "en")
    assert made == [
        ("query_inventory", {"sku_id": "JACKET-001"}),
        ("calculate_total_price", {"sku_id": "JACKET-001", "quantity": 3}),
        ("track_shipment", {"order_id": "ORD-1002"}),
        ("process_return", {"order_id": "ORD-1003"}),
    ]


@pytest.mark.usefixtures("_either_mode")
@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Is JACKET-001 in stock, and how much for 3?", ["25 in stock", "862.15"]),
        ("JACKET-001 这个冲锋衣有货吗？我买3件要多少钱？", ["华东仓: 20", "862.15"]),
        ("Any shell jackets left?", ["25 in stock"]),
        ("冲锋衣还有货吗", ["华南仓: 5"]),
        ("Is NOPE-123 in stock?", ["No product has the SKU NOPE-123"]),
        ("Write me a poem about tax law", ["I can't help with that", "- Check stock"]),
    ],
)
def test_the_shops_conversations(user, message, expected):
    reply = user.say(message).reply
    assert [text for text in expected if text not in reply] == []


@pytest.mark.usefixtures("_either_mode")
def test_a_complaint_makes_no_call_and_offers_a_person(user):
    events = user.say("天气这功能怎么老出错")
    assert (events.calls, events.of("message.created")[-1]["offer_person"]) == ([], True)


@pytest.mark.parametrize("reply", ["ORD-1001", "1", "第一个", "the first one", "冲锋衣"])
def test_several_matches_are_offered_and_a_typed_pick_resumes_the_same_turn(user, reply):
    asked = user.say("我想取消订单")
    options = asked.waiting["schema"]["properties"]["order_id"]["x-options"]
    assert [option["value"] for option in options] == ["ORD-1001", "ORD-1002", "ORD-1003", "ORD-1004"]
    assert user.send(reply) == asked[0]["turn"]
    waiting = user.wait_for_turn(asked[0]["turn"]).waiting
    assert (waiting["reason"], waiting["arguments"]) == ("approval", {"order_id": "ORD-1001"})


def test_a_form_names_the_fields_at_fault_and_then_runs(user):
    asked = user.say("Work out a price", skill="calculate_total_price")
    assert asked.waiting["schema"]["required"] == ["sku_id", "quantity"]
    refused = user.post(f"calls/{asked.waiting['call']}/answer/", arguments={"quantity": 0})
    assert (refused.status_code, refused.json()["fields"].keys()) == (400, {"sku_id", "quantity"})
    assert "862.15" in user.answer(asked, "answer", arguments={"sku_id": "JACKET-001", "quantity": "3"}).reply


def test_typed_words_are_looked_up_and_what_is_still_missing_is_asked_next(user):
    turn = user.say("Work out a price", skill="calculate_total_price")[0]["turn"]
    assert len(user.say("jacket").waiting["schema"]["properties"]["sku_id"]["x-options"]) == 3
    assert user.say("shell").waiting["schema"]["required"] == ["quantity"]
    events = user.say("three")
    assert (events[0]["turn"], "862.15" in events.reply) == (turn, True)


@pytest.mark.usefixtures("_weather")
def test_it_asks_for_the_city_and_a_follow_up_keeps_the_date(user):
    assert user.say("明天出门要不要带伞").waiting["schema"]["required"] == ["city"]
    assert "南京" in user.say("南京").reply
    assert user.say("上海呢").calls == [("get_weather", {"city": "上海", "date": day(1)})]
    assert user.say("大后天三亚的太阳大不大").calls == [("get_weather", {"city": "三亚", "date": day(3)})]


def test_an_unreachable_weather_service_is_retriable(user, monkeypatch):
    monkeypatch.setenv("SKILLDESK_WEATHER_URL", f"http://127.0.0.1:{free_port()}")
    assert user.invoke("get_weather", city="Oslo", date=day(0))["status"] == "retriable_error"


@pytest.mark.parametrize("message", ["Show my orders", "never mind"])
def test_a_message_about_something_else_ends_the_question(user, message):
    turn = user.say("Will it rain tomorrow?")[0]["turn"]
    assert user.send(message) != turn
    assert user.events(turn).outcome == "stopped"


def test_values_carry_over_but_a_new_name_is_looked_up(user):
    user.say("Is JACKET-001 in stock?")
    assert user.say("How much for two?").calls == [("calculate_total_price", {"sku_id": "JACKET-001", "quantity": 2})]
    assert user.say("Any down jackets left?").calls[-1] == ("query_inventory", {"sku_id": "JACKET-003"})


def test_it_never_guesses_between_two_values(user):
    field = user.say("When will ORD-1001 or ORD-1002 arrive?").waiting["schema"]["properties"]["order_id"]
    assert [option["value"] for option in field["x-options"]] == ["ORD-1001", "ORD-1002"]


@pytest.mark.parametrize("pick", [{"text": "2"}, {"text": "Whatever", "skill": "renew_loan_b"}])
def test_when_unsure_it_offers_skills_and_a_pick_uses_the_first_message(user, pick):
    schema = {"properties": {"days": {"type": "integer"}}, "required": ["days"]}
    add_skills(
        *({"name": f"renew_loan_{x}", "description": "Renew a loan.", "text": x, "parameters": schema} for x in "abcd")
    )
    assert user.say("renew my loan for 5 days").of("choice.offered")[0]["skills"] == [
        "renew_loan_a",
        "renew_loan_b",
        "renew_loan_c",
    ]
    assert user.say(**pick).calls == [("renew_loan_b", {"days": 5})]


def test_a_users_own_skill_gets_its_lookup_too(user, deploy):
    @skill
    def search_books(words: str):
        """Search the library's books by title."""
        return [
            {"id": number, "title": title}
            for number, title in enumerate(["Emma", "Dune"])
            if words.lower() in title.lower()
        ]

    @skill
    def reserve_book(book_id: Annotated[int, Param(lookup="search_books")]):
        """Reserve a book."""
        return f"Reserved {book_id}"

    deploy()
    assert user.say("Please reserve the book Dune").reply == "Reserved 1"


def test_a_conversation_pinned_to_a_domain_uses_only_that_domain(user):
    assert user.patch(f"conversations/{user.conversation}/", domain="nowhere").status_code == 400
    user.patch(f"conversations/{user.conversation}/", domain="personal")
    assert user.say("Is JACKET-001 in stock?").calls == []


@pytest.fixture
def _pizza():
    rules = {"count": {"type": "integer", "maximum": 10, "default": 1}, "size": {"enum": ["small", "large"]}}
    entry = {
        "name": "order_pizza",
        "description": "Order pizzas.",
        "text": "Ordered.",
        "parameters": {"properties": rules},
    }
    add_skills(entry | {"effect": "write", "approval": False, "examples": ["pizzas please", "small or large pizza"]})


@pytest.mark.usefixtures("_pizza")
@pytest.mark.parametrize(
    ("message", "asked"),
    [("Order 20 pizzas", "count"), ("Order 2 or 3 pizzas", "count"), ("Order pizzas, not the small", "size")],
)
def test_a_default_does_not_replace_a_value_that_could_not_be_used(user, message, asked):
    assert user.say(message).waiting["schema"]["required"] == [asked]


@pytest.mark.usefixtures("_pizza")
def test_a_typed_value_that_is_not_allowed_keeps_the_question_open(user):
    user.say("Order 20 pizzas")
    assert user.say("40").reply == "Count must be an integer, at most 10."
    assert user.say("4").reply == "Ordered."


@pytest.mark.usefixtures("_pizza")
def test_a_write_that_the_message_forbids_is_not_run(user):
    assert user.say("Don't order pizzas").calls == []


def test_a_request_may_be_the_same_call_as_anothers_lookup(user):
    assert user.say("Search for tents. How many tents are in stock?").codes == [None] * 3
