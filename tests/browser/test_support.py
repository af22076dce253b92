"""The support page, with its customers."""

import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.browser.conftest import accessibility_faults, ask, last_reply, shoot
from tests.support.waiting import until

ANSWERED_LONG_AGO = """
from chat.actions import conversations, handoff
staff = User.objects.get(username="sam")
for number in range(60):
    user = User.objects.create_user(f"earlier{number}")
    conversation = conversations.start_conversation(user, title="Where is my parcel?")
    handoff.ask_for_a_person(user, conversation.pk)
    handoff.send_reply(staff, conversation.pk, "On its way.")
"""


def replies(person):
    return [event["text"] for event in person.events().of("message.created") if event["role"] == "staff"]


def run_out_of_time(installation):
    with closing(sqlite3.connect(installation.home / "skilldesk.sqlite3")) as database, database:
        database.execute("UPDATE chat_conversation SET answer_by = '2000-01-01' WHERE answer_by IS NOT NULL")


def test_each_reply_reaches_its_own_customer_once(installation, visit):
    first, second = installation.serve().people("user", "user")
    page = visit("sam", "support")
    assert installation.run("shell", "-c", ANSWERED_LONG_AGO).returncode == 0
    for person in (first, second):
        person.say("I want to talk to a person")
    page.get_by_role("link", name="Support queue").click()
    rows, box = page.locator("#queue a"), page.locator("#message")
    expect(rows).to_have_count(50)
    expect(rows.locator(".awaits-reply")).to_have_text(["New request"] * 2)
    page.get_by_role("button", name="Show more").click()
    expect(rows).to_have_count(62)

    rows.first.click()
    expect(page.locator("h1")).to_have_text("person0")
    page.keyboard.type("For the first")
    rows.nth(1).click()
    expect(page.locator("h1")).to_have_text("person1")
    expect(box).to_have_value("")
    page.keyboard.press("Enter")

    held = []
    page.route("**/replies/", lambda route: held.append(route), times=1)
    page.keyboard.type("For the second\n\nand more")
    expect(page.locator(".unsent")).to_have_text(["For the second"])
    until(lambda: page.title() and held)
    held[0].fetch()
    held[0].abort()  # The server has it, and the page doesn't know.
    page.reload()
    expect(page.locator(".message.staff .bubble")).to_have_text(["For the second"])
    expect(box).to_have_value("and more")

    page.get_by_role("link", name="person0").click()
    expect(box).to_have_value("For the first")
    shoot(page, "support")
    assert accessibility_faults(page) == []
    page.get_by_role("button", name="Send").dblclick()
    expect(page.locator(".message.staff .bubble")).to_have_text(["For the first"])
    assert (replies(first), replies(second)) == (["For the first"], ["For the second"])

    ask(page, "x" * 20_001)
    expect(page.locator("#status")).to_contain_text("too long")
    expect(box).to_have_value("x" * 20_001)

    page.route("**/replies/", lambda route: route.abort())
    ask(page, "Written on a train")
    box.fill("and a draft")
    page.get_by_role("link", name="person1").click()
    first.post(f"conversations/{first.conversation}/hand-back/")
    page.unroute("**/replies/")
    expect(page.locator("#status")).to_contain_text("Your reply to person0 wasn't sent. Their hand-off had ended.")
    expect(page.locator("#status blockquote")).to_have_text("Written on a train")
    shoot(page, "support-unsent")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#status")).to_be_hidden()

    page.goto(f"{installation.url}/account/")
    page.fill("#confirm", "sam")
    page.get_by_role("button", name="Delete my conversations").click()
    expect(page.get_by_text("Your conversations are deleted.")).to_be_visible()
    page.goto(f"{installation.url}/support/")
    until(lambda: "and a draft" not in page.evaluate("JSON.stringify(localStorage)"))
    page.get_by_role("link", name="person1").click()
    expect(box).to_have_value("and more")


def test_a_hand_off_says_who_has_it_and_ends_without_losing_anything(installation, visit):
    other = installation.serve().person("other")
    customer = visit("customer")
    staff = visit("sam", "support", viewport={"width": 360, "height": 740}, color_scheme="dark")
    staff.goto(f"{installation.url}/support/")
    ask(customer, "I want to talk to a person")
    expect(customer.locator("#handoff")).to_contain_text("Waiting for a person")
    other.say("I want to talk to a person")

    staff.get_by_role("link", name="customer:").click()
    with staff.expect_response("**/typing/"):
        staff.locator("#message").press_sequentially("It is refunded.")
    run_out_of_time(installation)
    until(lambda: other.events().of("handoff.ended"))
    staff.press("#message", "Enter")
    expect(customer.locator(".message.staff")).to_contain_text("It is refunded.")
    expect(customer.locator("#handoff")).to_contain_text("A person has this conversation.")

    ask(customer, "Thanks, that solved it")
    expect(staff.locator("#queue .awaits-reply")).to_have_text(["Wrote again"])
    shoot(staff, "support-phone")
    run_out_of_time(installation)
    expect(last_reply(customer)).to_contain_text("Support has left this conversation.")
    expect(staff.locator("#ended")).to_be_visible()

    customer.get_by_role("button", name="Talk to a person").click()
    expect(customer.locator("#handoff")).to_contain_text("Waiting for a person")
    expect(staff.locator("#queue .awaits-reply")).to_have_text(["New request"])
    expect(staff.locator("#ended")).to_be_hidden()
    expect(staff.locator(".note").last).to_have_text("Asked for a person")
    staff.fill("#message", "Half a reply")
    customer.get_by_role("button", name="Back to the assistant").click()
    expect(staff.locator("#ended")).to_be_visible()
    staff.press("#message", "Enter")
    expect(staff.locator("#message")).to_have_value("Half a reply")
    expect(staff.locator("#transcript")).to_contain_text("Thanks, that solved it")
    shoot(staff, "support-ended")
