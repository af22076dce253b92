import re

import pytest

from skills.catalogue.snapshot import current_catalogue
from skills.models import AuditAction, RoutingRecord, Skill
from tests.support.model import calls
from tests.support.people import add_skills
from tests.support.staff import apply_remedy, resubmit, stored_definition

ANIMAL = {"properties": {"animal": {"type": "string"}}}
OLD = {"name": "get_old", "description": "Tell the zebra's feeding time.", "text": "Noon.", "parameters": ANIMAL}


def mark_as_samples(*names):
    Skill.objects.filter(name__in=names).update(origin=Skill.SAMPLE)
    add_skills(*({"name": name, "cautions": "A sample."} for name in names))


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ({"text": None}, "no handler"),
        ({"trial": True}, "on trial"),
        ({"text": None, "http": {"url": "https://zoo.example", "credential": "absent"}}, "credential absent"),
        ({"enabled": False}, "disabled"),
        ({"internal": True}, "only as a step"),
        ({"effect": "write"}, "changes something"),
        ({"parameters": {}}, "other parameters (animal)"),
        ({"parameters": {"properties": {"animal": {"type": "integer"}}}}, "other parameters (animal)"),
        ({"parameters": ANIMAL | {"required": ["animal"]}}, "other parameters (animal)"),
        ({}, "is a sample"),
    ],
)
def test_a_merge_is_refused_unless_its_target_can_serve_the_old_calls(operator, user, target, reason):
    add_skills(OLD, OLD | {"name": "get_new"} | target)
    if not target:
        mark_as_samples("get_new")
    page = operator.browser.post("/audit/act/merge/", {"skill": "get_old", "other": "get_new", "do": "force"})
    assert (reason in page.text, user.invoke("get_old")["summary"]) == (True, "Noon.")


def test_a_refused_merge_offers_the_other_direction_if_that_works(operator):
    add_skills(OLD, OLD | {"name": "get_new", "text": None})
    assert (
        "Merge get_new into get_old instead" in apply_remedy(operator, "merge", skill="get_old", other="get_new").text
    )


@pytest.mark.parametrize(
    ("twin", "links"), [({"parameters": {}}, {"skill=get_new&amp;other=get_old"}), ({"effect": "write"}, set())]
)
def test_an_overlap_offers_only_a_merge_that_is_possible(operator, twin, links):
    add_skills(OLD | {"examples": ["zebra feeding"]}, OLD | {"name": "get_new", "examples": ["zebra feeding"]} | twin)
    page = operator.browser.get("/audit/").text
    assert ("overlap:get_new:get_old" in page, set(re.findall(r'act/merge/\?([^"]+)', page))) == (True, links)


def test_a_merge_can_be_undone_after_its_target_is_gone(operator, user):
    add_skills(OLD, OLD | {"name": "get_new", "text": "New."})
    apply_remedy(operator, "merge", skill="get_old", other="get_new")
    apply_remedy(operator, "retire", skill="get_new")
    operator.browser.post(f"/audit/changes/{AuditAction.objects.get(kind='merge').pk}/undo/")
    assert (user.invoke("get_old")["summary"], current_catalogue().find("get_new")) == ("Noon.", None)


@pytest.fixture
def rated(user, model):
    def rate(message):
        model.will(calls(("list_todos", {})))
        turn = user.say(message)[0]["turn"]
        user.post(f"turns/{turn}/rating/", rating=-1)
        return turn

    return rate


def test_an_example_that_does_not_mend_its_message_says_so_before_it_is_saved(operator, rated):
    add_skills(OLD, OLD | {"name": "get_new", "priority": 9, "examples": [message := "zebra feeding time"]})
    turn = rated(message)
    page = operator.browser.post(f"/audit/review/{turn}/", {"do": "example", "skill": "get_old"}, follow=True)
    assert "it would still go to get_new" in page.text
    assert (stored_definition("get_old").examples, RoutingRecord.objects.get().awaits_review) == ([], True)
    resubmit(operator.browser, page, skill="get_old", message=message)
    assert (stored_definition("get_old").examples, RoutingRecord.objects.get().corrected_to) == ([message], "get_old")


def test_a_rejected_proposal_leaves_no_correction_and_its_message_returns(operator, reviewer, rated):
    add_skills(OLD)
    turn = rated("zebra feeding time")
    for _ in range(2):
        reviewer.browser.post(f"/audit/review/{turn}/", {"do": "example", "skill": "get_old"})
    assert "zebra" not in reviewer.browser.get("/audit/review/").text
    operator.browser.post(f"/audit/changes/{AuditAction.objects.get().pk}/reject/")
    assert (RoutingRecord.objects.get().corrected_to, "zebra" in reviewer.browser.get("/audit/review/").text) == (
        "",
        True,
    )


def test_an_example_for_a_skill_that_its_sender_cannot_use_says_so(operator, rated):
    add_skills(OLD | {"trial": True})
    path = f"/audit/review/{rated('zebra feeding time')}/"
    assert "use get_old" in operator.browser.post(path, {"do": "example", "skill": "get_old"}, follow=True).text


def test_undoing_an_example_takes_back_its_correction_and_nobody_rewrites_the_action(operator, reviewer, rated):
    add_skills(OLD)
    operator.browser.post(f"/audit/review/{rated('zebra feeding time')}/", {"do": "example", "skill": "get_old"})
    action = AuditAction.objects.get()
    given = {"do": "propose", "skill": "list_todos", "message": "other"}
    reviewer.browser.post(f"/audit/act/example/?proposal={action.pk}", given)
    operator.browser.post(f"/audit/changes/{action.pk}/undo/")
    assert RoutingRecord.objects.values_list("corrected_to", "awaits_review").get() == ("", True)
    assert AuditAction.objects.get(pk=action.pk).arguments == {"skill": "get_old"}
