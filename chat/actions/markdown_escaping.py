"""Escapes text so that any GitHub-flavoured Markdown reader shows it as the chat page does."""

import re

_INLINE_MARKUP = re.compile(r"[\\`*\[<~|]|(?<!\w)_|_(?!\w)|&(?=#?\w+;)")
_BLOCK_MARKER = re.compile(r"^(?:\d{1,9}(?=[.)](?:\s|$))|(?=[#>]|[-+](?:\s|$)|[-=:]+\s*$))")
"""Matches up to the character that would make a line a heading, a quotation, a list item or a rule."""

_FENCE_OPENER = re.compile(r"(?P<prefix>[ \t>]*(?:(?:[-+*]|\d+[.)]) +)*)(?P<fence>`{3,}(?!.*`)|~{3,})")
_MISREAD_IN_A_REPLY = re.compile(
    r"""
    (?P<verbatim> \\. | (?P<ticks>`+) .+? (?P=ticks) | \]\([^)\s]*\) | (?:https?://|www\.)[!-~]+ )
    | (?<!~) ~ (?!~)                                    # 3~5
    | (?<![~\w]) \w*\d ~~ (?=\d)                    # 3~~5
    | (?<![*\w]) \w+ (?:\*\w+){2,} | (?<=\d) \* (?=\d)  # 长*宽*高, 2*3
    | < (?= [!?] | /?[A-Za-z][\w-]* (?:[\s/>]|$) )      # A tag, which the page shows as text
    """,
    re.VERBOSE,
)


def escape_text(text: str) -> str:
    """Plain text as Markdown, with its line breaks and indentation."""
    return "  \n".join(map(_escape_line, text.splitlines()))


def _escape_line(line: str) -> str:
    content = line.lstrip(" \t")
    indentation = "\N{NO-BREAK SPACE}" * (len(line) - len(content))  # Spaces would start a code block.
    return indentation + _BLOCK_MARKER.sub(r"\g<0>\\", _INLINE_MARKUP.sub(r"\\\g<0>", content), count=1)


def portable_reply(markdown: str) -> str:
    """A reply's Markdown, with ranges, products and HTML escaped, and its last code block closed."""
    lines: list[str] = []
    opener = None
    for line in markdown.split("\n"):
        if opener:
            opener = None if _closes(opener["fence"], line) else opener
        elif not (opener := _FENCE_OPENER.match(line)):
            line = _MISREAD_IN_A_REPLY.sub(_escape_match, line)
        lines.append(line)
    if opener:  # A reply that was stopped would otherwise turn the messages after it into code.
        lines.append(re.sub(r"[^\s>]", " ", opener["prefix"]) + opener["fence"])
    return "\n".join(lines)


def _closes(fence: str, line: str) -> bool:
    content = line.lstrip(" \t>").rstrip()
    return content.startswith(fence) and not content.strip(fence[0])


def _escape_match(match: re.Match[str]) -> str:
    return match["verbatim"] or re.sub(r"[~*<]", r"\\\g<0>", match[0])
