"""A skill's texts as people edit them, in a form or a spreadsheet: one item on each line."""

from collections.abc import Iterable, Mapping
from typing import Any

from skills.definitions.definition import Case
from skills.definitions.params import ByLanguage


def one_line(text: str) -> str:
    return " ".join(text.split())


def as_lines(items: Iterable[str]) -> str:
    return "\n".join(map(one_line, items))


def from_lines(text: str, known: Iterable[str] = ()) -> list[str]:
    """An item that was only flattened to be shown keeps its own line breaks."""
    originals = {one_line(item): item for item in known}
    return [
        originals.get(one_line(line), line.strip()) for line in text.replace("\r", "\n").split("\n") if line.strip()
    ]


def titles(title: ByLanguage) -> tuple[str, str]:
    """English, then Chinese."""
    if not isinstance(title, Mapping):
        return title, ""
    return title.get("en", ""), title.get(_chinese_key(title), "")


def _chinese_key(title: Mapping[str, str]) -> str:
    return next((key for key in title if key.lower().startswith("zh")), "zh")


def with_titles(title: ByLanguage, english: str, chinese: str) -> ByLanguage:
    if titles(title) == (english, chinese):
        return title
    others = dict(title) if isinstance(title, Mapping) else {}
    merged = {key: text for key, text in (others | {"en": english, _chinese_key(others): chinese}).items() if text}
    return merged if merged.keys() - {"en"} else english


def case_lines(cases: Iterable[Case]) -> tuple[str, str]:
    """The messages that should lead to a skill, then those that should lead to none."""
    listed = list(cases)
    return as_lines(case.message for case in listed if case.skills), as_lines(
        case.message for case in listed if not case.skills
    )


def with_case_lines(name: str, cases: list[Case], wanted: str, unwanted: str) -> list[dict[str, Any]]:
    """A message that stays keeps its place, its arguments and its history, which a line can't show."""
    lines = [
        (one_line(line), leads) for text, leads in ((wanted, True), (unwanted, False)) for line in from_lines(text)
    ]
    known = [(one_line(case.message), bool(case.skills)) for case in cases]
    kept = [case.as_json() for case, key in zip(cases, known, strict=True) if key in lines]
    return kept + [
        {"message": line, "skills": [name] if leads else []}
        for line, leads in dict.fromkeys(lines)
        if (line, leads) not in known
    ]
