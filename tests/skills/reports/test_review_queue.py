"""Which rated messages reach the review queue."""

from skills.audit.review_queue import waiting_items
from skills.catalogue.snapshot import current_catalogue
from skills.evaluation.privacy import MessageViewer
from tests.support.people import add_skills
from tests.support.waiting import until

QUESTION = "Tell the zebra's feeding time"


def queue():
    items = waiting_items(MessageViewer.of(None, current_catalogue()))
    return [(item.history, item.text, item.record.rating, item.skill) for item in items]


def rate(user, events, rating):
    assert user.post(f"turns/{events[0]['turn']}/rating/", rating=rating).status_code < 300


def test_a_thumbs_down_after_a_pick_queues_the_message_that_was_asked(user, reviewer):
    add_skills(*({"name": name, "description": f"{QUESTION}.", "text": name} for name in ("get_aa", "get_bb")))
    user.say(QUESTION)
    picked = user.say("2")
    assert queue() == [([], QUESTION, 0, "get_bb")]
    reviewer.browser.post(f"/audit/review/{waiting_items(MessageViewer.of(None, current_catalogue()))[0].record.pk}/")
    assert queue() == []
    rate(user, picked, -1)
    assert queue() == [([], QUESTION, -1, "")]
    assert "Bad reply" in reviewer.browser.get("/audit/review/").text


def test_a_thumbs_down_on_a_follow_up_is_queued_with_what_it_follows(user, reviewer, operator):
    user.say("hello")
    user.say("Is JACKET-001 in stock?")
    follow_up = user.say("And PANTS-002?")
    rate(user, follow_up, 1)
    assert queue() == []
    rate(user, follow_up, -1)
    assert queue() == [(["Is JACKET-001 in stock?"], "And PANTS-002?", -1, "")]
    assert "Is JACKET-001 in stock?" in reviewer.browser.get("/audit/review/").text
    operator.browser.post(f"/audit/review/{follow_up[0]['turn']}/", {"do": "case", "skill": "query_inventory"})
    added = current_catalogue().definition("query_inventory").cases[-1]
    assert (added.history, added.message, queue()) == (["Is JACKET-001 in stock?"], "And PANTS-002?", [])
    assert "JACKET" not in operator.browser.get("/audit/changes/").text


def test_a_thumbs_down_on_a_background_result_queues_the_message_that_started_it(user, monkeypatch):
    monkeypatch.setattr("skills.demo.skills.pricing.SECONDS_A_CHANNEL", 0)
    user.say("Compare prices for JACKET-001")

    def results():
        events = user.get(f"conversations/{user.conversation}/events/").json()["results"]
        return [event for event in events if event["type"] == "call.finished"]

    rate(user, until(results), -1)
    assert queue() == [([], "Compare prices for JACKET-001", -1, "")]


def test_a_card_says_what_the_desk_did_and_shows_its_own_error(user, reviewer):
    rate(user, events := user.say("Teach me juggling"), -1)
    page = reviewer.browser.post(f"/audit/review/{events[0]['turn']}/", {"do": "example", "skill": ""})
    assert (page.context["error"], str(page.context["refused"].pk)) == ("Choose a skill.", events[0]["turn"])
    assert ('id="skill-error"' in page.text, "No skill ran." in page.text) == (True, True)


def test_an_example_from_the_queue_has_no_signature(user, operator):
    rate(user, events := user.say("Show my to-do list please. Thanks, Maria"), 1)
    operator.browser.post(f"/audit/review/{events[0]['turn']}/", {"do": "example", "skill": "list_todos"})
    assert current_catalogue().definition("list_todos").examples[-1] == "Show my to-do list please."
