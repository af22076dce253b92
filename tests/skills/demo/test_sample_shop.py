"""The sample shop is what newcomers copy, so it follows our own advice."""

import json

import pytest

from skills.catalogue.snapshot import current_catalogue
from skills.evaluation.lint import lint
from tests.support.people import run_command


def test_the_shop_has_no_lint():
    skills = current_catalogue()
    advice = [(name, item.rule) for name, entry in skills.entries.items() for item in lint(entry.definition, skills)]
    assert (len(skills.entries) > 10, advice) == (True, [])


@pytest.mark.parametrize("mode", ["lexical", "semantic"])
def test_the_shops_cases_pass(mode, request, operator):
    if mode == "semantic":
        request.getfixturevalue("semantic")
    assert operator.route("hello")["mode"] == mode
    assert json.loads(run_command("skills", "test", "--json"))["misses"] == []
