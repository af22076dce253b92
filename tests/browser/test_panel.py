import secrets
import time

import jwt
from playwright.sync_api import expect

from tests.browser.conftest import shoot
from tests.support.model import Handler, LocalServer

SECRET = "a secret that only the shop and Skilldesk know"


def test_one_script_tag_puts_the_chat_on_a_listed_site_with_no_cookies(installation, browser):
    class Shop(Handler):
        def do_GET(self):
            claims = {"sub": "C-7", "exp": time.time() + 60, "jti": secrets.token_hex()}
            page = f'<h1>Shop</h1><script src="{installation.url}/static/embed.js" data-token-url="/token"></script>'
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write((jwt.encode(claims, SECRET) if self.path == "/token" else page).encode())

    with LocalServer(Shop) as shop:
        listed = f"http://localhost:{shop.server_port}"  # Another site than 127.0.0.1, as far as a browser can tell.
        installation.serve(SKILLDESK_JWT_SECRET=SECRET, SKILLDESK_EMBED_ORIGINS=listed)
        page = browser.new_page(locale="en-US")
        page.goto(listed)
        page.get_by_role("button", name="Chat").click()
        panel = page.frame_locator("iframe")
        panel.get_by_role("button", name="When will ORD-1002 arrive?").click()
        expect(panel.locator(".message.assistant")).to_contain_text("in transit")
        shoot(page, "panel")

        installation.run("shell", "-c", "Token.objects.all().delete()")
        panel.locator("#message").fill("Show my orders")
        panel.locator("#message").press("Enter")
        expect(panel.locator(".message.assistant").last).to_contain_text("paid, not shipped")
        assert page.context.cookies() == []

        page.goto(shop.address)
        with page.expect_console_message(lambda line: "frame-ancestors" in line.text):
            page.get_by_role("button", name="Chat").click()
