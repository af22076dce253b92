from skills.management.testing import read_catalogue


def test_a_sheet_that_is_tested_alone_keeps_the_rows_of_live_skills(tmp_path):
    (tmp_path / "skills.csv").write_text("name,description\nlist_todos,List the chores.\n")
    assert read_catalogue(tmp_path / "skills.csv").definition("list_todos").description == "List the chores."
