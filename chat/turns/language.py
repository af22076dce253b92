"""The language in which to answer a message."""

import regex


def reply_language(text: str, current: str) -> str:
    """The language of a message. One without words, such as an order number, keeps the language in use."""
    chinese = len(regex.findall(r"\p{Han}", text))
    english = len(regex.findall(r"(?<![\w@./-])[A-Za-z][a-z']+(?![\w@/-])", text, regex.ASCII))
    if chinese and chinese >= english:
        return "zh-hans"
    return "en" if english > 1 else current
