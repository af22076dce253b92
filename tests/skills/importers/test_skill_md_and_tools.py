import json
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from skills.definitions.definition import Definition
from skills.importers.source_contents import snake_case
from tests.support.people import run_command

SKILL = "---\r\nname: Expense-Policy\r\ndescription: 报销规定\r\n---\r\nKeep your receipts.\r\n"


def archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return path


def test_a_folder_becomes_text_skills_and_its_zip_file_adds_nothing(tmp_path, user):
    members = {"policy/SKILL.md": SKILL.encode("gb18030"), "bad/SKILL.md": b"No front matter."}
    for name, content in members.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(content)
    assert "Skipped bad/SKILL.md" in run_command("skills", "import", tmp_path)
    assert user.invoke("expense_policy")["summary"] == "Keep your receipts."
    assert "0 added" in run_command("skills", "import", archive(tmp_path / "all.zip", members))


@pytest.mark.parametrize(
    ("name", "size", "cause"), [("../x", 1, "outside its folder"), ("x", 300 * 2**20, "unpacks to more than")]
)
def test_an_unsafe_archive_is_refused_whole(tmp_path, user, name, size, cause):
    with pytest.raises(CommandError, match=cause):
        run_command("skills", "import", archive(tmp_path / "a.zip", {"policy/SKILL.md": SKILL, name: bytes(size)}))
    assert user.get("skills/expense_policy/").status_code == 404


def test_an_openai_tools_array_becomes_drafts(tmp_path, user, operator):
    tools = [
        {"type": "function", "function": {"name": "bookTable", "description": "Book a table."}},
        {"type": "function", "name": "odd", "parameters": {"type": "object", "properties": {"a": {"type": "nope"}}}},
        {"type": "web_search"},
    ]
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    assert run_command("skills", "import", tmp_path / "tools.json").count("Skipped") == 2
    assert operator.get("skills/book_table/").json()["kind"] == "draft"
    assert user.get("skills/book_table/").status_code == 404


@given(st.text(max_size=200))
def test_any_name_becomes_a_safe_one_that_stays_as_it_is(text):
    name = snake_case(text)
    assert (Definition(name=name, description="-").name, len(name) <= 64) == (snake_case(name), True)


@pytest.mark.parametrize("file_name", ["SKILL.md", "skills.zip"])
def test_uploads_that_only_share_a_file_name_are_different_sources(tmp_path, user, operator, file_name):
    for name, text in [("alpha", "1"), ("beta", "2"), ("gamma", "3"), ("alpha", "4")]:
        content = f"---\nname: {name}\ndescription: A guide.\n---\n{text}".encode()
        if file_name.endswith(".zip"):
            content = archive(tmp_path / file_name, {"SKILL.md": content}).read_bytes()
        browser = operator.browser
        pick = browser.post("/admin/skills/skill/import/", {"file": SimpleUploadedFile(file_name, content)}).url
        browser.post(browser.post(pick, {"only": name}).url, {"save": ""})
    assert [user.invoke(name)["summary"] for name in ("alpha", "beta", "gamma")] == ["4", "2", "3"]
