"""The order of the support queue, and when a hand-off ends."""

from datetime import timedelta

import pytest
from django.core.cache import cache
from django.db.models import F
from django.utils import timezone

from chat.models import Conversation, Turn
from chat.turns import handoff
from skills.models import Assistant, Scope
from tests.support.people import Person


@pytest.fixture
def staff():
    Assistant.objects.create(contact="Nobody is in.")
    return Person("staff", "support")


def asking(name):
    person = Person(name)
    person.path = f"conversations/{person.conversation}/"
    person.post(f"{person.path}hand-off/")
    return person


def let_pass(minutes):
    earlier = timedelta(minutes=minutes)
    Conversation.objects.update(answer_by=F("answer_by") - earlier, updated_at=F("updated_at") - earlier)
    handoff.end_overdue()


def endings(person):
    return [event["reason"] for event in person.events().of("handoff.ended")]


def test_new_requests_come_first_however_many_were_answered(staff, user):
    scopes = Scope.objects.bulk_create(Scope() for _ in range(205))
    now = timezone.now()
    Conversation.objects.bulk_create(Conversation(scope=one, user=user.user, handed_off_at=now) for one in scopes)
    again = asking("again")
    staff.post(f"{again.path}replies/", text="Hello")
    again.say("One more thing")
    asking("first")
    asking("second").say("Anyone?")
    page = staff.get("handoffs/").json()
    assert [(one["user"], one["answered"]) for one in page["results"][:3]] == [
        ("first", False),
        ("second", False),
        ("again", True),
    ]
    rest = staff.client.get(page["next"]).json()
    assert (len({one["id"] for one in page["results"] + rest["results"]}), rest["next"]) == (208, None)


def test_an_answered_hand_off_ends_quietly_once_it_is_idle(staff):
    customer = asking("customer")
    staff.post(f"{customer.path}replies/", text="It is refunded.")
    let_pass(29)
    assert endings(customer) == []
    let_pass(1)
    assert (endings(customer), customer.events()[-1]["type"]) == (["idle"], "handoff.ended")
    assert staff.get("handoffs/").json()["results"] == []


@pytest.mark.parametrize(("text", "parting"), [("Thanks, that solved it", "Support has left"), ("谢谢", "已离开")])
def test_a_user_who_was_answered_is_never_told_that_nobody_is_there(staff, text, parting):
    customer = asking("customer")
    staff.post(f"{customer.path}replies/", text="It is refunded.")
    customer.say(text)
    let_pass(10)
    assert (endings(customer), parting in customer.events().reply) == (["idle"], True)

    customer.post(f"{customer.path}hand-off/")  # The earlier reply doesn't answer this request.
    let_pass(10)
    assert (endings(customer), customer.events().reply) == (["idle", "timeout"], "Nobody is in.")


@pytest.mark.parametrize("answered", [False, True])
def test_a_hand_off_does_not_end_while_support_is_typing(staff, answered):
    customer = asking("customer")
    if answered:
        staff.post(f"{customer.path}replies/", text="One moment.")
    assert staff.post(f"{customer.path}typing/").status_code == 204
    let_pass(60)
    assert endings(customer) == []
    cache.clear()  # As when they have stopped for long enough.
    let_pass(0)
    assert len(endings(customer)) == 1


def test_a_reply_that_is_sent_again_arrives_once(staff):
    customer = asking("customer")
    answers = [staff.post(f"{customer.path}replies/", text="Hello", client_id=key).status_code for key in "aab"]
    assert (answers, len(customer.events().of("message.created")), Turn.objects.count()) == ([204] * 3, 2, 2)


def test_a_client_id_is_unique_only_for_its_sender(staff):
    customer, colleague = asking("customer"), Person("colleague", "support")
    sent = [(customer, "1"), (staff, "1"), (colleague, "1"), (staff, "2" * 128), (customer, "2" * 128)]
    for number, (person, client_id) in [*enumerate(sent)] * 2:
        route, status = ("messages/", 202) if person is customer else ("replies/", 204)
        assert person.post(customer.path + route, text=str(number), client_id=client_id).status_code == status
    stored = [(event["text"], event["client_id"]) for event in customer.events().of("message.created")]
    assert stored == [(str(number), client_id) for number, (_, client_id) in enumerate(sent)]


def test_an_approval_that_is_declined_during_a_hand_off_stops_waiting_at_once(staff, user):
    call = user.say("Cancel ORD-1001").waiting["call"]
    user.say("xyzzy", seen=user.events()[-1]["seq"])
    user.post(f"conversations/{user.conversation}/hand-off/")
    user.post(f"calls/{call}/decline/")
    assert [event["call"] for event in user.events().of("call.resumed")] == [call]


def test_the_export_says_where_a_hand_off_began_and_ended(staff):
    customer = asking("customer")
    staff.post(f"{customer.path}replies/", text="Hello")
    customer.post(f"{customer.path}hand-back/")
    text = customer.browser.get(f"/c/{customer.conversation}/export.md").text
    assert text.endswith("*Asked for a person*\n\n## Support\n\nHello\n\n*Back with the assistant*\n")
