"""With no model, the user sees what was understood, and can put it right."""

from playwright.sync_api import expect

from tests.browser.conftest import accessibility_faults, ask, last_reply, shoot


def test_a_reading_is_confirmed_a_guess_is_corrected_and_an_answer_is_changed(installation, visit):
    installation.serve()
    page = visit("customer")
    form = page.locator("form.card")

    ask(page, "How much is BOOTS-006 in size 42?")
    expect(form.locator("mark")).to_have_text("size 42")
    expect(form.get_by_label("Product")).to_have_value("BOOTS-006")
    expect(form.get_by_label("Quantity")).to_have_value("1")
    shoot(page, "reading")
    page.wait_for_function("form => performance.now() - form.dataset.filledAt > 400", arg=form.element_handle())
    page.press("#message", "Enter")
    expect(last_reply(page)).to_contain_text("469.00")

    understood = page.locator(".understood").last
    expect(understood).to_contain_text("Quantity: 1")
    understood.get_by_role("button", name="Change").click()
    form.get_by_label("Quantity").fill("0")
    form.get_by_role("button", name="Run again").click()
    expect(form.get_by_role("alert").last).to_contain_text("at least 1")
    shoot(page, "change")
    form.get_by_label("Quantity").fill("2")
    form.get_by_role("button", name="Run again").dblclick()
    expect(last_reply(page)).to_contain_text("928.00")
    expect(page.locator(".message.user")).to_have_count(2)

    ask(page, "add milk to my todo list")
    expect(form.get_by_label("To-do (my guess)")).to_have_value("milk")
    form.get_by_label("To-do (my guess)").fill("oat milk")
    assert accessibility_faults(page) == []
    form.get_by_role("button", name="Continue").click()
    expect(last_reply(page)).to_contain_text("Added to your list: oat milk")
    expect(understood.get_by_role("button")).to_have_count(0)

    page = visit("guke", locale="zh-CN", color_scheme="dark", viewport={"width": 360, "height": 740})
    ask(page, "登山鞋有货吗")
    expect(page.locator(".understood")).to_contain_text("仓库: 未指定")
    ask(page, "42码的登山鞋多少钱")
    expect(page.locator("form.card mark")).to_have_text("42码")
    shoot(page, "reading-zh")
