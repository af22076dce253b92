"""The admin's pages for the catalogue, used as operators use them."""

import json
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.conftest import PASSWORD, shoot
from tests.support.model import says
from tests.support.service import ScriptedService

LOANS = {
    "openapi": "3.0.3",
    "info": {"title": "Library", "version": "1"},
    "paths": {"/loans": {"get": {"operationId": "listLoans", "summary": "List the loans.", "responses": {}}}},
}


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def open_skill(page, installation, name):
    page.goto(f"{installation.url}/admin/skills/skill/?q={name}")
    page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_selector("#editor")
    return page


def add_line(page, field, line):
    page.fill(f"[name={field}]", f"{page.input_value(f'[name={field}]')}\n{line}")


def run_list_action(page, name, action):
    page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True)).get_by_role("checkbox").check()
    page.select_option("[name=action]", action)
    with page.expect_navigation():
        page.locator("[name=index]").click()


def test_two_windows_a_double_click_and_an_ended_session_lose_no_edit(installation, visit):
    installation.serve()
    first = open_skill(visit("tuner", "operator"), installation, "list_todos")
    second = open_skill(first.context.new_page(), installation, "list_todos")
    for page, word in ((first, "Monday"), (second, "Friday")):
        add_line(page, "examples", f"List my to-dos for {word}")
        page.fill("[name=cautions]", f"Not on {word}.")
    posts = []
    first.on("request", lambda request: request.is_navigation_request() and posts.append(request.method))
    first.get_by_role("button", name="Save", exact=True).dblclick()
    expect(first.get_by_text("Saved. The next message uses it.")).to_be_visible()
    assert posts.count("POST") == 1

    press(second, "Save")
    expect(second.locator(".clash")).to_contain_text("Not on Monday.")
    expect(second.locator(".clash")).to_contain_text("Saved by tuner")
    expect(second.locator(".clash :checked")).to_have_count(0)
    shoot(second, "clash")
    second.get_by_label("Keep what is saved").check()
    press(second, "Preview")
    expect(second.get_by_label("Keep what is saved")).to_be_checked()
    second.context.clear_cookies()
    second.get_by_role("button", name="Save", exact=True).click()
    shoot(second, "signed-out")
    with second.context.expect_page() as opened:
        second.get_by_role("link", name="Sign in again").click()
    opened.value.fill("[name=username]", "tuner")
    opened.value.fill("[name=password]", PASSWORD)
    press(opened.value, "Sign in")
    second.get_by_role("button", name="Close").click()
    press(second, "Save")
    assert second.input_value("[name=examples]").endswith("for Monday\nList my to-dos for Friday")
    expect(second.locator("[name=cautions]")).to_have_value("Not on Monday.")

    for page in (first, second):
        page.goto(f"{installation.url}/admin/skills/domain/")
        page.get_by_role("link", name="personal").click()
    first.fill("[name=title_en]", "Chores")
    second.check("[name=open_to][value=support]")
    press(first, "Preview")
    press(first, "Save")
    press(second, "Save")
    expect(second.locator("#lost")).to_contain_text("list_todos")
    shoot(second, "domain")
    press(second, "Save anyway")
    second.get_by_role("link", name="personal").click()
    expect(second.locator("[name=title_en]")).to_have_value("Chores")

    for page in (first, second):
        page.get_by_role("link", name="Assistant").first.click()
    first.fill("[name=greeting]", "Welcome.")
    second.fill("[name=contact]", "Call us.")
    for page in (first, second):
        press(page, "Save")
    expect(second.locator("[name=greeting]")).to_have_value("Welcome.")
    shoot(second, "assistant")


def test_a_new_skill_is_drafted_tried_tested_and_moved(installation, visit, endpoint):
    installation.serve(endpoint)
    endpoint.default_script = says(
        '{"when": "They ask for the hours.", "vague": ["opening hours"], "out_of_scope": []}'
    )
    page = visit("root", "admin")
    page.goto(f"{installation.url}/admin/skills/domain/add/")
    page.fill("[name=name]", "branch")
    press(page, "Preview")
    press(page, "Save")
    page.fill("#searchbar", "branch")
    page.press("#searchbar", "Enter")
    expect(page.locator("#result_list tbody tr")).to_have_count(1)

    page.goto(f"{installation.url}/admin/skills/skill/add/")
    page.fill("[name=name]", "get_hours")
    page.fill("[name=description]", "Tell the opening hours.")
    page.fill("[name=text]", "9 to 5")
    page.uncheck("[name=trial]")
    for _on_each_of_both_pages in range(2):
        for button in ("Suggest a better description", "Suggest cases", "Preview on the model", "Preview", "Save"):
            press(page, button)
    expect(page.locator("[name=when]")).to_have_value("They ask for the hours.")
    page.get_by_role("link", name="Try it").click()
    press(page, "Run")
    expect(page.locator("pre.card")).to_contain_text("9 to 5")

    for message, button in (
        ("the opening hours today", "Add as a case"),
        ("how long is a piece of string", "out-of-scope"),
    ):
        page.get_by_role("link", name="Playground").click()
        page.fill("[name=message]", message)
        press(page, "Route it")
        page.get_by_role("button", name=button).first.click()
        expect(page.get_by_text("Saved. The next message uses it.")).to_be_visible()

    page.get_by_role("link", name="Skills").first.click()
    page.fill("#searchbar", "get_hours")
    page.press("#searchbar", "Enter")
    expect(page.locator("#result_list tbody tr")).to_have_count(1)
    run_list_action(page, "get_hours", "move")
    page.select_option("[name=domain]", "branch")
    press(page, "Save")
    run_list_action(page, "get_hours", "disable")
    expect(page.locator("#lost")).to_contain_text("Everyone")
    shoot(page, "confirm")
    press(page, "Save anyway")
    run_list_action(page, "get_hours", "enable")
    expect(page.get_by_role("row", name="get_hours")).to_contain_text("Enabled")


def test_a_sheet_an_address_behind_a_credential_and_an_mcp_server_are_imported(installation, visit, tmp_path):
    def document(handler):
        signed = handler.headers.get("Authorization") == "Bearer open-sesame"
        handler.answer(*((200, LOANS | {"servers": [{"url": service.address}]}) if signed else (401, {})))

    server = {
        "command": sys.executable,
        "args": [str(Path(__file__).parents[1] / "support/mcp_server.py"), str(tmp_path)],
    }
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"notes": server}}))
    assert installation.run("skills", "import", tmp_path / "mcp.json").returncode == 0
    (tmp_path / "wording").write_text("Add two numbers.")
    installation.serve(SKILLDESK_OUTBOUND_ALLOW="127.0.0.1")
    page = visit("root", "admin")
    page.goto(f"{installation.url}/admin/skills/skill/import/")
    with page.expect_download() as download:
        page.get_by_role("link", name="skills.csv").click()
    (sheet := tmp_path / "skills.csv").write_text(
        download.value.path().read_text().replace("Save a note.", "Keep a note.")
    )
    page.set_input_files("[name=file]", sheet)
    shoot(page, "import")
    press(page, "Preview")
    expect(page.locator("ins")).to_have_text("Keep")
    press(page, "Save")

    for name in ("spare", "library"):
        page.goto(f"{installation.url}/admin/skills/credential/add/")
        for field, value in {"name": name, "hosts": "127.0.0.1", "secret": "wrong"}.items():
            page.fill(f"[name={field}]", value)
        shoot(page, "credential")
        press(page, "Save")
    page.locator("#result_list").get_by_role("link", name="library").click()
    page.fill("[name=secret]", "open-sesame")
    press(page, "Save")
    run_list_action(page, "spare", "delete_selected")
    press(page, "Yes, I’m sure")
    with ScriptedService() as service:
        service.default_script = document
        page.get_by_role("link", name="Import and export").click()
        page.fill("[name=url]", f"{service.address}/openapi.json")
        page.select_option("[name=credential]", label="library")
        press(page, "Preview")
    press(page, "Preview")
    press(page, "Save")
    run_list_action(page, "list_loans", "mark_as_reads")
    page.get_by_role("link", name="Credentials").click()
    page.locator("#result_list").get_by_role("link", name="library").click()
    page.get_by_role("link", name="Delete").click()
    expect(page.get_by_text("these skills stop working: list_loans")).to_be_visible()
    shoot(page, "delete-credential")
    press(page, "Yes, I’m sure")

    page.get_by_role("link", name="Sources").click()
    press(page, "Refresh")
    press(page, "Review the changes")
    press(page, "Save")
    expect(page.get_by_text("Saved. The next message uses it.")).to_be_visible()
