"""What a release promised, beyond what the program in `tests/compatibility/` can see from outside."""

import ast
import hashlib
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
from django.conf import settings
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from skills.catalogue.snapshot import current_catalogue
from skills.jobs import workers

ROOT = Path(__file__).parents[2]
PROGRAM = ROOT / "tests/compatibility"
CHECKSUM = "0f5a61333ec4324d7176a45c8aacb73003ed9da9c45cda7e5f3092d2c315bfe0"


def program_checksum():
    files = sorted(path for path in PROGRAM.rglob("*") if path.suffix in (".py", ".yaml", ".json", ".xz"))
    parts = [(path.relative_to(PROGRAM).as_posix(), path.read_bytes().replace(b"\r\n", b"\n")) for path in files]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def test_the_program_written_against_the_release_is_unchanged():
    assert program_checksum() == CHECKSUM, "Undo the edit in tests/compatibility/, and mend the product instead."


def test_that_program_imports_nothing_that_may_change():
    nodes = [node for path in PROGRAM.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    own = ("accounts", "chat", "config", "skills", "tests")
    assert {name for name in imported if name.partition(".")[0] in own} == {"skills"}


def test_tasks_that_the_release_queued_are_taken_after_an_upgrade(user, monkeypatch):
    task = import_module(settings.CELERY_MODULE).app.tasks["skilldesk.take"]
    monkeypatch.setattr(workers, "UNCLAIMED_SECONDS", 3600)  # So that no sweep finds the work.
    workers.drain(0)
    turn, job = user.send("Show my orders"), user.call("compare_prices", sku_id="JACKET-001")
    workers.start()
    task("turns", turn)
    task("jobs", job["id"])
    assert (user.wait_for_turn(turn).outcome, user.result_of(job)["status"]) == ("done", "success")


def test_a_handler_is_stored_under_the_reference_that_the_release_gave_it():
    """A waiting approval covers the reference, so another spelling would void it."""
    assert current_catalogue().definition("cancel_order").python == "skills/orders.py:cancel_order"


@pytest.mark.parametrize("platform", ["linux x86_64", "linux aarch64", "darwin arm64", "darwin x86_64"])
def test_each_platform_has_one_pin_for_each_dependency_and_it_fits(platform):
    def applying(lines):
        markers = dict(zip(("sys_platform", "platform_machine"), platform.split(), strict=True))
        return [one for one in map(Requirement, lines) if not one.marker or one.marker.evaluate(markers)]

    pins = applying(line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#"))
    versions = {canonicalize_name(pin.name): str(pin.specifier).removeprefix("==") for pin in pins}
    assert len(versions) == len(pins)
    for wanted in applying(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]):
        assert versions[canonicalize_name(wanted.name)] in wanted.specifier, wanted
