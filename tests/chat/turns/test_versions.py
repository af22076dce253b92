"""Regenerated and edited messages keep their versions, and the model remembers the selected one."""

import pytest

from chat.models import Turn
from tests.support.model import HANG, ErrorResponse, calls, says


def redo(person, turn, **body):
    return person.wait_for_turn(person.post(f"turns/{turn}/redo/", **body).json()["turn"])[0]["turn"]


def remembered(person, model):
    person.say("and then?")
    return model.said()[:-1]


def exported(person):
    return person.browser.get(f"/c/{person.conversation}/export.md").content.decode()


def test_the_model_and_the_export_follow_the_selected_version(user, model):
    model.will(says("One."), says("Two."), says("Three."))
    first = user.say("count")[0]["turn"]
    second = redo(user, first, text="count again")
    assert [user.post(f"turns/{first}/select/").status_code for _ in range(2)] == [200, 200]
    assert len(user.events().of("turn.selected")) == 1
    assert user.post(f"turns/{second}/redo/").status_code == 409
    redo(user, first)
    user.post(f"turns/{second}/select/")
    assert exported(user) == "# count again\n\n## You\n\ncount again\n\n## Assistant\n\nTwo.\n"
    assert remembered(user, model) == ["count again", "Two."]


@pytest.mark.parametrize(("text", "outcome"), [("xyzzy", "failed"), ("Show my orders", "done")])
def test_a_regenerate_without_the_model_brings_the_good_reply_back(user, model, text, outcome):
    model.will(says("Good."), ErrorResponse(401))
    first = user.say(text)[0]["turn"]
    assert user.events(redo(user, first)).outcome == outcome
    assert [(event["turn"], event["after_failure"]) for event in user.events().of("turn.selected")] == [(first, True)]
    assert remembered(user, model) == [text, "Good."]


def test_no_version_is_selected_while_one_runs_and_an_early_stop_goes_back(user, model, operator):
    model.will(says("Good."), [HANG])
    first = user.say("xyzzy")[0]["turn"]
    second = user.post(f"turns/{first}/redo/").json()["turn"]
    assert [person.post(f"turns/{first}/select/").status_code for person in (user, operator)] == [409, 404]
    user.post(f"turns/{second}/stop/")
    assert "Good." in exported(user)


def test_a_write_in_any_version_makes_the_next_one_ask_and_stays_in_the_export(user, model):
    write = calls(("add_todo", {"text": "milk"}))
    model.will(says("Nothing done."), write, says("Noted."), write)
    first = user.say("note milk")[0]["turn"]
    redo(user, first)
    user.post(f"turns/{first}/select/")
    assert user.events(redo(user, first)).waiting["reason"] == "approval"
    assert "Added to your list: milk" in exported(user)
    assert "Noted." not in exported(user)
    assert exported(user).startswith("# note milk\n\n## You\n\nnote milk\n\n## Assistant")


def test_a_version_made_by_release_0_1_0_can_be_regenerated(user, model):
    model.will(says("One."), says("Two."), says("Three."))
    first = user.say("count")[0]["turn"]
    second = Turn.objects.get(pk=redo(user, first))
    second.plan.replaces = ""  # That release didn't store it.
    second.save()
    user.post(f"turns/{first}/select/")
    assert user.events(redo(user, first)).reply == "Three."


def test_a_title_follows_the_first_message_until_the_user_sets_one(user, model):
    def title():
        return user.get(f"conversations/{user.conversation}/").json()["title"]

    first = user.say("original")[0]["turn"]
    second = redo(user, first, text="reworded")
    assert title() == "reworded"
    user.post(f"turns/{first}/select/")
    redo(user, user.say("original")[0]["turn"], text="a later message")
    assert title() == "original"
    user.patch(f"conversations/{user.conversation}/", title="Mine")
    user.post(f"turns/{second}/select/")
    assert title() == "Mine"
