import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills.routing.yes_or_no import YesOrNo, read_yes_or_no

ORDER = ["place_order", "Place an order", "下单", "JACKET-001", "3"]
CANCELLATION = ["cancel_order", "Cancel an order", "取消订单", "ORD-1001"]

ANSWERS = {
    YesOrNo.YES: "yes|Yes, go ahead!|YES PLEASE|yep, that's right|ｙｅｓ|do it|I confirm|yes, thanks"
    "|yes, place the order|yes 3|好的，确认|确认|是的|同意。|确认下单|嗯，确定",
    YesOrNo.OKAY: "ok|Sure.|sounds good|that is right|continue|absolutely|好的|可以|没问题|对|没错|继续|👍",
    YesOrNo.NO: "no|No thanks|never mind|nevermind|don’t do it|do not proceed|cancel|ok, forget it|absolutely not"
    "|不|不要|不用了，谢谢|算了吧|取消|不确认|不可以|好的，算了|别下单|先不要|don't continue|不要继续",
    None: "|?|yes?|yes, but make it two|yes 4|yes no|yes, don't|ok thanks|thanks|yesterday|now|no problem|not sure"
    "|yes, cancel it|yes if it is in stock|可以吗|是不是|好不好|要不要|不错|对不起|不好意思|你好|确认一下价格|order"
    "|is it confirmed|is the order confirmed|is that right|'yes'|> yes|“确认”|对吧|是吧|对了|行了|我先确认",
}


@pytest.mark.parametrize("expected", ANSWERS)
def test_only_a_plain_answer_is_read(expected):
    texts = ANSWERS[expected].split("|")
    assert {text: read_yes_or_no(text, ORDER) for text in texts} == dict.fromkeys(texts, expected)


def test_cancel_is_no_refusal_when_the_question_is_whether_to_cancel():
    expected = {"Yes, cancel it": YesOrNo.YES, "确认取消": YesOrNo.YES, "yes cancel ORD-1001": YesOrNo.YES}
    expected |= {"No, don't cancel my order": YesOrNo.NO, "不要取消": YesOrNo.NO}
    expected |= dict.fromkeys(["cancel", "取消", "yes cancel ORD-1002", "yes cancel ORD-10011"])
    assert {text: read_yes_or_no(text, CANCELLATION) for text in expected} == expected


@given(
    st.lists(st.sampled_from(["yes", "ok", "go ahead", "please", "order", "好的", "确认"]), max_size=4),
    st.sampled_from(["no", "not", "don't", "never", "wait", "if", "?", "不", "别", "没", "吗"]),
    st.integers(0, 4),
)
def test_no_message_with_a_denial_or_a_doubt_approves(words, doubt, place):
    assert read_yes_or_no(" ".join([*words[:place], doubt, *words[place:]]), ORDER) in (None, YesOrNo.NO)


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("not sure", "do_not_disturb"),
        ("yes if in stock", "Order if in stock"),
        ("ok later", "send_later"),
        ("is it confirmed", "is_member"),
        ("好的，等等", "等等再发"),
        ("可以退款吗", "可以退款吗"),
    ],
)
def test_a_doubt_is_no_yes_even_if_the_question_has_the_same_word(text, subject):
    assert read_yes_or_no(text, [subject]) is None
