import sqlite3
import threading
from contextlib import closing

from playwright.sync_api import expect

from tests.browser.conftest import ask, last_reply, shoot
from tests.support.model import HANG, calls, chunk, says


def test_with_no_model_the_shop_answers_and_a_return_survives_a_killed_server(installation, visit):
    installation.serve()
    page = visit("owner", "admin")
    expect(page.locator("main .badge")).to_have_text("Direct mode")
    shoot(page, "welcome")
    page.get_by_role("button", name="Is JACKET-001 in stock?").click()
    expect(last_reply(page)).to_contain_text("East warehouse: 20")
    expect(last_reply(page)).to_contain_text("South warehouse: 5")
    page.click("[data-skill=query_inventory] > details > summary")
    expect(page.locator(".call-details")).to_contain_text("Shell jacket")

    ask(page, "I want to return ORD-1003")
    expect(page.locator(".card")).to_contain_text("Return ORD-1003 (1 × Hiking boots) for a refund of ¥469.00?")
    shoot(page, "chat")
    installation.kill()
    installation.serve()
    page.get_by_role("button", name="Approve").click()
    expect(last_reply(page)).to_contain_text("Your return of ORD-1003 is RET-")
    expect(page.locator("[data-skill=process_return] .steps .call")).to_have_count(4)
    with closing(sqlite3.connect(installation.home / "skilldesk.sqlite3")) as database:
        assert database.execute("SELECT count(*) FROM shop_returnrequest").fetchone() == (1,)

    ask(page, "I want to return ORD-1004")
    expect(last_reply(page)).to_contain_text("delivered 45 days ago")
    ask(page, "If JACKET-003 is sold out, suggest another")
    expect(last_reply(page)).to_contain_text("Fleece jacket")
    ask(page, "Compare prices for JACKET-001")
    expect(page.locator("[data-skill=compare_prices]")).to_contain_text("Asking Sample")
    ask(page, "Show my orders")
    expect(page.locator("#transcript")).to_contain_text("paid, not shipped")
    expect(page.locator("#transcript")).to_contain_text("Sample outlet: ¥275.08")

    page.goto(f"{installation.url}/audit/?grace_days=0")
    expect(page.locator("[data-key='unused:get_weather']")).to_contain_text("no demand")
    expect(page.locator("[data-key='unused:query_inventory']")).to_have_count(0)


def test_through_a_model_replies_stream_survive_a_reload_and_stay_harmless(installation, visit, endpoint):
    installation.serve(endpoint)
    page, go_on = visit("owner", "admin"), threading.Event()

    def from_the_result(request):
        import json

        stock = json.loads(request["messages"][-1]["content"])["data"]["warehouses"]
        return [
            chunk(content=f"😀 **{stock['east']}** in the east"),
            go_on,
            *says(f" and {stock['south']} in the south."),
        ]

    endpoint.will(calls(("query_inventory", {"sku_id": "JACKET-001"})), from_the_result)
    ask(page, "Is JACKET-001 in stock?")
    expect(last_reply(page)).to_have_text("😀 20 in the east")
    page.reload()
    second = page.context.new_page()
    second.goto(page.url)
    for tab in (page, second):
        expect(last_reply(tab)).to_have_text("😀 20 in the east")
    go_on.set()
    for tab in (page, second):
        expect(tab.locator(".message")).to_have_text(
            ["Is JACKET-001 in stock?", "😀 20 in the east and 5 in the south."]
        )
    expect(page.locator("#announcer")).to_contain_text("5 in the south.")

    second.goto(f"{installation.url}/admin/")
    second.get_by_role("link", name="query_inventory").click()
    second.fill("[name=cautions]", "Counted at dawn.")
    second.get_by_role("button", name="Save", exact=True).click()
    expect(second.get_by_text("Saved. The next message")).to_be_visible()
    second.close()

    nasty = (
        "<script>document.title='x'</script> <img src=x onerror=alert(1)> "
        "![leak](http://127.0.0.1:9/a.png) [l](javascript:alert(1))"
    )
    endpoint.will([chunk(content=f"{nasty}\n\n|a|b|\n|-|-|\n|1|2|\n\n```python\nimport this\n```\n"), HANG])
    ask(page, "Is JACKET-001 in stock now?")
    expect(last_reply(page).locator("td, .hljs-keyword")).to_have_text(["1", "2", "import"])
    assert "Counted at dawn." in endpoint.tools()["query_inventory"]["description"]
    page.keyboard.press("Escape")
    expect(page.locator(".note")).to_have_text("Stopped")
    assert endpoint.hung_up.wait(10)
    expect(last_reply(page)).to_contain_text("<script>")
    expect(page.locator("#transcript").locator("img, script, [href^=javascript]")).to_have_count(0)
    shoot(page, "markdown")

    page.get_by_role("button", name="Regenerate").click()
    expect(page.locator(".message.assistant")).to_have_text(["😀 20 in the east and 5 in the south.", "OK."])


def test_on_a_phone_in_chinese_forms_drafts_input_methods_and_going_offline(installation, visit):
    installation.serve()
    page = visit("customer", locale="zh-CN", color_scheme="dark", viewport={"width": 360, "height": 740})
    page.fill("#message", "/取消")
    expect(page.locator("#palette li").first).to_contain_text("取消订单")
    page.press("#message", "Enter")
    page.get_by_role("button", name="继续").click()
    expect(page.locator("form.card .error-text")).to_contain_text("必填")
    shoot(page, "phone")
    page.get_by_label("ORD-1001").check()
    page.get_by_role("button", name="继续").click()
    page.get_by_role("button", name="拒绝").click()
    expect(last_reply(page)).to_contain_text("你已拒绝")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.fill("#message", "冲锋衣还有货吗")
    page.dispatch_event("#message", "keydown", {"key": "Enter", "keyCode": 229})
    page.reload()
    expect(page.locator("#message")).to_have_value("冲锋衣还有货吗")
    installation.kill()
    page.press("#message", "Enter")
    expect(page.locator(".unsent")).to_have_count(1)
    installation.serve()
    expect(last_reply(page)).to_contain_text("华东仓: 20")
    expect(page.locator(".message.user")).to_have_count(2)


def test_support_replies_live_and_a_call_made_over_rest_is_approved_on_the_waiting_page(installation, visit):
    installation.serve()
    customer, staff = visit("customer"), visit("helper", "support")
    staff.get_by_role("link", name="Support queue").click()
    ask(customer, "Write me a poem about tax law")
    last_reply(customer).get_by_role("button", name="Talk to a person").click()
    staff.get_by_role("link", name="customer:").click()
    expect(staff.locator(".message.user")).to_contain_text("tax law")
    ask(staff, "Roses are deductible.")
    expect(customer.locator(".message.staff")).to_contain_text("Roses are deductible.")
    staff.get_by_role("button", name="Hand back").click()
    expect(customer.locator(".note").last).to_have_text("Back with the assistant")

    installation.person("customer").call("cancel_order", order_id="ORD-1001")
    customer.get_by_role("link", name="Waiting for you").click()
    customer.get_by_role("button", name="Approve").click()
    expect(customer.locator("#calls")).to_contain_text("ORD-1001 is cancelled")
