"""From unmet demand to a draft skill."""

from skills.models import AuditAction
from tests.skills.audit.test_findings import of_kind
from tests.support.people import Person
from tests.support.staff import apply_remedy, stored_definition

DRAFT = {"name": "send_invoice", "description": "Send a VAT invoice."}


def quoted_demand(reviewer):
    (finding,) = of_kind(reviewer, "unmet_demand")
    return "\n".join(finding["evidence"]["messages"])


def test_a_draft_gets_only_the_requests_and_the_audit_then_points_to_it(user, operator):
    for message in ("VAT invoice please. Thanks, Maria", "My name is Ann Lee, I need a VAT invoice"):
        user.say(message)
    apply_remedy(operator, "draft", messages=quoted_demand(operator), **DRAFT)
    assert sorted(stored_definition("send_invoice").examples) == ["I need a VAT invoice", "VAT invoice please."]
    page = operator.browser.get("/audit/").text
    assert "A draft exists, send_invoice" in page
    assert "Start a draft skill" not in page


def test_a_proposed_draft_is_not_offered_again_and_loses_only_an_erased_users_example(user, reviewer):
    other = Person("other")
    user.say("VAT invoice please. Thanks, Maria")
    other.say("My name is Ann Lee, I need a VAT invoice")
    form = reviewer.browser.post("/audit/act/draft/", {"messages": quoted_demand(reviewer)}).context["form"]
    shown = {name: form[name].value() for name in ("messages", "original_quotes")}
    assert "[name]" not in shown["messages"]
    reviewer.browser.post("/audit/act/draft/", shown | DRAFT | {"do": "propose"})
    page = reviewer.browser.get("/audit/").text
    assert ("A draft has been proposed" in page, "Start a draft skill" in page) == (True, False)
    other.user.delete()
    assert AuditAction.objects.get().arguments["messages"] == "VAT invoice please."


def test_a_taken_name_is_reported_beside_its_field(operator):
    page = apply_remedy(operator, "draft", **DRAFT | {"name": "list_todos"})
    assert page.context["form"].errors == {"name": ["A skill has this name already."]}


def test_only_the_selected_version_of_a_message_is_demand(user, reviewer):
    def counts():
        return [found["evidence"]["count"] for found in of_kind(reviewer, "unmet_demand")]

    user.say("I need a VAT invoice")
    first = user.say("VAT invoice please")[0]["turn"]
    again = user.post(f"turns/{first}/redo/").json()["turn"]
    user.wait_for_turn(again)
    assert counts() == [2]
    user.wait_for_turn(user.post(f"turns/{again}/redo/", text="Teach me juggling").json()["turn"])
    assert counts() == []
    assert user.post(f"turns/{first}/select/").status_code < 300
    assert counts() == [2]


def test_two_messages_are_a_priority_only_if_two_people_sent_them(user, reviewer):
    for sender, message in [(user, "Teach me juggling")] * 2 + [
        (user, "VAT invoice"),
        (Person("other"), "VAT invoice"),
    ]:
        sender.say(message)
    cards = reviewer.browser.get("/audit/").context["priorities"]
    assert len(of_kind(reviewer, "unmet_demand")) == 2
    assert [card["finding"].evidence["topic"] for card in cards if not card["finding"].skills] == ["VAT invoice"]
