"""What the audit sees of whole conversations: missed skills, carried skills, and how conversations end."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from skills.audit import counts
from skills.audit.counts import Period
from skills.audit.maintenance import rebuild_counts
from skills.models import Call
from tests.support.model import calls, says
from tests.support.people import Person, add_skills
from tests.support.waiting import until

STONES = "amber basalt cobalt dolomite emerald flint garnet halite iolite jasper kyanite lapis marble nickel opal ruby"


@pytest.fixture
def stones(env):
    env(SKILLDESK_SHORTLIST=1)
    add_skills(
        *({"name": name, "description": f"Polish {name}.", "text": "Done."} for name in [*STONES.split(), "jet"])
    )


def findings(reviewer, kind):
    return [found for found in reviewer.get("audit/?grace_days=0").json()["findings"] if found["kind"] == kind]


def outcomes():
    return {name: count for name, count in counts.conversations(Period.of_days(1)).items() if count}


@pytest.mark.usefixtures("stones")
def test_a_missed_skill_is_named_with_its_messages_and_the_skill_before_it(user, reviewer, model):
    model.will(calls(("amber", {})), says("Next?"), calls(("opal", {}), ("no_such_skill", {})), says("Done."))
    model.will(calls(("search_skills", {"query": "ruby"})), calls(("ruby", {})))
    for message in ("amber", "the milky one, call me on 13812345678", "the red one"):
        user.say(message)
    opal, ruby = findings(reviewer, "missed")
    assert (opal["skills"], opal["evidence"]["searched"]) == (["opal", "amber"], 0)
    assert opal["evidence"]["messages"] == ["the milky one, call me on [number]"]
    assert (ruby["skills"], ruby["evidence"]["searched"]) == (["ruby", "opal"], 1)


@pytest.mark.usefixtures("stones")
def test_a_carried_skill_is_counted_apart_and_neither_shadows_nor_is_shadowed(user, reviewer, model):
    user.say("amber")
    model.will(calls(("basalt", {})), says("Done."), says("Welcome."), calls(("basalt", {})))
    for message in ("basalt", "thanks", "cobalt"):
        user.say(message)

    def funnel():
        rows = reviewer.get("usage/").json()["results"]
        return {row["skill"]: (row["offered"], row["ranked"], row["carried"]) for row in rows if row["offered"]}

    assert funnel() == {"amber": (4, 1, 3), "basalt": (3, 1, 2), "cobalt": (1, 1, 0)}
    assert "shadowed" not in [found["cause"] for found in findings(reviewer, "unused")]
    before = funnel()
    rebuild_counts()
    assert funnel() == before


def test_the_overview_counts_how_conversations_ended_even_once_they_are_deleted(user, reviewer):
    Person("helper", "support")
    turn = user.say("Show my orders")[0]["turn"]
    user.post(f"turns/{turn}/rating/", rating=-1)
    assert outcomes() == {"total": 1, "succeeded": 1, "rated_down": 1}
    user.post(f"turns/{turn}/rating/", rating=1)
    user.new_conversation()
    asked = user.say("Cancel ORD-1001")
    assert outcomes() == {"total": 2, "succeeded": 1, "abandoned": 1}
    user.answer(asked, "approve")
    user.new_conversation()
    user.say("I want to talk to a person")
    user.client.delete(f"/api/v1/conversations/{user.conversation}/")
    assert outcomes() == {"total": 3, "succeeded": 2, "handed_off": 1}
    assert "2 of 3" in reviewer.browser.get("/audit/").content.decode()


def test_an_approval_that_expired_stays_abandoned_and_one_that_was_declined_does_not(user):
    user.answer(user.say("Cancel ORD-1001"), "decline")
    assert outcomes() == {"total": 1}
    turn = user.say("Cancel ORD-1001")[0]["turn"]
    Call.objects.update(created_at=F("created_at") - timedelta(days=1))
    Call.objects.filter(trace=turn).update(expires_at=timezone.now())
    until(lambda: user.events(turn).of("turn.finished"))
    assert outcomes() == {"total": 1, "abandoned": 1}
