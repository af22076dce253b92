"""What was typed stays with its own message and conversation."""

from playwright.sync_api import expect

from tests.browser.conftest import ask, shoot
from tests.support.waiting import until


def test_an_edit_ends_when_a_newer_message_is_sent_and_deleting_leaves_no_draft(installation, visit):
    installation.serve()
    page = visit("customer")
    box, editor, edit = page.locator("#message"), page.locator(".editor textarea"), page.get_by_label("Edit")
    ask(page, "Show my orders")
    edit.click()
    ask(page, "When will ORD-1002 arrive?")
    expect(editor).to_be_hidden()
    expect(box).to_have_value("")
    edit.click()
    expect(editor).to_have_value("When will ORD-1002 arrive?")
    editor.fill("zqx changed")
    page.reload()
    expect(editor).to_have_value("zqx changed")
    ask(page, "/add_todo")
    expect(box).to_have_value("zqx changed")

    page.locator("form.card input").first.fill("zqx in a form")
    edit.click()
    editor.fill("zqx in an edit")
    assert page.evaluate("JSON.stringify(localStorage)").count("zqx") == 3
    page.on("dialog", lambda dialog: dialog.accept())
    page.click(".menu summary")
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#welcome")).to_be_visible()
    until(lambda: "zqx" not in page.evaluate("JSON.stringify(localStorage)"))


def test_a_draft_outlasts_what_another_tab_does_but_not_signing_out(installation, visit):
    installation.serve()
    page = visit("customer")
    box = page.locator("#message")
    ask(page, "Cancel ORD-1001")
    expect(page.locator("#waiting-count")).to_have_text("1")
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_role("button", name="Approve")).to_be_visible()
    box.fill("zqx draft")
    ask(other, "Show my orders")
    expect(page.locator(".message.user")).to_have_count(2)
    page.reload()
    expect(box).to_have_value("zqx draft")
    other.reload()
    expect(other.locator("#message")).to_have_value("zqx draft")
    other.press("#message", "Enter")
    expect(box).to_have_value("")

    other.goto(f"{installation.url}/account/")
    expect(other.locator("#unfinished li")).to_contain_text("Cancel an order: ORD-1001")
    other.get_by_role("link", name="Waiting for you").click()
    expect(other.get_by_role("button", name="Approve")).to_be_visible()
    shoot(other, "waiting")
    other.get_by_role("link", name="Open the conversation").click()
    other.on("dialog", lambda dialog: dialog.accept())
    box.fill("zqx carried over")
    other.click(".menu summary")
    other.get_by_role("button", name="Delete").click()
    expect(page.locator("#status")).to_have_text("This conversation was deleted.")
    expect(page.locator("#welcome")).to_be_visible()
    expect(box).to_have_value("zqx carried over")

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    assert "zqx" not in page.evaluate("JSON.stringify(localStorage)")
