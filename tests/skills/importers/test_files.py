import csv
import io
import json

import pytest
from django.core.management import CommandError
from openpyxl import load_workbook

from skills.catalogue.snapshot import current_catalogue
from skills.models import Revision
from tests.support.people import add_skills, run_command


def definitions():
    return {name: entry.definition for name, entry in current_catalogue().entries.items()}


@pytest.fixture
def load(tmp_path):
    def run(content, name="skills.yaml", *options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return run_command("skills", "import", tmp_path / name, *options)

    return run


AWKWARD = {
    "name": "awkward",
    "description": '=SUM(A1) 中文; "quoted",\nsecond line',
    "when": "'=not a formula",
    "when_not": "no",
    "cautions": "1e3",
    "examples": ["- dash", "two\nlines"],
    "text": "9:00",
    "priority": -2,
    "cases": [{"message": "@x", "history": ["before"], "arguments": {"a": 1}}, {"message": "not this", "skills": []}],
}


@pytest.mark.parametrize("kind", ["yaml", "json", "csv", "xlsx"])
def test_export_then_import_loses_nothing(tmp_path, kind):
    add_skills(AWKWARD)
    run_command("skills", "export", "--output", path := tmp_path / f"out.{kind}")
    assert "0 added, 0 changed" in run_command("skills", "import", path)


@pytest.mark.parametrize("kind", ["yaml", "json"])
def test_a_catalogue_file_without_versions_restores_what_it_says(tmp_path, admin, kind):
    add_skills(AWKWARD)
    before, path = definitions(), tmp_path / f"out.{kind}"
    run_command("skills", "export", "--output", path)
    admin.edit("awkward", description="x", when="", when_not="y", cautions="", priority=0)
    run_command("skills", "import", path)
    assert definitions() == before


def test_cells_that_look_like_formulas_stay_text(tmp_path):
    add_skills(AWKWARD)
    run_command("skills", "export", "--output", tmp_path / "out.xlsx")
    assert {cell.data_type for row in load_workbook(tmp_path / "out.xlsx").active for cell in row if cell.value} == {
        "s"
    }
    rows = csv.reader(io.StringIO(run_command("skills", "export", "--format", "csv")))
    assert [cell for row in rows for cell in row if cell.startswith(("=", "@", "- "))] == []


def test_an_import_is_live_at_once_and_keeps_the_fields_that_it_leaves_out(load, user):
    load("- {name: get_hours, description: Tell the opening hours., text: '9:00', examples: [When do you close]}")
    load("- {name: get_hours, text: 10:00}")
    assert user.say("When do you close?").reply == "10:00"


def test_options_choose_limit_disable_and_rehearse(load):
    file = json.dumps([{"name": name, "description": "d"} for name in ("get_a", "set_b")])
    assert "nothing was saved" in load(file, "s.json", "--dry-run")
    assert "get_a" not in definitions()
    load(file, "s.json", "--only", "get_*", "--groups", "x, y", "--disabled")
    assert (definitions()["get_a"].groups, definitions()["get_a"].enabled, "set_b" in definitions()) == (
        ["x", "y"],
        False,
        False,
    )


BOMB = "\n- &a0 [x, x, x, x, x, x, x, x, x]" + "".join(
    f"\n- &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)
)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("- {name: b}", "b: description: this is required"),
        ("- {name: b, description: d, colour: red}", "b: colour: there is no such field"),
        ("- {name: b, description: d, level: huge}", "b: level: .*atomic"),
        ("- {name: b, description: d, rate: often}", "b: rate: .*30/minute"),
        ("- {name: b c, description: d}", "b c: name:"),
        ("- {name: hand_off, description: d}", "reserved"),
        ("- {description: d}", "entry 2: name"),
        ("- {name: good, description: d}", "good is in the file twice"),
        ("- {name: b, description: d, description: e}", "Line 2.*description is given twice"),
        ("- {name: b, description: d, cases: [{skills: []}]}", "b: cases: 1: message"),
        ("- {name: b, description: d, parameters: {properties: {a: {type: text}}}}", "b: parameters: a: type"),
        ("- {name: b, description: d, parameters: {properties: {a: {pattern: '('}}}}", "b: parameters: a: pattern"),
        ("- {name: b, description: d, parameters: {properties: {a: {$ref: 'other.json'}}}}", "outside the document"),
        ("- {name: b, description: d, text: t, flow: [{id: a, skill: good}]}", "one handler"),
        ("- {name: list_orders, text: t}", "list_orders: text: .*in its code"),
        ("- {name: list_orders, parameters: {properties: {a: {}}}}", "list_orders: parameters: .*in its code"),
        ("- [unclosed", "Line"),
        pytest.param(BOMB, "aliases expand", id="bomb"),
        pytest.param("- " + "[" * 5000, "nest", id="deep"),
        pytest.param("#" * 21_000_000, "larger than 20 MB", id="large"),
    ],
)
def test_a_faulty_file_names_the_entry_and_field_and_changes_nothing(load, fault, message):
    before = Revision.objects.count()
    with pytest.raises(CommandError, match=message):
        load(f"- {{name: good, description: d}}\n{fault}")
    assert Revision.objects.count() == before


SHEET = 'name,description,when_not,examples\nquery_order,"查看订单, 含金额",不用于退货,"看看订单\n订单详情"\n'


@pytest.mark.parametrize(
    "content",
    [
        SHEET.encode(),
        SHEET.encode("utf-8-sig"),
        SHEET.encode("gbk"),
        SHEET.replace("\n", "\r\n").encode("utf-16"),
        'Name;DESCRIPTION; When not ;Examples\nquery_order;查看订单, 含金额;不用于退货;"看看订单\n订单详情"\n'.encode(),
        ("Skills, March\n\n,,,\n" + SHEET.replace("examples\n", "examples\n\n") + ",,,\n").encode(),
    ],
    ids=["clean", "bom", "gbk", "utf16", "semicolons", "title"],
)
def test_a_spreadsheet_as_people_save_it_gives_the_same_result(load, content):
    load(content, "edited.CSV")
    skill = definitions()["query_order"]
    assert (skill.description, skill.when_not, skill.examples) == (
        "查看订单, 含金额",
        "不用于退货",
        ["看看订单", "订单详情"],
    )
    assert skill.cases


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2", "No header row"),
        ("name,when,When\nx,1,2", "Two columns are both when"),
        ("name,when\nquery_order,a\nquery_order,b", "row 3: name: query_order is in row 2 too"),
        ("name,when\nquery_order,a, b", "row 2: it has more cells"),
        ("name,priority\nquery_order,1.234", r"row 2 \(query_order\): priority"),
        ("name,when\nquery_ordr,a", r"row 2 \(query_ordr\): description"),
    ],
)
def test_an_ambiguous_spreadsheet_gets_a_message_that_names_the_cause(load, content, message):
    with pytest.raises(CommandError, match=message):
        load(content, "s.csv")


def test_a_field_left_blank_takes_its_default_for_a_domain_as_for_a_skill(tmp_path):
    (path := tmp_path / "blank.yaml").write_text(
        "- domain: bikes\n  description:\n- name: fix_bike\n  description: Fix.\n  when:\n"
    )
    run_command("skills", "import", path)
    found = current_catalogue()
    assert (found.domains["bikes"].description, found.entries["fix_bike"].definition.when) == ("", "")


@pytest.mark.parametrize("below", ["list_todos,Plain\n", 'list_todos,"Quoted, too"\n'])
def test_a_quote_that_is_never_closed_is_named_by_its_row(tmp_path, below):
    (tmp_path / "skills.csv").write_text(f'name,cautions\nlist_orders,"Two\nlines"\nget_weather,"Only cities\n{below}')
    with pytest.raises(CommandError, match="Row 3 opens a quote"):
        run_command("skills", "import", tmp_path / "skills.csv")
