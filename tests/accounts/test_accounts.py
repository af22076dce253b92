import pytest
from django.contrib.auth.models import User
from django.test import Client

from accounts import actions
from accounts.models import Token
from tests.support.people import Person, run_command

PASSWORDS = {"password1": "a long walk uphill", "password2": "a long walk uphill"}


def test_the_first_link_makes_one_administrator():
    link = actions.create_invitation_link(None)
    assert Client().post(link, {"username": "a", "password1": "a", "password2": "a"}).status_code == 200
    assert [Client().post(link, {"username": name, **PASSWORDS}).status_code for name in "ab"] == [302, 404]
    assert list(User.objects.values_list("username", "is_superuser")) == [("a", True)]


def test_a_token_is_printed_alone_and_stored_as_a_digest():
    token = run_command("token", "someone").strip()
    assert actions.user_for_token(token).username == "someone"
    assert token not in str(list(Token.objects.values()))


PAGES = {
    "user": ["/", "/waiting/", "/account/", "/account/data.json"],
    "support": ["/support/", "/api/v1/handoffs/"],
    "reviewer": [
        "/audit/",
        "/audit/review/",
        "/audit/changes/",
        "/audit/saved/",
        "/audit/trace/",
        "/audit/usage.csv",
        "/audit/findings.json",
        "/audit/skills/add_todo/",
        "/audit/keep/",
        "/audit/act/draft/",
        "/api/v1/usage/",
        "/api/v1/audit/",
    ],
    "operator": [
        f"/admin/skills/{page}"
        for page in (
            "skill/",
            "skill/add/",
            "skill/1/change/",
            "skill/1/history/",
            "skill/2/try/",
            "skill/playground/",
            "skill/import/",
            "skill/export.csv",
            "domain/",
            "domain/1/change/",
            "assistant/",
        )
    ],
    "admin": ["/admin/auth/user/", "/admin/auth/user/1/change/", "/admin/auth/group/", "/admin/accounts/token/"],
}
HOLDS = {"user": [], "support": [], "reviewer": [], "operator": ["reviewer"], "admin": list(PAGES)}


@pytest.mark.parametrize("role", PAGES)
def test_each_role_opens_its_own_pages_and_no_others(role):
    browser = Person("someone", role).browser
    for needed, pages in PAGES.items():
        expected = 200 if needed in ("user", role, *HOLDS[role]) else 403
        assert {page: browser.get(page, follow=True).status_code for page in pages} == dict.fromkeys(pages, expected)


def test_users_download_and_delete_their_data(user):
    user.say("Show my orders")
    browser = user.browser
    assert browser.get("/account/data.json").json()["conversations"][0]["title"] == "Show my orders"
    browser.post("/account/", {"do": "leave", "confirm": "wrong"})
    assert User.objects.exists()
    browser.post("/account/", {"do": "leave", "confirm": "user"})
    assert not User.objects.exists()
