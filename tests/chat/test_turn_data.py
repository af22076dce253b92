"""A turn's plan and rounds are typed, and read what release 0.1.0 stored."""

import json
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from chat.models import Turn
from chat.turn_data import Plan, PlannedCall, ToolResult, TypedLookup
from skills.lib.storable import dumps

RELEASED_BACKUP = Path(__file__).parents[1] / "compatibility" / "backup.xz"


def read(column, stored):
    return Turn._meta.get_field(column).from_db_value(stored, None, None)


def write(column, value):
    return Turn._meta.get_field(column).get_db_prep_value(value, None)


def without_empty_values(value):
    if isinstance(value, dict):
        return {key: without_empty_values(item) for key, item in value.items() if item}
    return [without_empty_values(item) for item in value] if isinstance(value, list) else value


def test_every_turn_in_the_releases_backup_is_read_and_written_without_loss(tmp_path):
    (tmp_path / "backup").write_bytes(lzma.decompress(RELEASED_BACKUP.read_bytes()))
    with closing(sqlite3.connect(tmp_path / "backup")) as database:
        rows = database.execute("SELECT plan, rounds FROM chat_turn").fetchall()
    assert any(use.skill for _plan, rounds in rows for stored in read("rounds", rounds) for use in stored.uses)
    for row in rows:
        for column, stored in zip(["plan", "rounds"], row, strict=True):
            written = write(column, read(column, stored))
            assert without_empty_values(json.loads(written)) == without_empty_values(json.loads(stored))
            assert read(column, written) == read(column, stored)


@pytest.mark.parametrize(
    ("stored", "plan"),
    [
        ({}, Plan()),
        ({"offered": [], "requests": [], "hand_off": ""}, Plan(offered=[], requests=[], hand_off="")),
        ({"script": [["a", {"n": 1}]]}, Plan(script=[("a", {"n": 1})])),
        ({"skill": "a", "about": "b", "picked_for": "c"}, Plan(skill="a", about="b", picked_for="c")),
        ({"redone": True, "fault": "down", "worked_ms": 3}, Plan(redone=True, fault="down", worked_ms=3)),
        ({"typed": {"call": "c", "parameter": "p", "search": {}}}, Plan(typed=TypedLookup("c", "p", {}))),
        (
            {"requests": [{"skill": "a", "arguments": {"n": 1}, "lookups": {}, "candidates": {"m": [1, 2]}}]},
            Plan(requests=[PlannedCall("a", {"n": 1}, {}, {"m": [1, 2]})]),
        ),
        (
            {"result": {"status": "success", "code": None, "summary": "", "data": 1, "truncated": True, "note": "Cut"}},
            Plan(result=ToolResult("success", None, "", 1, truncated=True, note="Cut")),
        ),
    ],
)
def test_each_key_that_the_release_wrote_is_an_attribute(stored, plan):
    assert read("plan", dumps(stored)) == plan
    assert json.loads(write("plan", plan)) == stored
