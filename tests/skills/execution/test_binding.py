import pytest

from accounts.models import ExternalIdentity
from skills import skill
from skills.definitions.definition import Invalid
from tests.support.people import add_skills, run_command

PARAMETERS = {"properties": {"customer_id": {"type": "string"}, "shop": {"type": "integer"}}}


@pytest.fixture
def invoices(service):
    http = {"url": service.address + "/customers/{customer_id}"}
    add_skills({"name": "invoices", "description": "List invoices.", "parameters": PARAMETERS, "http": http})


def test_no_caller_can_choose_a_bound_argument(user, admin, service, invoices):
    admin.edit("invoices", bind={"customer_id": "user.external_id", "shop": 3})
    assert user.get("skills/invoices/").json()["parameters"]["properties"] == {}
    assert (user.invoke("invoices")["code"], service.requests) == ("forbidden", [])
    ExternalIdentity.objects.create(user=user.user, external_id="C-1")
    user.invoke("invoices", customer_id="C-2")
    user.invoke("invoices")
    assert {sent.path for sent in service.requests} == {"/customers/C-1?shop=3"}


def test_a_python_skill_and_a_flow_are_bound_too(user, admin, deploy):
    @skill()
    def greet(name: str):
        """Greet."""
        return f"Hello, {name}."

    deploy()
    steps = [{"id": "only", "skill": "greet", "with": {"name": "input.customer_id"}}]
    bound = {"parameters": PARAMETERS, "bind": {"customer_id": "user.username"}}
    add_skills({"name": "welcome", "description": "Welcome.", "flow": steps, **bound})
    assert user.invoke("welcome")["data"]["only"]["summary"] == "Hello, user."
    add_skills(
        {"name": "welcome", "flow": [{"id": "only", "skill": "greet"}]}, {"name": "greet", "bind": {"name": "you"}}
    )
    assert user.invoke("greet")["summary"] == "Hello, you."


def test_only_an_administrator_unbinds_and_a_misspelt_name_is_refused(admin, operator, invoices):
    admin.edit("invoices", bind={"customer_id": "user.id"})
    assert operator.patch("skills/invoices/", bind={}).status_code == 403
    with pytest.raises(Invalid, match="customerid"):
        add_skills({"name": "invoices", "bind": {"customerid": "user.id"}})


def test_lint_flags_an_unbound_identity_and_a_whole_response(admin, invoices):
    before = run_command("skills", "lint", "invoices")
    http = admin.get("skills/invoices/").json()["http"] | {"data": "total"}
    admin.edit("invoices", bind={"customer_id": "user.id"}, http=http)
    after = run_command("skills", "lint", "invoices")
    assert [(word in before, word in after) for word in ("Bind it", "whole")] == [(True, False)] * 2, (before, after)
