import threading

import pytest

from skills import SkillError, skill
from skills.definitions.definition import Invalid
from skills.demo.models import ReturnRequest
from tests.support.people import add_skills
from tests.support.waiting import until


def flow(name, *steps, **more):
    return {"name": name, "description": "d", "flow": [{"id": f"s{n}", **step} for n, step in enumerate(steps)], **more}


def step(name, **more):
    return {"skill": name, **more}


@pytest.fixture
def ran(deploy):
    log, both = [], threading.Barrier(2)

    @skill
    def look(tag: str = "", meet: bool = False):
        """Read."""
        if meet:
            both.wait(5)
        log.append(f"look{tag}")
        return {"n": 0}

    @skill(effect="write")
    def change():
        """Write."""
        log.append("change")
        return "Changed."

    @skill
    def fail():
        """Fail."""
        raise SkillError("No luck.", code="no_luck")

    deploy()
    return log


def test_reads_run_side_by_side_and_conditions_skip_steps(user, ran):
    meeting = step("look", **{"with": {"meet": True}})
    add_skills(flow("f", meeting, meeting, step("fail", **{"if": "s0.data.n > `0`"}), step("fail", optional=True)))
    result = user.invoke("f")
    assert result["status"] == "success"
    assert [found and found["code"] for found in result["data"].values()] == [None, None, None, "no_luck"]
    assert result["data"]["s2"] is None


def test_a_nested_steps_approval_rises_and_finished_steps_do_not_run_again(user, ran):
    add_skills(
        flow("inner", step("look"), step("change")),
        flow("outer", step("inner"), step("look", **{"with": {"tag": "'2'"}})),
    )
    call = user.call("outer")
    assert (call["waiting"], ran) == ("approval", ["look"])
    assert user.post(f"calls/{call['id']}/approve/").status_code == 409
    user.post(f"calls/{call['waiting_on'][0]}/approve/")
    assert (user.result_of(call)["status"], ran) == ("success", ["look", "change", "look2"])


def test_a_failed_flow_says_which_steps_took_effect(user, ran):
    add_skills(flow("f", step("change"), step("fail"), step("add_todo", **{"with": {"text": "'x'"}}), approval=True))
    events = user.answer(user.say("go", skill="f"), "approve")
    assert events.reply == "No luck.\n\nThese steps had already taken effect:\n\n- change: Changed."
    assert (events.codes[-1], events.results[-1]["data"]["s2"]) == ("no_luck", None)


def test_a_flow_edited_while_a_step_waits_is_void(user, admin, ran):
    add_skills(flow("f", step("change")))
    call = user.call("f")
    admin.edit("f", flow=flow("f", step("change"), step("look"))["flow"])
    user.post(f"calls/{call['waiting_on'][0]}/approve/")
    assert (user.result_of(call)["code"], ran) == ("declined", [])


def test_a_flow_grants_no_permission_that_its_user_lacks(user, admin, ran):
    add_skills(flow("f", step("look")))
    admin.edit("look", groups=["staff"])
    assert (user.post("skills/f/invoke/").status_code, ran) == (404, [])


def test_a_return_is_made_under_one_approval_asked_just_before_the_first_write(user):
    asked = user.say("I want to return ORD-1003")
    assert [event["skill"] for event in asked.of("call.finished")] == ["query_order", "check_return_rules"]
    assert asked.waiting["confirm"] == "Return ORD-1003 (1 × Hiking boots) for a refund of ¥469.00?"
    events = user.answer(asked, "approve")
    assert (len(events.of("call.waiting")), ReturnRequest.objects.get().warehouse_notified) == (1, True)
    assert {event["parent"] for event in events.of("call.started")[1:]} == {asked.waiting["call"]}


def test_a_late_return_is_refused_and_the_inner_step_is_no_way_round(user, admin):
    assert "delivered 45 days ago" in user.say("I want to return ORD-1004").reply
    assert {
        person.post("skills/create_return_request/invoke/", arguments={"order_id": "ORD-1004"}).status_code
        for person in (user, admin)
    } == {404}
    assert not ReturnRequest.objects.exists()


def test_the_shops_other_flows(user):
    assert "Fleece jacket" in user.invoke("check_stock_or_suggest", sku_id="JACKET-003")["summary"]
    assert user.invoke("check_stock_or_suggest", sku_id="JACKET-001")["data"]["similar"] is None
    assert user.invoke("fulfil_order", sku_id="JACKET-003", quantity=1)["code"] == "out_of_stock"
    call = user.call("fulfil_order", sku_id="JACKET-001", quantity=22)
    user.post(f"calls/{call['id']}/approve/")
    assert "ORD-1005" in user.result_of(call)["summary"]
    assert until(lambda: user.invoke("query_inventory", sku_id="JACKET-001"))["data"]["total"] == 3


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([flow("f", step("nothing"))], "step s0: there is no skill named nothing"),
        ([flow("f", step("query_order"))], "query_order requires order_id"),
        ([flow("f", step("look", **{"with": {"x": 1}}))], "look has no argument x"),
        ([flow("f", step("look", **{"if": "a ==="}))], "isn't a JMESPath expression"),
        ([flow("f", step("look", **{"if": "nope(input)"}))], "no function nope"),
        ([flow("f", step("look", **{"with": {"tag": "east"}}))], "write 'east'"),
        ([flow("f", step("look", **{"with": {"tag": "input.x"}}))], "no parameter x"),
        ([flow("f", step("look", after="s1"), step("look", after=["s0"]))], "cycle"),
        ([flow("f", step("look"), step("look", id="s0"))], "id is taken"),
        ([flow("f", step("g")), flow("g", step("f"))], "cycle: f → g → f"),
        ([flow(f"f{n}", step(f"f{n + 1}" if n < 5 else "look")) for n in range(6)], "depth over 5"),
        ([flow("f", *[step("g")] * 5), flow("g", *[step("look")] * 10)], "more than 50 steps"),
    ],
)
def test_saving_a_flow_checks_it(ran, entries, message):
    with pytest.raises(Invalid, match=message):
        add_skills(*entries)


def test_a_flow_that_is_refused_after_a_wait_says_what_it_had_done(user, admin, ran):
    add_skills(flow("f", step("add_todo", **{"with": {"text": "'x'"}}), step("change")))
    call = user.call("f")
    admin.edit("change", groups=["staff"])
    user.post(f"calls/{call['waiting_on'][0]}/approve/")
    result = user.result_of(call)
    assert (result["code"], "- add_todo: Added to your list: x" in result["summary"], ran) == ("forbidden", True, [])
