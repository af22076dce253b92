"""Finds the dates that a message names, in English and Chinese. `1/2/2026` is left alone: it has two readings."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta

import regex

from skills.routing.extraction.values import CHINESE_NUMBER, ENGLISH_NUMBER, FoundValue, apart, number

Hit = regex.Match[str]

_DAYS_AHEAD = {
    r"\b(?:the )?day before yesterday\b|(?<!大)前天": -2,
    "大前天": -3,
    r"\byesterday\b|昨[天日晚]": -1,
    r"\btoday\b|\btonight\b|\bthis (?:morning|afternoon|evening)\b|今[天日晚早]": 0,
    r"\btomorrow\b|明[天日晚早]": 1,
    r"\b(?:the )?day after tomorrow\b|后天": 2,
    "大后天": 3,
}
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?:,? (?P<year>\d{4})\b)?"
_COUNT = rf"(?P<count>\d{{1,4}}|an?|{ENGLISH_NUMBER})"
_CHINESE = rf"(?:\d{{1,4}}|{CHINESE_NUMBER})"


def _whole(text: str) -> int:
    return int(number(text) or 0)


def _offset(hit: Hit, today: date) -> date:
    parts = hit.groupdict()
    days = _whole(hit["count"]) * (1 if hit["unit"].lower() in ("day", "天") else 7)
    return today + timedelta(days=-days if parts.get("back") else days)


def _weekday(hit: Hit, today: date) -> date:
    """Weeks start on Monday. A day with no week named is the next one to come, today included."""
    day, which = hit["day"].lower(), (hit["which"] or "").lower().strip()
    index = _WEEKDAYS.index(day) if day in _WEEKDAYS else min("一二三四五六日天".index(day), 6)
    ahead = index - today.weekday()
    if which == "last":
        return today - timedelta(days=-ahead % 7 or 7)
    weeks = {"next": 1, "下": 1, "下下": 2, "上": -1, "这": 0, "本": 0}.get(which)
    return today + timedelta(days=ahead % 7 if weeks is None else ahead + 7 * weeks)


def _calendar(hit: Hit, today: date) -> date:
    """With no year, the nearest such day, leaning to the future."""
    name = hit["month"].lower()[:3]
    month, day = _MONTHS.index(name) + 1 if name in _MONTHS else _whole(hit["month"]), _whole(hit["day"])
    if hit["year"]:
        return date(int(hit["year"]), month, day)
    earliest = today - timedelta(days=60)
    return date(earliest.year + ((month, day) < (earliest.month, earliest.day)), month, day)


def _ahead(days: int) -> Callable[[Hit, date], date]:
    return lambda hit, today: today + timedelta(days=days)


_RULES: dict[str, Callable[[Hit, date], date]] = {
    **{words: _ahead(days) for words, days in _DAYS_AHEAD.items()},
    rf"\bin {_COUNT} (?P<unit>day|week)s?\b": _offset,
    rf"\b{_COUNT} (?P<unit>day|week)s? (?:from (?:now|today)|later|(?P<back>ago))\b": _offset,
    rf"(?P<count>{_CHINESE}) ?个?(?P<unit>天|周|星期|礼拜)[以之]?(?:后|(?P<back>前))": _offset,
    rf"\b(?P<which>next |last |this )?(?P<day>{'|'.join(_WEEKDAYS)})\b": _weekday,
    r"(?P<which>下下|(?<![一看查])下|上|这|本)?个?(?:周|星期|礼拜)(?P<day>[一二三四五六日天])": _weekday,
    r"(?<![\d-])(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)": _calendar,
    rf"\b{_MONTH} (?:the )?{_DAY}{_YEAR}": _calendar,
    rf"\b{_DAY} (?:of )?{_MONTH}{_YEAR}": _calendar,
    rf"(?:(?P<year>\d{{4}})年)?(?P<month>{_CHINESE})月(?P<day>{_CHINESE})[日号]?": _calendar,
}
_COMPILED = {regex.compile(pattern, regex.IGNORECASE | regex.ASCII): rule for pattern, rule in _RULES.items()}


def dates(text: str, today: date) -> list[FoundValue]:
    found = []
    for pattern, rule in _COMPILED.items():
        for hit in pattern.finditer(text):
            with suppress(ValueError, OverflowError):  # There is no 30 February.
                found.append(FoundValue(rule(hit, today).isoformat(), *hit.span()))
    return apart(found)


_TIME = regex.compile(
    r"(?<![\d:])(?P<hour>\d\d?)(?::(?P<minute>[0-5]\d)(?!\d))? ?(?P<half>[ap])\.?m\b"
    r"|(?<![\d:])(?P<half>上午|早上|下午|晚上)?(?P<hour>\d\d?)(?::(?P<minute>[0-5]\d)(?![\d:])|点(?:(?P<minute>半|[0-5]?\d)分?)?)",
    regex.IGNORECASE,
)


def times(text: str) -> list[FoundValue]:
    """Times of day, as HH:MM."""
    found = []
    for hit in _TIME.finditer(text):
        hour, half = int(hit["hour"]), (hit["half"] or "").lower()
        hour = hour % 12 + 12 * (half in ("p", "下午", "晚上")) if half and hour <= 12 else hour
        if hour < 24:
            found.append(
                FoundValue(f"{hour:02}:{30 if hit['minute'] == '半' else int(hit['minute'] or 0):02}", *hit.span())
            )
    return found
