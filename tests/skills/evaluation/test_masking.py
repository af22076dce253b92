"""What is masked in quoted messages, and what is left readable."""

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from skills.catalogue.snapshot import current_catalogue
from skills.evaluation.masking import MAX_LENGTH, masked, user_names
from skills.evaluation.masking.user_names import NameIndex

NOBODY = NameIndex([])
USERS = NameIndex(
    [
        ("jane.okafor@example.org", "", ""),
        ("w7", "Will", "Brown"),
        ("customer-1a2b3c", "José García", ""),
        ("zw", "小伟", "张"),
        ("王芳", "", ""),
        ("priya", "", ""),
        *((word, "", "") for word in ("admin", "support", "order", "tent", "may", "客服", "a", "test_user")),
    ],
    "Find a tent.",
)

separators = st.text(st.characters(categories=["P", "S", "Z", "Cf"]) | st.sampled_from("\n\t"), max_size=3)
names = st.from_regex(r"[A-Z][aeiou][qxz][a-z]{2,6}", fullmatch=True)


@given(st.from_regex(r"1[3-9][0-9]{9}", fullmatch=True), separators, st.sampled_from(["0", "０"]), st.booleans())
def test_a_phone_number_is_masked_whatever_separates_its_digits(number, separator, zero, in_groups):
    written = "".join(chr(ord(zero) + int(digit)) for digit in number)
    parts = [written[:3], written[3:7], written[7:]] if in_groups else written
    assert masked(f"电话{separator.join(parts)}谢谢", NOBODY) == "电话[number]谢谢"


@given(st.sampled_from(["My name is", "my name's", "I'm", "I am", "This is", "call me", "Mr", "我叫"]), names, names)
def test_any_name_in_a_self_introduction_is_masked(cue, first, last):
    assert masked(f"{cue} {first} {last} and I need an invoice", NOBODY) == f"{cue} [name] and I need an invoice"


@given(names, names, st.sampled_from([str, str.lower, str.upper]))
def test_any_users_name_is_masked_in_any_case(first, last, case):
    index = NameIndex([("u1", first, last)])
    assert masked(f"ask {case(first)} {case(last)}, or {case(last)}", index) == "ask [name], or [name]"


@given(st.text() | st.text("我叫是张 .-，1２@Iam'ny", max_size=2000))
def test_any_text_is_masked_within_the_cap(text):
    assert len(masked(text, USERS)) <= MAX_LENGTH


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("138，0013，8000", "[number]"),
        ("138、0013、8000 或 138_0013_8000", "[number] 或 [number]"),
        *((f"138{mark}0013{mark}8000", "[number]") for mark in "ー丶x"),
        ("138零零13八零零零", "[number]"),
        ("My name is 王小明", "My name is [name]"),
        ("I am 李雷", "I am [name]"),
        ("我叫 王 小明", "我叫 [name]"),
        ("我是王小明买的外套坏了", "我是[name]买的外套坏了"),
        ("It's John Smith, my zip broke", "It's [name], my zip broke"),
        ("It's broken, help", "It's broken, help"),
        ("My name is - John  Smith", "My name is - [name]"),
        ("my name is (John Smith)", "my name is ([name])"),
        ("my name is Smith, John", "my name is [name]"),
        ("幺三八零零一三八零零零", "[number]"),
        ("06:12:34:56:78", "[number]"),
        ("13800138000, 2026-01-02", "[number], 2026-01-02"),
        ("my name is john smith and i need help", "my name is [name] and i need help"),
        ("MY NAME IS JOHN SMITH", "MY NAME IS [name]"),
        ("My name is Ludwig van Beethoven.", "My name is [name]."),
        ("hi i'm john smith, any tents?", "hi i'm [name], any tents?"),
        ("My name is Dr. Ada Obi", "My name is Dr. [name]"),
        ("138      0013 - - 8000转12", "[number]"),
        ("我是星光公司的刘洋，叫我小刘就好", "我是星光公司的[name]，叫我[name]就好"),
        ("my name is will", "my name is [name]"),
        ("Name: Mary-Jane O'Neil", "Name: [name]"),
        ("Hi, Tom Hardy here. Any tents?", "Hi, [name] here. Any tents?"),
        ("I need an invoice. Regards, Ann Lee", "I need an invoice. Regards, [name]"),
        ("我叫张三，想开发票", "我叫[name]，想开发票"),
        ("我叫欧阳娜娜想退货", "我叫[name]想退货"),
        ("我的名字是小明", "我的名字是[name]"),
        ("你好，我是李建国，电话13800138000", "你好，我是[name]，电话[number]"),
        ("我姓陈", "我姓[name]"),
        ("收件人：赵敏", "收件人：[name]"),
        ("send it to jane okafor or Jane", "send it to [name] or [name]"),
        ("Will Brown said that Will will pay", "[name] said that [name] will pay"),
        ("is jose garcia's order late", "is [name]'s order late"),
        ("帮张小伟和王芳查一下，小伟很急", "帮[name]和[name]查一下，[name]很急"),
        ("请问priya的订单", "请问[name]的订单"),
    ],
)
def test_personal_details_are_masked(message, expected):
    assert masked(message, USERS) == expected


@pytest.mark.parametrize(
    "message",
    [
        "Will it rain? May I order a brown tent?",
        "Ask the admin or Support, I am a test user",
        "I'm looking for boots, and I am Canadian",
        "This is ORD-1001, and this is URGENT",
        "My name is spelled wrong on the invoice",
        "This is Unacceptable, it's Christmas and i'm cold",
        "Call me back tomorrow",
        "Do you have sizes 38, 39, 40, 41?",
        "Between 10:30-11:45 on 2026-01-02, 2026-01-05",
        "It was ¥1,299.00, ¥1,599.00 before",
        "Click here. Nobody here.",
        "我是高级会员，请转客服",
        "我叫了外卖，我叫你查一下",
        "我是周三下的单",
        "我的名字写错了",
    ],
)
def test_an_ordinary_message_stays_as_it_is(message):
    assert masked(message, USERS) == message


def test_the_shops_examples_and_cases_stay_as_they_are(user, admin, operator):
    skills = [entry.definition for entry in current_catalogue().entries.values()]
    messages = [text for skill in skills for text in [*skill.examples, *(case.message for case in skill.cases)]]
    assert list(map(masked, messages)) == messages


def test_a_new_or_renamed_user_is_masked_at_once_and_users_are_read_only_then(user):
    assert masked("for Zainab or Quentin") == "for Zainab or Quentin"
    User.objects.bulk_create([User(username="zainab")])
    assert masked("for Zainab or Quentin") == "for [name] or Quentin"
    user.user.first_name = "Quentin"
    user.user.save()
    index = user_names.current()
    user.user.save()
    with CaptureQueriesContext(connection) as queries:
        assert masked("for Zainab or Quentin", index) == "for [name] or [name]"
    assert (len(queries), user_names.current()) == (0, index)
