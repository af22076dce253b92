"""What becomes of flows, names, findings and users' words after something is done about a finding."""

import json

import pytest

from skills.audit import facts
from skills.catalogue.snapshot import current_catalogue
from skills.definitions.definition import Invalid
from skills.evaluation.privacy import masked
from skills.models import AuditAction
from tests.skills.audit.test_audit import findings
from tests.support.model import calls
from tests.support.people import Person, add_skills, run_command
from tests.support.staff import apply_remedy

TWINS = [{"name": name, "description": "Tell the zebra's feeding time.", "text": name} for name in ("get_aa", "get_bb")]


def causes(person):
    return {found["skills"][0]: found["cause"] for found in findings(person) if found["kind"] == "unused"}


def merge(operator):
    apply_remedy(operator, "merge", skill="get_aa", other="get_bb")


def test_a_flow_with_a_disabled_step_is_not_offered_or_begun_and_is_unreachable(user, operator, model):
    preview = operator.post("skills/create_order/preview/", enabled=False).json()
    cases = {case.message for case in current_catalogue().definition("fulfil_order").cases}
    assert cases & {change["message"] for change in preview["broken"]}
    add_skills(
        *TWINS, {"name": "plan", "description": "-", "flow": [{"id": n, "skill": f"get_{n}"} for n in ("aa", "bb")]}
    )
    operator.edit("get_bb", enabled=False)
    assert (user.get("skills/plan/").status_code, causes(operator)["plan"]) == (404, "unreachable")
    model.will(calls(("plan", {})))
    assert user.say("plan").codes == ["unavailable"]


def test_a_merged_name_stays_with_its_successor(user, operator, tmp_path):
    add_skills(*TWINS, {"name": "plan", "description": "-", "flow": [{"id": "a", "skill": "get_aa"}]})
    merge(operator)
    (tmp_path / "old.csv").write_text("name,description\nget_aa,Older.\nget_bb,Newer.\n")
    assert "Skipped get_aa" in run_command("skills", "import", tmp_path / "old.csv")
    with pytest.raises(Invalid, match="merged into get_bb"):
        add_skills(TWINS[0])
    with pytest.raises(Invalid, match="plan: flow"):
        add_skills({"name": "get_bb", "aliases": []})
    assert user.invoke("plan")["summary"] == "get_bb"


def test_a_shadowed_skill_is_found_among_other_traffic_until_a_merge_settles_it(user, operator, model, monkeypatch):
    add_skills(*TWINS)
    model.will(calls(("get_aa", {})))
    user.say("Tell the zebra's feeding time")
    monkeypatch.setattr(facts, "MAX_RECORDS", 2)
    for _ in range(3):
        user.say("hello")
    assert causes(operator)["get_bb"] == "shadowed"
    merge(operator)
    assert "get_bb" not in causes(operator)


def test_groups_of_unmet_messages_that_share_a_word_are_different_findings(user, reviewer):
    for message in ["apply passport renewal embassy", "apply mortgage bank house"] * 2:
        user.say(message)
    assert len({found["key"] for found in findings(reviewer) if found["kind"] == "unmet_demand"}) == 2


@pytest.mark.parametrize("end", ["rejected", "deleted"])
def test_a_proposed_example_is_as_private_and_as_mortal_as_its_message(user, reviewer, operator, model, end):
    add_skills({"name": "get_pay", "description": "Tell the pay.", "text": "-", "groups": ["hr"]})
    user.join("hr")
    insider = Person("insider", "reviewer")
    insider.user.groups.add(user.user.groups.get(name="hr"))
    model.will(calls(("get_pay", {})))
    insider.browser.post(
        f"/audit/act/example/?record={user.say('my pay, zebra')[0]['turn']}",
        {"do": "propose", "skill": "get_pay", "message": "my pay, zebra"},
    )
    number = AuditAction.objects.get().pk
    pages = ["/audit/changes/", f"/audit/act/example/?proposal={number}"]
    seen = [["zebra" in person.browser.get(page).text for page in pages] for person in (insider, reviewer)]
    assert seen == [[False, True], [False, False]]
    if end == "rejected":
        operator.browser.post(f"/audit/changes/{number}/reject/")
    else:
        user.request("DELETE", f"conversations/{user.conversation}/")
    assert "zebra" not in str(list(AuditAction.objects.values()))


@pytest.mark.parametrize(
    "number", ["415–555–0199", "415 - 555 - 0199", "138－1234－5678", "138/1234/5678", "138\u30001234\u00a05678"]
)
def test_masking_knows_the_ways_that_people_write_numbers(number):
    assert masked(f"{number}，张三@example.com, 12/25/2026") == "[number]，[email], 12/25/2026"


def test_a_finding_is_resolved_only_by_traffic_without_it(user, service):
    add_skills({"name": "get_loan", "description": "Look up a loan.", "http": {"url": service.address}})

    def call_thrice():
        for _ in range(3):
            user.invoke("get_loan")

    def state():
        report = json.loads(run_command("audit", "--since", "v1", "--json"))
        return [name for name in ("resolved", "not_judged_yet") if "failing:get_loan" in str(report[name])]

    service.will(*[(400, {})] * 3)
    call_thrice()
    run_command("audit", "--save", "v1")
    assert state() == ["not_judged_yet"]
    call_thrice()
    assert state() == ["resolved"]


def test_an_installation_with_no_users_yet_has_nothing_unreachable():
    assert "unreachable" not in run_command("audit")
