"""The chat page's weight, and how long a long conversation takes to open. Usage: python -m benchmarks.chat_page"""

import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

from tests.support.processes import Installation, RemotePerson, frames_until

SIZES = (20, 2000)
ROUNDS = 9
SCRIPT_BYTES = """performance.getEntriesByType("resource")
    .filter((entry) => new URL(entry.name).pathname.endsWith(".js"))
    .reduce((sum, entry) => sum + entry.transferSize, 0)"""


def _build_conversation(person: RemotePerson, messages: int) -> str:
    """Send real messages, and return the page's URL.

    The last one differs, so its reply shows that the page is complete.
    """
    person.new_conversation()
    with person.socket() as socket:
        for text in ["Is JACKET-001 in stock?"] * (messages // 2 - 1) + ["Show my orders"]:
            person.send(text)
            frames_until(socket, "turn.finished")
    return f"{person.url}/c/{person.conversation}/"


def _opening_seconds(page: Page, url: str) -> float:
    page.goto("about:blank")
    start = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_function("() => document.querySelector('#transcript')?.textContent.includes('ORD-1003')")
    return time.perf_counter() - start


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Installation(Path(folder, "home")) as site,
        sync_playwright() as playwright,
    ):
        person = site.serve(SKILLDESK_EMBEDDINGS="off", SKILLDESK_MESSAGE_RATE="10000/minute").person("user")
        urls = [_build_conversation(person, size) for size in SIZES]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(locale="en-US")
        page.goto(site.run("invite", "user").stdout.strip())
        for box in page.locator("[type=password]").all():
            box.fill("a long walk uphill")
        page.click("[type=submit]")
        page.wait_for_selector("#welcome")
        page = page.context.browser.new_page(storage_state=page.context.storage_state())  # type: ignore[union-attr]
        _opening_seconds(page, urls[0])
        print(f"JavaScript transferred, with an empty cache: {page.evaluate(SCRIPT_BYTES) / 1000:.0f} KB")
        rounds = [[_opening_seconds(page, url) for url in urls] for _ in range(ROUNDS)]
        short, long = map(median, zip(*rounds, strict=True))
        print(f"{SIZES[0]} messages open in {short:.2f} s, {SIZES[1]} in {long:.2f} s: {long / short:.2f} times")


if __name__ == "__main__":
    main()
