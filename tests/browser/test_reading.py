"""What is shown is what was meant, and can be found again."""

import re

from playwright.sync_api import expect

from tests.browser.conftest import accessibility_faults, ask, last_reply, shoot
from tests.support.model import calls, says


def test_the_chinese_page_shows_markdown_labels_and_errors_as_they_were_meant(installation, visit, endpoint):
    installation.serve(endpoint)
    page = visit("customer", locale="zh-CN", color_scheme="dark", viewport={"width": 360, "height": 740})
    status = page.locator("#status")
    ask(page, "长" * 20_001)
    expect(status).to_have_text("消息过长，上限为 20,000 个字符。")
    expect(page.locator("#message")).to_have_value("长" * 20_001)
    page.fill("#message", "/")
    expect(status).to_be_hidden()
    expect(page.locator("#palette")).to_contain_text("取消订单")
    expect(page.locator("#palette")).not_to_contain_text(re.compile("[a-z]"))
    shoot(page, "palette")

    reply = r"**注意：**大约3~5天，运费10~20元，2*3*4，$a_{1} + b_{2}$，\(x\)，见https://shop.example/a。"
    endpoint.will(calls(("query_inventory", {"sku_id": "JACKET-001"})), says(reply))
    ask(page, "JACKET-001 有货吗")
    expect(last_reply(page)).to_have_text(reply.replace("**", ""))
    expect(last_reply(page).locator("a")).to_have_attribute("href", "https://shop.example/a")
    page.click(".call > details > summary")
    expect(page.locator(".result dt")).to_have_text([re.compile("^[^A-Za-z]+$")] * 7)
    shoot(page, "chinese")

    page.route("**/messages/", lambda route: route.abort())
    ask(page, "还在吗")
    expect(status).to_be_visible()
    page.unroute("**/messages/")
    expect(last_reply(page)).to_have_text("OK.")
    expect(status).to_be_hidden()

    page.click("#menu")
    for title, notice in [("题" * 201, "标题太长：最多 200 个字符。"), ("库存", "")]:
        page.once("dialog", lambda dialog, title=title: dialog.accept(title))
        page.click(".menu summary")
        page.get_by_role("button", name="重命名").click()
        expect(status).to_have_text(notice)
    expect(page.locator(".conversation .title")).to_have_text("库存")

    call = installation.person("customer").call("cancel_order", order_id="ORD-1001")
    page.goto(f"{installation.url}/waiting/")
    page.get_by_role("button", name="批准").click()
    expect(page.locator("#calls")).to_contain_text("ORD-1001 is cancelled")
    duration = installation.person("customer").get(f"calls/{call['id']}/").json()["duration_ms"]
    expect(page.locator(".call-time")).to_have_text(f"{duration} ms")


def test_search_opens_at_a_message_far_back_and_the_lowest_menu_is_in_view(installation, visit, endpoint):
    installation.serve(endpoint)
    page = visit("customer", viewport={"width": 1000, "height": 520})
    person = installation.person("customer")
    person.say("hello")
    turn = person.say("My blue tent leaks")[0]["turn"]
    person.say("Anything else?")
    for _ in range(125):  # More events than the page loads at first.
        person.post(f"turns/{turn}/rating/", rating=1)
    person.say("Long\n" * 60)
    for number in range(12):
        person.post("conversations/", title=f"Chat {number}")

    page.fill("#search", "leaks blue")
    expect(page.locator(".excerpt")).to_have_text("My blue tent leaks")
    page.click(".conversation > a")
    for _ in ("from the list", "from the address"):
        expect(page.locator(".found")).to_have_text("My blue tent leaks")
        expect(page.locator(".found")).to_be_in_viewport(ratio=1)
        shoot(page, "search")
        page.reload()

    expect(page.locator(".conversation")).to_have_count(13)
    page.locator(".menu summary").last.click()
    expect(page.locator(".menu[open] > div")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Delete").click(trial=True)
    shoot(page, "menu")
    assert accessibility_faults(page) == []
    page.keyboard.press("Escape")
    expect(page.locator(".menu[open]")).to_have_count(0)
    expect(page.locator(".menu summary").last).to_be_focused()
