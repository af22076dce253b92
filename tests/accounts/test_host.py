import time

import jwt
import pytest
from django.contrib.auth.models import Group, Permission, User
from django.test import Client
from django.utils import timezone

from accounts.models import ExternalIdentity, Token
from accounts.roles import Role, grant_role
from skills import Context, skill

SECRET = "a secret that only the shop and Skilldesk know"


@pytest.fixture(autouse=True)
def _shared_secret(env):
    env(SKILLDESK_JWT_SECRET=SECRET)


def ticket(secret=SECRET, algorithm="HS256", **claims):
    given = {"sub": "C-7", "name": "Mei", "exp": time.time() + 60} | claims
    return jwt.encode({name: value for name, value in given.items() if value is not None}, secret, algorithm)


def exchange(token):
    return Client().post("/api/v1/panel-tokens/", {"token": token}, "application/json")


def test_a_token_signs_a_customer_in_once_and_skills_learn_who_they_are(deploy):
    @skill(groups=["gold"])
    def who(ctx: Context):
        """Tell."""
        return ctx.external_id

    deploy()
    browser, token = Client(), ticket(groups=["gold"], sub=7)
    assert browser.post("/accounts/host/", {"token": token}).url == "/"
    assert browser.post("/api/v1/skills/who/invoke/", {}, "application/json").json()["result"]["summary"] == "7"
    assert [exchange(again).status_code for again in (token, f"{token}=")] == [403, 403]
    exchange(ticket(sub="7"))
    assert User.objects.get().first_name == "Mei"
    assert browser.post("/api/v1/skills/who/invoke/", {}, "application/json").status_code == 404


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"secret": "another secret, just as long as the first"}, "Signature"),
        ({"secret": None, "algorithm": "none"}, "alg"),
        ({"exp": 1}, "expired"),
        ({"exp": 10**12}, "within 10 minutes"),
        ({"exp": None}, "exp"),
        ({"sub": None}, "sub"),
        ({"groups": "gold"}, "groups"),
    ],
)
def test_a_token_that_cannot_be_trusted_is_refused_with_the_cause(options, cause):
    refused = exchange(ticket(**options))
    assert (refused.status_code, cause in refused.json()["detail"], User.objects.count()) == (403, True, 0)


def test_it_grants_no_role_and_no_group_that_has_permissions():
    Group.objects.create(name="editors").permissions.add(Permission.objects.get(codename="change_user"))
    exchange(ticket(groups=[*Role, "Admin", "editors", "gold"]))
    assert [group.name for group in User.objects.get().groups.all()] == ["gold"]


def test_it_never_takes_over_a_local_account_or_one_that_has_become_staff(admin, user):
    ExternalIdentity.objects.create(user=user.user, external_id="linked")
    assert exchange(ticket(sub="linked")).status_code == 403
    customer = User.objects.get(pk=exchange(ticket(sub="admin")).json()["user"])
    assert customer != admin.user
    grant_role(customer, Role.SUPPORT)
    assert exchange(ticket(sub="admin")).status_code == 403


def test_a_panels_token_expires_and_a_customer_cannot_make_a_lasting_one():
    panel = Client(headers={"Authorization": f"Bearer {exchange(ticket()).json()['token']}"})
    assert panel.get("/api/v1/conversations/").status_code == 200
    Token.objects.update(expires_at=timezone.now())
    assert panel.get("/api/v1/conversations/").status_code == 401
    browser = Client()
    browser.get("/accounts/host/", {"token": ticket()})
    assert (browser.post("/account/", {"do": "token"}).status_code, Token.objects.count()) == (200, 1)


def test_only_the_panel_may_be_framed_and_only_by_the_listed_origins(env):
    assert Client().get("/panel/").status_code == 404
    env(SKILLDESK_EMBED_ORIGINS=["https://shop.example"])
    policies = [Client().get(path)["Content-Security-Policy"] for path in ("/panel/", "/accounts/login/")]
    assert [policy.partition("frame-ancestors ")[2] for policy in policies] == ["https://shop.example", "'none'"]


def test_signing_out_revokes_each_of_the_customers_panel_tokens_and_no_others():
    tokens = [exchange(ticket(sub=sub)).json()["token"] for sub in ("C-7", "C-7", "C-8")]
    panels = [Client(headers={"Authorization": f"Bearer {token}"}) for token in tokens]
    assert panels[0].post("/api/v1/panel-tokens/revoke/").status_code == 204
    assert [panel.get("/api/v1/conversations/").status_code for panel in panels] == [401, 401, 200]
