from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills.definitions.arguments import validation_errors
from skills.definitions.definition import Definition
from skills.routing.extraction.dates import find_dates, find_months
from skills.routing.extraction.parameters import SkillVocabulary
from skills.routing.extraction.reading import read

WEDNESDAY = date(2026, 6, 3)
NUMBER, TEXT, DATE = {"type": "integer"}, {"type": "string"}, {"type": "string", "format": "date"}
CURRENCY = {"enum": ["USD", "EUR"], "x-labels": {"USD": {"en": "dollar", "zh": "美元"}, "EUR": {"zh": "欧元"}}}


def reading(message, description="Do it.", **properties):
    skill = Definition(
        name="act", description=description, parameters={"properties": properties, "required": list(properties)}
    )
    return read(SkillVocabulary(skill), message, WEDNESDAY)


def values(message, **properties):
    return reading(message, **properties).values


@pytest.mark.parametrize(
    ("text", "ahead"),
    [
        ("the day after tomorrow", 2), ("Tomorrow?", 1), ("yesterday", -1), ("in three days", 3), ("in a week", 7),
        ("2 days ago", -2), ("on Friday", 2), ("next Monday", 5), ("last Friday", -5), ("June 10th", 7),
        ("10 June 2026", 7), ("2026/6/10", 7), ("大后天", 3), ("后天", 2), ("前天", -2), ("三天后", 3), ("下周一", 5),
        ("这周日", 4), ("六月十号", 7), ("查一下周五", 2),
    ],
)  # fmt: skip
def test_dates_are_read_in_both_languages(text, ahead):
    assert [found.value for found in find_dates(text, WEDNESDAY)] == [(WEDNESDAY + timedelta(days=ahead)).isoformat()]


@pytest.mark.parametrize(
    ("message", "count"),
    [
        ("I want twenty-five", 25), ("two hundred and five", 205), ("a dozen", 12), ("1,200 of them", 1200), ("x3", 3),
        ("要两件", 2), ("三百五十个", 350), ("３件", 3), ("2 of AB-1002 for June 10", 2),
        ("that one", None), ("查一下三亚", None), ("2 or 3", None), ("2.5", None),
        ("3万", None), ("2k", None), ("12,50", None), ("at 10:30", None),
    ],
)  # fmt: skip
def test_numbers_are_read_in_digits_or_words_and_never_guessed(message, count):
    assert values(message, count=NUMBER).get("count") == count


@pytest.mark.parametrize(
    ("message", "properties", "expected"),
    [
        ("is ab-12 there", {"code": {"pattern": r"^[A-Z]{2}-\d\d$"}}, {"code": "AB-12"}),
        ("is XAB-123 there", {"code": {"pattern": r"^[A-Z]{2}-\d\d$"}}, {}),
        ("the rate for GBP", {"code": {"pattern": "^[A-Z]{3}$"}}, {"code": "GBP"}),
        ("mail a@example.org.", {"to": {"type": "string", "format": "email"}}, {"to": "a@example.org"}),
        (
            "5 dollars to EUR",
            {"amount": NUMBER, "source": CURRENCY, "target": CURRENCY},
            {"amount": 5, "source": "USD", "target": "EUR"},
        ),
        ("从欧元换成美元", {"source": CURRENCY, "target": CURRENCY}, {"source": "EUR", "target": "USD"}),
        ("USD EUR", {"source": CURRENCY, "target": CURRENCY}, {}),
        ("2 adults and 3 nights", {"nights": NUMBER, "adults": NUMBER}, {"adults": 2, "nights": 3}),
        ("width 2 height 3", {"height": NUMBER, "width": NUMBER}, {"width": 2, "height": 3}),
        ("2 by 3", {"height": NUMBER, "width": NUMBER}, {}),
        ("from today until Friday", {"start": DATE, "end": DATE}, {"start": "2026-06-03", "end": "2026-06-05"}),
        ("a room for 40 people", {"people": NUMBER | {"maximum": 10}, "hours": NUMBER}, {}),
        ("at 7:30 pm", {"at": {"pattern": r"^\d\d:\d\d$"}}, {"at": "19:30"}),
        ("早上7点半", {"at": {"format": "time"}}, {"at": "07:30"}),
        ("下午四点", {"at": {"format": "time"}}, {"at": "16:00"}),
        ("四点", {"at": {"format": "time"}}, {}),
        ("on 1/2/2026", {"day": DATE}, {}),
        (
            "fly from New York to Oslo",
            {"origin": TEXT, "destination": TEXT},
            {"origin": "New York", "destination": "Oslo"},
        ),
        ('save "buy 2 eggs"', {"note": TEXT}, {"note": "buy 2 eggs"}),
        (
            "with express, no insurance",
            {"express": {"type": "boolean"}, "insurance": {"type": "boolean"}},
            {"express": True, "insurance": False},
        ),
        (
            "red and blue",
            {"colours": {"type": "array", "items": {"enum": ["red", "blue"]}}},
            {"colours": ["red", "blue"]},
        ),
    ],
)
def test_values_go_to_the_parameter_that_the_schema_and_the_words_point_to(message, properties, expected):
    assert values(message, **properties) == expected


def test_free_text_is_what_is_left_without_the_skills_own_words():
    assert reading("Please translate good morning, friend", "Translate a text.", text=TEXT).suggestions == {
        "text": "good morning, friend"
    }
    assert reading("Can you translate something?", "Translate something.", text=TEXT).suggestions == {}


@pytest.mark.parametrize(
    ("text", "month"),
    [
        ("last month's", "2026-05"), ("this month", "2026-06"), ("for March", "2026-03"), ("December", "2025-12"),
        ("May 2024", "2024-05"), ("上个月", "2026-05"), ("三月份", "2026-03"), ("2025年11月", "2025-11"),
        ("May I see it", None), ("on 3 March", None),
    ],
)  # fmt: skip
def test_months_are_read_in_both_languages(text, month):
    assert [found.value for found in find_months(text, WEDNESDAY)] == ([month] if month else [])


RADIUS = NUMBER | {"description": "How far, in kilometres."}


@pytest.mark.parametrize(
    ("message", "properties", "taken", "suggested"),
    [
        ("within 5km", {"radius": RADIUS}, {"radius": 5}, {}),
        ("a radius of 5 miles", {"radius": RADIUS}, {}, {"radius": 5}),
        ("a rate of 6%", {"rate": {"type": "number"}}, {}, {"rate": 6}),
        ("a budget of 1.5 million", {"budget": NUMBER}, {"budget": 1_500_000}, {}),
        ("it was $40", {"amount": NUMBER, "days": NUMBER}, {"amount": 40}, {}),
        ("it is 40", {"amount": NUMBER}, {}, {"amount": 40}),
        ("the ticket with id T4X9", {"ticket_id": TEXT}, {"ticket_id": "T4X9"}, {}),
        ("something in Oslo", {"city": TEXT}, {"city": "Oslo"}, {}),
        ("something on Oslo", {"team": TEXT}, {}, {"team": "Oslo"}),
        ("the team 'Oslo United'", {"team": TEXT}, {"team": "Oslo United"}, {}),
    ],
)
def test_a_value_with_evidence_is_taken_and_any_other_is_suggested(message, properties, taken, suggested):
    result = reading(message, **properties)
    assert (result.values, result.suggestions) == (taken, suggested)


@given(st.integers(2, 999), st.sampled_from(["in size {}", "size {}", "for {} people", "in a {}", "{}码", "under {}"]))
def test_a_number_that_is_said_to_be_something_else_is_never_a_quantity(number, wording):
    result = reading(f"AB-12 {wording.format(number)}", code={"pattern": r"^AB-\d\d$"}, quantity=NUMBER)
    assert (result.values, result.suggestions) == ({"code": "AB-12"}, {})
    assert str(number) in " ".join(result.unused())


WORDS = [
    "from",
    "to",
    "3",
    "一",
    "十",
    "天后",
    "in",
    "days",
    "USD",
    "AB-12",
    "'",
    '"',
    "：",
    "99999999",
    "月",
    "hundred",
    "Oslo",
    "-",
    "呢",
    "İ",
]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=12), st.sampled_from(["", " "]))
def test_whatever_is_read_is_valid(words, space):
    rules = {
        "n": NUMBER | {"maximum": 9},
        "day": DATE,
        "source": CURRENCY,
        "id": {"pattern": r"^[A-Z]+-\d+$"},
        "city": TEXT | {"maxLength": 5},
    }
    result = reading(space.join(words), **rules)
    assert validation_errors(result.values | result.suggestions, {"properties": rules}) == {}
    assert all(unused in result.text for unused in result.unused())
