import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills.catalogue.merge_values import merge_value

words = st.lists(st.sampled_from("abcdefgh"), unique=True)
texts = st.lists(st.sampled_from(["a", "b", "c", ""]), max_size=6).map("\n".join)


@given(words, words, words)
def test_a_list_keeps_every_addition_and_every_removal(base, theirs, ours):
    merged, clashed = merge_value("examples", base, theirs, ours)
    added, removed = {*theirs, *ours} - {*base}, {*base} - ({*theirs} & {*ours})
    assert (sorted(merged), clashed) == (sorted({*base} - removed | added), False)


@given(words, words, words)
def test_merging_the_same_edit_again_changes_nothing(base, theirs, ours):
    merged = merge_value("examples", base, theirs, ours).value
    assert sorted(merge_value("examples", base, merged, ours).value) == sorted(merged)


@given(texts, st.data())
def test_no_new_line_of_either_side_is_lost_without_a_clash(base, data):
    def edited(marker):
        lines = base.split("\n")
        start = data.draw(st.integers(0, len(lines)))
        lines[start : data.draw(st.integers(start, len(lines)))] = [marker]
        return "\n".join(lines)

    merged, clashed = merge_value("when", base, edited("THEIRS"), ours := edited("OURS"))
    assert merged == ours if clashed else (merged.count("THEIRS"), merged.count("OURS")) == (1, 1)


@pytest.mark.parametrize(
    ("field", "base", "theirs", "ours", "expected"),
    [
        ("when_not", "a", "a\nb", "a\nc", ("a\nb\nc", False)),
        ("when_not", "a", "a\nb\nc", "a\nc", ("a\nb\nc", False)),
        ("when_not", "a\nb", "A\nb", "a\nB", ("A\nB", False)),
        ("when_not", "a", "b", "c", ("c", True)),
        ("when_not", "", "b", "c", ("c", True)),
        ("title", "Stock", {"en": "Stock", "zh": "库存"}, "Shelf", ({"en": "Shelf", "zh": "库存"}, False)),
        ("groups", ["a", "b"], ["a"], ["b"], (["b"], True)),
        ("bind", {"a": 1}, {"a": 1, "b": 2}, {}, ({"b": 2}, False)),
        ("handler", {}, {"text": "a"}, {"flow": []}, ({"flow": []}, True)),
        ("cases", [], [{"message": "m", "skills": []}], [{"message": "m"}], ([{"message": "m"}], True)),
    ],
)
def test_changes_combine_unless_they_truly_clash(field, base, theirs, ours, expected):
    assert merge_value(field, base, theirs, ours) == expected
