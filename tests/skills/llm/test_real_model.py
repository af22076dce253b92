"""Opt-in: REAL_MODEL_URL=http://127.0.0.1:8080/v1 make test ARGS='-k real_model'. See docs/development.md."""

import os

import pytest

from skills.catalogue.snapshot import current_catalogue
from tests.support.people import run_command
from tests.support.waiting import until

pytestmark = pytest.mark.skipif("REAL_MODEL_URL" not in os.environ, reason="needs a running model server")


@pytest.mark.timeout(900)
def test_a_real_model_chooses_a_skill_fills_it_in_and_answers_from_its_result(user, env):
    env(SKILLDESK_MODEL=os.environ.get("REAL_MODEL", "local"), OPENAI_BASE_URL=os.environ["REAL_MODEL_URL"])
    env(
        SKILLDESK_MODEL_TIMEOUT=400, SKILLDESK_MAX_STEPS=1, SKILLDESK_MODEL_OPTIONS={"temperature": 0, "max_tokens": 80}
    )
    run_command("skills", "retire", *current_catalogue().entries.keys() - {"query_inventory", "list_todos"})
    turn = user.send("Is JACKET-001 in stock?")
    until(lambda: user.events(turn).of("turn.finished"), 850)
    events = user.events(turn)
    print(events.calls, events.reply)
    assert (events.calls[0][0], events.calls[0][1]["sku_id"], events.codes[0]) == (
        "query_inventory",
        "JACKET-001",
        None,
    )
    assert not events.of("turn.fallback")
    assert events.outcome == "done"
    assert events.of("turn.finished")[0]["tokens"]["input"] > 0
