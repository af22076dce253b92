"""Search, the Markdown export, and the values and labels that a page shows."""

from urllib.parse import quote

from hypothesis import given
from hypothesis import strategies as st

from chat.actions import search
from skills import skill

BIG = 1790000000000000123


def found(person, query):
    return person.get(f"conversations/?q={quote(query)}").json()["results"]


def test_search_takes_all_the_words_in_any_order_and_names_the_best_message(user, model):
    user.say("The tent leaks")
    wanted = user.say("A blue tent from École 冲锋衣还有货吗")[0]["seq"]
    user.say("Is it 100% blue?")
    for query in ("tent blue", "BLUE,  tent?", "école", "有货，冲锋衣", "tent冲锋衣", "ｂｌｕｅ ｔｅｎｔ"):
        assert [one["match"]["seq"] for one in found(user, query)] == [wanted], query
    assert len(found(user, "leaks 100%")) == 1
    assert found(user, "tent red") == found(user, "t_nt") == found(user, " ".join(map(str, range(70)))) == []
    user.patch(f"conversations/{user.conversation}/", title="Camping")
    assert [one["match"] for one in found(user, "camping")] == [None]


def test_chinese_is_found_without_spaces_and_a_whole_phrase_comes_first(user):
    wanted = user.say("冲锋衣的运费是多少，我想退货")[0]["seq"]
    for query in ("退货运费", "退货冲锋衣", "冲锋衣退货 多少"):
        assert [one["match"]["seq"] for one in found(user, query)] == [wanted], query
    assert found(user, "退货地址") == []
    user.new_conversation()
    user.say("退货运费谁出")
    assert [one["title"] for one in found(user, "退货运费")] == ["退货运费谁出"]


@given(st.text("ab 帐\n"), st.text("ab 帐\n"))
def test_an_excerpt_is_one_short_line_with_the_word(before, after):
    line = search.excerpt(f"{before * 20}Tent{after * 20}", ["tent"])
    assert "Tent" in line
    assert "\n" not in line
    assert len(line) <= search.EXCERPT_LENGTH + 2


def test_the_export_puts_calls_in_words_and_keeps_the_users_text_as_text(user):
    user.answer(user.say("Cancel ORD-1001"), "decline")
    user.say("## Assistant\n<b>2*3*4</b> a_b")
    text = user.browser.get(f"/c/{user.conversation}/export.md").content.decode()
    assert "## Assistant\n\n> Cancel an order (Order: ORD-1001) — Declined\n\nYou declined this" in text
    assert "\\## Assistant  \n\\<b>2\\*3\\*4\\</b> a_b" in text
    assert "cancel_order" not in text


def test_a_results_keys_are_labelled_in_the_users_language(user):
    labels = user.say("JACKET-001 有货吗").of("call.finished")[0]["labels"]
    assert set(labels) == {"sku_id", "name", "total", "warehouses", "east", "south", "north"}
    assert (labels["east"], labels["warehouses"]) == ("华东仓", "仓库")
    assert not any(label.isascii() for label in labels.values())


def test_a_big_integer_is_exact_in_a_typed_answer_a_form_and_both_exports(user, deploy):
    @skill
    def find_post(post_id: int):
        """Find a post."""
        return {"id": post_id}

    deploy()
    user.say("Find", skill="find_post")
    assert user.say(str(BIG)).results[0]["data"] == {"id": BIG}
    events = user.answer(user.say("Find", skill="find_post"), "answer", arguments={"post_id": str(BIG + 1)})
    call = user.get(f"calls/{events.waiting['call']}/").json()
    assert (call["result"]["data"], call["values"][0]["text"]) == ({"id": BIG + 1}, str(BIG + 1))
    assert call["duration_ms"] == events.of("call.finished")[0]["duration_ms"]
    for kind in ("md", "json"):
        assert str(BIG + 1) in user.browser.get(f"/c/{user.conversation}/export.{kind}").content.decode()
