"""What earlier releases stored, and backups."""

import json
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.fixtures import make


def tables(path):
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        names = [row[0] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: [dict(row) for row in database.execute(f"SELECT * FROM {name}")] for name in names}


def change(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


@pytest.mark.parametrize("way", ["upgraded", "restored"])
@pytest.mark.parametrize("fixture", sorted(Path(make.__file__).parent.glob("*.xz")), ids=lambda path: path.name)
def test_a_released_database_opens_whole(installation, tmp_path, fixture, way):
    installation.env["SKILLDESK_SECRET_KEY"] = make.SECRET_KEY
    old, database = tmp_path / "old", installation.home / "skilldesk.sqlite3"
    old.write_bytes(lzma.decompress(fixture.read_bytes()))
    if way == "upgraded":
        database.write_bytes(old.read_bytes())
    else:
        assert installation.run("restore", old).stderr == ""
    exported = {entry.get("name"): entry for entry in json.loads(installation.run("skills", "export", "--json").stdout)}
    assert (exported["query_inventory"]["cautions"], exported["opening_hours"]["text"]) == (
        "Edited by an operator.",
        "9:00 到 18:00",
    )
    before, after = tables(old), tables(database)
    assert [name for name, rows in before.items() if len(after[name]) < len(rows)] == []
    for name in ("chat_event", "skills_call", "skills_dailyusage", "skills_credential", "accounts_token"):
        kept = [{column: row[column] for column in before[name][0]} for row in after[name]]
        assert sorted(map(str, kept)) == sorted(map(str, before[name]))

    change(database, "UPDATE skills_call SET expires_at = '2999-01-01' WHERE expires_at IS NOT NULL")
    customer = installation.serve().person("customer")
    (waiting,) = customer.get("calls/?waiting=approval").json()["results"]
    assert customer.post(f"calls/{waiting['id']}/decline/").status_code == 200
    assert len(customer.get("conversations/?q=有货").json()["results"]) == 1
    assert "remaining" in installation.run("audit", "--since", "first").stdout


def test_an_embedded_database_is_copied_before_it_is_migrated(installation):
    installation.run("migrate", "sessions", "zero")
    assert installation.run("skills", "list").returncode == 0
    (copy,) = installation.home.glob("before-upgrade-*")
    assert "django_session" in tables(installation.home / "skilldesk.sqlite3").keys() - tables(copy).keys()


def test_what_is_not_a_backup_of_this_installation_is_refused_with_the_cause(installation, template, tmp_path):
    (tmp_path / "text").write_text("Not a database. " * 100)
    (tmp_path / "newer").write_bytes(template.read_bytes())
    change(tmp_path / "newer", "INSERT INTO django_migrations VALUES (999, 'chat', '9999_later', '2999-01-01')")
    before = tables(installation.home / "skilldesk.sqlite3")
    for name, cause in {"text": "not a database", "absent": "unable to open", "newer": "newer version"}.items():
        done = installation.run("restore", tmp_path / name)
        assert (done.returncode, cause in done.stderr, done.stderr.count("\n")) == (1, True, 1), done.stderr
    assert "SKILLDESK_APPS" in installation.run("restore", template, SKILLDESK_APPS="").stderr
    assert tables(installation.home / "skilldesk.sqlite3") == before
