import re

from playwright.sync_api import expect

from tests.browser.conftest import PASSWORD, accessibility_faults, ask, last_reply, shoot
from tests.support.model import chunk, says

STAFF_PAGES = ["skill/", "skill/1/change/", "skill/playground/", "skill/import/", "skill/sources/"]


def test_axe_finds_nothing_serious_in_either_theme(installation, visit):
    installation.serve()
    page, faults = visit("owner", "admin"), []
    faults += accessibility_faults(page)
    ask(page, "Is JACKET-001 in stock, and how much for 3?")
    expect(last_reply(page)).to_contain_text("862.15")
    page.click("[data-skill=query_inventory] > details > summary")
    ask(page, "I want to cancel my order")
    expect(page.locator("form.card")).to_be_visible()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        faults += accessibility_faults(page)
        shoot(page, f"form-{scheme}")
    for path in ["account/", "waiting/", "audit/?grace_days=0", *(f"admin/skills/{tail}" for tail in STAFF_PAGES)]:
        page.goto(f"{installation.url}/{path}")
        faults += accessibility_faults(page)
    assert faults == []


def test_the_sidebar_the_keyboard_and_an_expired_session(installation, visit, endpoint, gate):
    installation.serve(endpoint)
    page = visit("customer")
    endpoint.will([chunk(reasoning="Pondering."), chunk(content="Line\n\n" * 80), gate, *says("The end.")])
    page.keyboard.type("Tell me about 帐篷")
    page.keyboard.press("Enter")
    expect(page.locator(".conversation .spinner")).to_be_visible()
    expect(page.locator(".writing p").last).to_be_in_viewport()
    first = page.url
    page.keyboard.press("Control+Shift+O")
    gate.set()
    expect(page.locator(".conversation .dot")).to_be_visible()

    ask(page, "A typo")
    page.get_by_role("button", name="Good reply").click()
    expect(page.get_by_role("button", name="Good reply")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="Edit").click()
    page.locator("form.card textarea").fill("Mended")
    page.locator("form.card").get_by_role("button", name="Send").click()
    expect(page.locator(".message.user")).to_have_text(["Mended"])

    page.keyboard.press("Control+K")
    page.keyboard.type("帐篷")
    expect(page.locator(".conversation")).to_have_count(1)
    page.click(".conversation > a")
    expect(page).to_have_url(f"{first}#message-1")
    expect(page.locator(".reasoning p")).to_be_hidden()
    for choice, answer, shown in [("Pin", "", "Pinned"), ("Rename", "Tents", "Tents"), ("Delete", "", "Nothing found")]:
        if choice != "Pin":
            page.once("dialog", lambda dialog, answer=answer: dialog.accept(answer))
        page.click(".menu summary")
        page.get_by_role("button", name=choice, exact=True).click()
        expect(page.locator("#conversations")).to_contain_text(shown)

    page.context.clear_cookies()
    ask(page, "Still there?")
    page.fill("#message", "half a thought")
    page.get_by_role("link", name="Sign in again").click()
    page.fill("[name=username]", "customer")
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")
    expect(page.locator(".message.assistant")).to_have_text("OK.")
    expect(page.locator("#message")).to_have_value("half a thought")
    page.get_by_role("button", name="简体中文").click()
    expect(page.locator("html")).to_have_attribute("lang", re.compile("zh"))
