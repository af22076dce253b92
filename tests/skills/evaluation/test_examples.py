"""An example that is made from a message keeps only its request."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills.evaluation.masking import masked
from skills.evaluation.masking.examples import as_example


@pytest.mark.parametrize(
    ("message", "example"),
    [
        ("gift wrap please. Thanks, [name]", "gift wrap please."),
        ("gift wrap for [name] please, passport E[number]", "gift wrap please"),
        ("Hi, my name is [name] and I need gift wrap", "I need gift wrap"),
        ("[name] here. Do you wrap gifts? Call me on [number]", "Do you wrap gifts?"),
        ("Do you wrap gifts?\nKind regards,\nDr. [name]", "Do you wrap gifts?"),
        ("Do you wrap gifts thanks [name]", "Do you wrap gifts"),
        ("change my phone number to [number]", "change my phone number"),
        ("Send the invoice to [email], it is urgent", "Send the invoice, it is urgent"),
        ("你好，我叫[name]，想要礼品包装，电话[number]。谢谢", "想要礼品包装"),
        ("我是[name]想给[name]包装礼物", "想包装礼物"),
        ("Is JACKET-001 in stock in size 42, or 9.5?", "Is JACKET-001 in stock in size 42, or 9.5?"),
        ("hello", "hello"),
        ("My name is [name], [email]", ""),
    ],
)
def test_an_example_has_no_mask_introduction_or_signature(message, example):
    assert as_example(message) == example


PIECES = ["[name]", "[number]", "[email]", "wrap gifts", "包装", "I'm", "for", "thanks", " ", ", ", "。", "\n", "("]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_no_mask_is_ever_left(message):
    assert "[" not in as_example(message)


@pytest.mark.parametrize("address", ["maria at example dot com", "maria dot lopez (at) example [dot] co [dot] uk"])
def test_an_address_that_is_spelled_out_is_masked(address):
    assert masked(f"Write to {address} at noon") == "Write to [email] at noon"
