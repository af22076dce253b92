import pytest

LISTS = ["skills/", "domains/", "calls/", "usage/", "conversations/", "handoffs/"]


def pages(person, path):
    found = []
    while path:
        page = person.get(path.rpartition("/api/v1/")[2]).json()
        assert set(page) == {"results", "next"}
        found.append(page["results"])
        path = page["next"]
    return found


@pytest.mark.parametrize("path", ["skills/?usable=true", "domains/?", "usage/?days=7"])
def test_following_next_gives_each_item_once(admin, path):
    (whole,) = pages(admin, path)
    small = pages(admin, f"{path}&limit=2")
    assert [item for page in small for item in page] == whole
    assert {len(page) for page in small[:-1]} == {2}


def test_conversations_come_fifty_to_a_page_and_next_keeps_the_search(user):
    for title in ["tea"] * 51 + ["milk"]:
        user.post("conversations/", title=title)
    assert [len(page) for page in pages(user, "conversations/?q=tea")] == [50, 1]


def test_a_bad_offset_is_refused_and_one_past_the_end_gives_an_empty_page(admin):
    for path in LISTS:
        for offset in ("-1", "many", "9" * 30):
            refused = admin.get(f"{path}?offset={offset}")
            assert (refused.status_code, list(refused.json()["fields"])) == (400, ["offset"])
        assert pages(admin, f"{path}?offset=5000&limit={'9' * 30}") == [[]]


def test_events_are_paged_in_both_directions(user):
    whole, path = user.say("hello"), f"conversations/{user.conversation}/events/?limit=3"
    assert [event for page in pages(user, path) for event in page] == whole
    assert [event for page in reversed(pages(user, f"{path}&before=99")) for event in page] == whole


def test_the_openapi_document_describes_each_list_as_a_page(admin):
    document = admin.get("schema/?format=json").json()
    for path in [*LISTS, "conversations/{id}/events/"]:
        operation = document["paths"][f"/api/v1/{path}"]["get"]
        name = operation["responses"]["200"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        assert document["components"]["schemas"][name]["required"] == ["results", "next"]
        assert "limit" in [parameter["name"] for parameter in operation["parameters"]]


def test_every_list_answers_options(admin):
    assert {admin.request("OPTIONS", path).status_code for path in LISTS} == {200}
