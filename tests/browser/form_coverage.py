"""A pytest plugin that fails a run of all browser tests if one of the admin's or audit's forms was never submitted.

A form counts as found when any test's page offers it, and `test_every_form` opens every page that links lead to. It
counts as submitted when the page that follows shows no error. Each button and each list action counts apart. The tests
run in several processes, so they pass on what they saw in their reports.
"""

import json
from pathlib import Path

import pytest
from django.urls import resolve

TEST = "tests/browser/test_every_form.py::test_a_browser_test_submits_every_form_with_success"
_forms = {"found": set(), "submitted": set()}
_passed_files = set()


def watch(context, test):
    """Notes in the test's report which forms this browser context finds and submits."""

    def note(line):
        if line.text.startswith('{"coverage"'):
            form = json.loads(line.text)
            test.user_properties.append((form["coverage"], form_name(form["method"], form["path"], form["button"])))

    context.add_init_script(path=Path(__file__).with_suffix(".js"))
    context.on("console", note)


def wait_for_reports(browser):
    """Lets each open staff page finish loading, which is when it reports its forms."""
    for page in (page for context in browser.contexts for page in context.pages):
        if "/admin/" in page.url or "/audit/" in page.url:
            page.wait_for_load_state("domcontentloaded")


def page_name(path):
    """The route of a path. Each kind of remedy has a form of its own."""
    match = resolve(path)
    return match.route.replace("<str:kind>", match.kwargs.get("kind", ""))


def form_name(method, path, button):
    return f"{method.upper()} /{page_name(path)} {button}".strip()


def pytest_runtest_logreport(report):
    for event, name in report.user_properties:
        _forms.get(event, set()).add(name)
    if report.when == "call" and report.passed:
        _passed_files.add(report.fspath)


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    result = yield
    config = session.config
    files = {path.relative_to(config.rootpath).as_posix() for path in Path(__file__).parent.rglob("test_*.py")}
    ran_them_all = files <= _passed_files and not (config.option.keyword or session.testsfailed)
    if ran_them_all and not hasattr(config, "workerinput") and (missed := _forms["found"] - _forms["submitted"]):
        text = "No browser test submits these forms with success:\n" + "\n".join(sorted(missed))
        report = pytest.TestReport(TEST, (TEST.partition("::")[0], 0, TEST), {}, "failed", text, "call")
        config.hook.pytest_runtest_logreport(report=report)
    return result
