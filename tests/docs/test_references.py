"""The manual names only paths, links, settings and commands that exist, and leaves no setting or command out."""

import argparse
import re
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from config.environment import Environment

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SETTINGS_PAGE = ROOT / "docs" / "settings.md"
APPS = ("accounts", "chat", "skills")
FOLDERS = (*APPS, ".ci", "benchmarks", "config", "deploy", "docs", "locale", "static", "templates", "tests")
REPOSITORY_PATH = re.compile(rf"(?<![\w/.-])(?:{'|'.join(map(re.escape, FOLDERS))})/[\w./-]*(?![\w./{{-])")


def without_code_blocks(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"(?m)^#+ (.+)", without_code_blocks(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def relative_links(page):
    prose = re.sub(r"`[^`\n]*`", "", without_code_blocks(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if not re.match(r"\w+:", link)]


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def listed_on_settings_page():
    """Whatever is written as code in the first column of a table."""
    cells = re.findall(r"(?m)^\| (`.+?) \| ", SETTINGS_PAGE.read_text())
    return {code for cell in cells for code in re.findall(r"`([^`]+)`", cell)}


def settings_in_source():
    source = "".join(path.read_text() for app in ("config", *APPS) for path in (ROOT / app).rglob("*.py"))
    return {*Environment.model_fields, *re.findall(r"""["'](SKILLDESK_[A-Z_]+)["']""", source)}


def commands():
    """The project's own commands, with each subcommand as in "skills import"."""
    for name, app in get_commands().items():
        if app in APPS:
            actions = load_command_class(app, name).create_parser("skilldesk", name)._actions
            verbs = [verb for act in actions if isinstance(act, argparse._SubParsersAction) for verb in act.choices]
            yield from [f"{name} {verb}" for verb in verbs] or [name]


@pytest.fixture(autouse=True)
def _fresh_shop():
    """Replaces the fixture that prepares a database, which these tests don't need."""


def test_every_path_that_a_page_names_exists():
    named = {(page.name, path.rstrip(".")) for page in PAGES for path in REPOSITORY_PATH.findall(page.read_text())}
    assert ("architecture.md", "skills/execution/pipeline.py") in named
    assert sorted((page, path) for page, path in named if not (ROOT / path).exists()) == []


def test_every_relative_link_leads_to_a_file_and_its_heading():
    links = [(page, link) for page in PAGES for link in relative_links(page)]
    assert any("#" in link for _page, link in links)
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def test_the_readme_links_to_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} - set(relative_links(PAGES[0])) == set()


def test_every_setting_is_on_the_settings_page():
    assert settings_in_source() - listed_on_settings_page() == set()


def test_every_setting_that_a_page_names_exists():
    named = {name for page in PAGES for name in re.findall(r"SKILLDESK_[A-Z_]+", page.read_text())}
    assert named - settings_in_source() == set()


def test_every_command_is_on_the_settings_page():
    listed, existing = listed_on_settings_page(), set(commands())
    assert {"serve", "skills import"} <= existing
    assert {name for name in existing if not any(f"{row} ".startswith(f"{name} ") for row in listed)} == set()
