"""What the Compare page and `audit --since` say has become of a saved audit's findings."""

import json

from django.utils import timezone

from skills.audit.comparison import FINDING_STATES
from skills.models import SavedAudit
from tests.skills.audit.test_findings import INVOICE, of_kind
from tests.support.people import add_skills, run_command


def on_page(reviewer, kind, **labels):
    sections = reviewer.browser.get("/audit/saved/", labels).context["sections"]
    return {
        one["key"]: section["state"] for section in sections for _title, one in section["rows"] if one["kind"] == kind
    }


def states(reviewer, kind, label="v1"):
    """Each finding's state, on which the page and the command must agree."""
    printed = json.loads(run_command("audit", "--since", label, "--json"))
    found = {one["key"]: state for state in FINDING_STATES for one in printed[state] if one["kind"] == kind}
    assert on_page(reviewer, kind, earlier=label) == found
    return found


def keep(reviewer, key):
    reviewer.browser.post("/audit/keep/", {"finding": key, "reason": "Known", "until": timezone.localdate()})


def call_loan(user, service, status, times):
    service.will(*[(status, {})] * times)
    for _ in range(times):
        user.invoke("get_loan")


def test_a_mended_skill_is_resolved_against_today_and_against_a_later_audit(user, reviewer, service):
    add_skills({"name": "get_loan", "description": "Look up a loan.", "http": {"url": service.address}})
    call_loan(user, service, 401, 5)
    run_command("audit", "--save", "v1")
    call_loan(user, service, 200, 8)
    assert states(reviewer, "failing") == {"failing:get_loan": "resolved"}
    run_command("audit", "--save", "v2")
    call_loan(user, service, 401, 5)
    run_command("audit", "--save", "v3")
    assert on_page(reviewer, "failing", earlier="v1", later="v2") == {"failing:get_loan": "resolved"}
    assert on_page(reviewer, "failing", earlier="v3", later="v1") == {"failing:get_loan": "remaining"}


def test_a_kept_finding_is_neither_resolved_nor_new_when_it_comes_back(user, reviewer, service):
    add_skills({"name": "get_loan", "description": "Look up a loan.", "http": {"url": service.address}})
    call_loan(user, service, 401, 3)
    run_command("audit", "--save", "v1")
    for key in ("failing:get_loan", "description:get_loan"):
        keep(reviewer, key)
    assert {*states(reviewer, "failing").values(), *states(reviewer, "description").values()} == {"still_kept"}
    run_command("audit", "--save", "v2")
    reviewer.browser.post("/audit/keep/", {"stop": "description:get_loan"})
    assert states(reviewer, "description", "v2") == {"description:get_loan": "remaining"}


def test_a_demand_group_stays_the_same_as_it_grows_until_a_skill_serves_it(user, reviewer):
    for message in ("I need a VAT invoice", "Can I get a VAT invoice?"):
        user.say(message)
    run_command("audit", "--save", "v1")
    ((key, state),) = states(reviewer, "unmet_demand").items()
    assert (state, "VAT" in str(SavedAudit.objects.get().findings)) == ("not_judged_yet", False)
    for message in ("invoice copy", "VAT invoice copy", "An invoice copy please", "A copy of the invoice"):
        user.say(message)
        assert states(reviewer, "unmet_demand") == {key: "remaining"}
    assert [(found["key"], found["evidence"]["count"]) for found in of_kind(reviewer, "unmet_demand")] == [(key, 6)]
    add_skills(INVOICE | {"examples": ["I need a VAT invoice", "A copy of my invoice"]})
    assert states(reviewer, "unmet_demand") == {key: "resolved"}
    assert "invoice" in reviewer.browser.get("/audit/saved/", {"earlier": "v1"}).text.partition(key)[2][:100]


def test_a_label_that_cannot_be_used_is_refused_with_the_cause(reviewer):
    run_command("audit", "--save", "v1")
    assert "saved under this label already" in reviewer.browser.post("/audit/saved/", {"label": " v1 "}).text
    assert "one line" in reviewer.browser.post("/audit/saved/", {"label": "a\nb"}).text
    assert "No audit is saved as v9" in reviewer.browser.get("/audit/saved/", {"earlier": "v9"}).text


def test_a_finding_needs_new_traffic_to_be_resolved_only_if_traffic_found_it(reviewer):
    twins = [{"name": name, "description": "Tell the feeding time.", "text": "-"} for name in ("get_aa", "get_bb")]
    add_skills(*twins)
    run_command("audit", "--grace-days", 0, "--save", "v1")
    add_skills(
        {"name": "get_aa", "when_not": "Lions: use get_bb."}, {"name": "get_bb", "when_not": "Owls: use get_aa."}
    )
    assert states(reviewer, "overlap")["overlap:get_aa:get_bb"] == "resolved"
    assert set(states(reviewer, "unused").values()) == {"not_judged_yet"}
