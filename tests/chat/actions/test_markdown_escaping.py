"""Another Markdown reader shows an export as the chat page showed it."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from chat.actions.markdown_escaping import escape_text, portable_reply

render = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render


@given(st.text("a1长 \n-+*_~`#>=|:.)[]<&;\\"))
def test_plain_text_is_never_read_as_markup(text):
    shown = re.sub(r"</?p>|<br />", "", render(escape_text(text)))
    assert "<" not in shown
    assert html.unescape(shown).split() == text.split()


def test_every_tilde_of_plain_text_is_escaped():
    assert escape_text("大约3~5天，运费10~20元") == r"大约3\~5天，运费10\~20元"


@pytest.mark.parametrize(
    ("reply", "exported"),
    [
        ("**3~5天**，10~20元", r"**3\~5天**，10\~20元"),
        ("3~~5天，10~~20元", r"3\~\~5天，10\~\~20元"),
        ("按长*宽*高计算, 2*3", r"按长\*宽\*高计算, 2\*3"),
        ("a <!-- b <pre>", r"a \<!-- b \<pre>"),
    ],
)
def test_a_replys_ranges_products_and_html_are_escaped(reply, exported):
    assert portable_reply(reply) == exported


@pytest.mark.parametrize(
    "reply",
    ["~~100~~80 *a* `~/a` 1 < 2", r"3\~5", "<https://a.example/~b> [a](/~b)", "```\n~/a\n~~~\n```", "~~~\n2*3\n~~~~"],
)
def test_a_replys_code_links_and_formatting_are_left_alone(reply):
    assert portable_reply(reply) == reply


@pytest.mark.parametrize("reply", ["a\n```py\nx\n```\nb", "1. a\n   ````\n   ```\n   ````", "- ~~~\n  x", "> ```\n> x"])
def test_a_reply_that_is_stopped_anywhere_leaves_the_next_message_alone(reply):
    for end in range(len(reply) + 1):
        assert render(portable_reply(reply[:end]) + "\n\n## You").endswith("<h2>You</h2>\n"), reply[:end]
