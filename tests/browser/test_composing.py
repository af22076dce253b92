"""What was typed is kept, and nothing happens by accident."""

import threading

from playwright.sync_api import expect

from tests.browser.conftest import ask, last_reply, shoot
from tests.support.model import ErrorResponse, calls, chunk, says

BIG = 1790000000000000123
SKILLS = f'''
import time
from pathlib import Path
from typing import Literal

from skills import skill


@skill(background=True)
def slow_job():
    """Run a slow job."""
    signal = Path(__file__).with_name("finish")
    while not signal.exists():
        time.sleep(0.02)
    signal.unlink()
    return "The job is done."


@skill(effect="write", title="Move a post to another board and tell everyone who follows it")
def move_post(post_id: int, board: Literal[{BIG + 2}, {BIG + 3}], note: str):
    """Move a post."""
    return {{"post": post_id, "boards": [{{"id": board}}]}}
'''


def pick_skill(page, name):
    page.fill("#message", f"/{name}")
    page.press("#message", "Enter")  # Without waiting for the list.


def test_typed_text_outlasts_loading_and_background_results_and_big_ids_stay_exact(installation, visit):
    (installation.home / "skills").mkdir(exist_ok=True)
    (installation.home / "skills" / "posts.py").write_text(SKILLS)
    finish_job = (installation.home / "skills" / "finish").touch
    installation.serve()
    page, held = visit("customer"), []
    page.fill("#message", "from before")
    page.route("**/main.js", lambda route: held.append(route))
    with page.expect_request("**/main.js"):
        page.reload(wait_until="commit")
    page.fill("#message", "while loading")
    page.click("#send")
    held[0].continue_()
    expect(page.locator("#message")).to_have_value("from before\nwhile loading")
    page.unroute("**/main.js")

    pick_skill(page, "slow_job")
    expect(last_reply(page)).to_contain_text("will post the result")
    page.get_by_role("button", name="Edit").click()
    editor = page.locator(".editor textarea")
    editor.fill("half")
    finish_job()
    expect(last_reply(page)).to_have_text("The job is done.")
    page.keyboard.type(" an edit")
    page.reload()
    expect(editor).to_have_value("half an edit")
    page.locator(".editor").get_by_role("button", name="Cancel").click()

    pick_skill(page, "slow_job")
    expect(last_reply(page)).to_contain_text("will post the result")
    pick_skill(page, "move_post")
    page.get_by_label("Post id").fill(str(BIG))
    page.keyboard.press("ArrowUp")
    page.get_by_label(str(BIG + 3)).check()
    page.get_by_label("Note").fill("half")
    finish_job()
    expect(last_reply(page)).to_have_text("The job is done.")
    page.keyboard.type(" a note")
    page.reload()
    expect(page.get_by_label("Note")).to_have_value("half a note")
    page.get_by_role("button", name="Continue").dblclick()
    expect(page.locator("div.card dd")).to_have_text([str(BIG), str(BIG + 3), "half a note"])
    expect(page.locator("#message")).to_be_focused()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#message")).to_be_focused()
    expect(last_reply(page)).to_contain_text(str(BIG))
    for _ in ("from the socket", "over REST"):
        expect(page.locator("[data-skill=move_post] td")).to_have_text(str(BIG + 3))
        expect(page.locator("[data-skill=move_post] pre")).to_contain_text(f'"post": {BIG},')
        page.reload()
    expect(page.locator("#status")).to_be_hidden()

    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator(".call-title")).to_have_count(3)
    page.click("#menu")
    cut = """() => [...document.querySelectorAll('.call-title, .title, h1')]
        .filter((one) => one.scrollWidth > one.clientWidth || one.getBoundingClientRect().right > 360).length"""
    assert page.evaluate(cut) == 0
    page.keyboard.press("Escape")
    shoot(page, "titles")


def test_a_hasty_user_declines_nothing_stops_nothing_and_loses_no_reply(installation, visit, endpoint):
    installation.serve(endpoint)
    page, go_on = visit("customer"), threading.Event()
    start_return = calls(("process_return", {"order_id": "ORD-1003"}))
    endpoint.will([chunk(content="One moment."), go_on, *start_return], says("You're welcome."), says("All done."))
    page.fill("#message", "I want to return ORD-1003")
    page.dblclick("#send", delay=100)
    expect(last_reply(page)).to_have_text("One moment.")
    page.press("#search", "Escape")
    page.click(".menu summary")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Rename")).to_be_hidden()
    ask(page, "thanks")
    go_on.set()
    expect(last_reply(page)).to_have_text("You're welcome.")
    expect(page.locator(".note")).to_have_count(0)
    shoot(page, "left-open")
    page.get_by_role("button", name="Show it").click()
    page.get_by_role("button", name="Approve").click()
    expect(last_reply(page)).to_have_text("All done.")
    expect(page.locator("#question-above")).to_be_hidden()

    page.click("#new")
    replies = page.locator(".message.assistant")
    endpoint.will(calls(("add_todo", {"text": "milk"})), says("Noted as no. 7."), says("Second."), ErrorResponse(401))
    ask(page, "xyzzy")
    page.get_by_role("button", name="Regenerate").dblclick()
    expect(replies).to_have_text(["Noted as no. 7.", "Second."])
    page.get_by_role("button", name="Regenerate").click()
    expect(page.locator(".versions")).to_contain_text("2 / 3Regenerating failed")
    expect(replies).to_have_text(["Noted as no. 7.", "Second."])
    shoot(page, "versions")
    page.get_by_role("button", name="Previous version").click()
    expect(replies).to_have_text(["Noted as no. 7."])
    expect(page.get_by_role("button", name="Previous version")).to_be_focused()
    page.reload()
    expect(page.locator(".versions")).to_have_text("1 / 3")
    expect(page.locator(".message.user")).to_have_text(["xyzzy"])
