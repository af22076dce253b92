from playwright.sync_api import expect

from tests.browser.conftest import ask, last_reply, shoot
from tests.support.model import calls, says


def test_an_approval_is_corrected_left_waiting_and_approved_in_words(installation, visit, endpoint):
    installation.serve(endpoint, SKILLDESK_SHORTLIST="1")
    page = visit("owner", "admin")
    approve = page.get_by_role("button", name="Approve")

    endpoint.will(calls(("fulfil_order", {"sku_id": "JACKET-001", "quantity": 3})))
    ask(page, "Order 3 of JACKET-001")
    expect(page.locator(".card")).to_contain_text("3 ×")
    endpoint.will(calls(("fulfil_order", {"sku_id": "JACKET-001", "quantity": 2})))
    ask(page, "No, make it two")
    expect(page.locator(".card")).to_contain_text("2 ×")
    expect(approve).to_have_count(1)

    endpoint.will(calls(("list_todos", {})), says("Your list is empty."))
    ask(page, "Anything I forgot?")
    expect(last_reply(page)).to_contain_text("Your list is empty.")
    expect(approve).to_be_enabled()

    endpoint.will(says("Your order is placed."))
    ask(page, "好的，确认")
    expect(last_reply(page)).to_contain_text("Your order is placed.")
    expect(approve).to_have_count(0)
    assert '"status":"success"' in endpoint.requests[-1]["messages"][-1]["content"]
    shoot(page, "answered-in-words")

    page.goto(f"{installation.url}/audit/")
    expect(page.locator("[data-key='missed:list_todos']")).to_contain_text("Anything I forgot?")
    expect(page.locator("[data-figure=succeeded]")).to_contain_text("1 of 1")
    page.set_viewport_size({"width": 1280, "height": 2400})
    shoot(page, "audit-conversations")
