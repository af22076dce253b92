"""What was typed stays with its own message and conversation."""

from playwright.sync_api import expect

from tests.browser.conftest import ask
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
