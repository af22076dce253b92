"""Recognises units of measure, so that "50km" suits a parameter in kilometres and doesn't suit one in miles."""

import regex

# Each unit with its spellings. A plural needs none of its own.
_SPELLINGS = """
    km kilometer kilometre 公里 千米, m meter metre 米, cm centimeter centimetre 厘米, mm millimeter millimetre 毫米,
    mile mi 英里, foot feet ft 英尺, inch inche 英寸, kg kilogram kilo 公斤 千克, g gram 克, lb pound 磅, 斤,
    l liter litre 升, ml milliliter millilitre 毫升, second sec 秒, minute min 分钟, hour hr 小时, day 天, night 晚,
    week 周 星期, month 月, year 年 岁, percent percentage % 百分比, degree ° 度, people person 人 位,
    thousand k 千, million 万, billion 亿
"""
_UNITS = {spelling: group.split()[0] for group in _SPELLINGS.split(",") for spelling in group.split()}
_ALTERNATIVES = "|".join(sorted(map(regex.escape, _UNITS), key=len, reverse=True))
_UNIT = regex.compile(rf"(?<![A-Za-z'])(?P<unit>{_ALTERNATIVES})(?:(?<=[a-z]{{2}})s)?(?![A-Za-z/])", regex.IGNORECASE)
_UNIT_AFTER_NUMBER = regex.compile(rf"[ -]?个?{_UNIT.pattern}(?:[ -]old\b)?", regex.IGNORECASE)

MULTIPLIERS = {"thousand", "million", "billion"}


def units_in(text: str) -> set[str]:
    return {_UNITS[hit["unit"].lower()] for hit in _UNIT.finditer(text)}


def unit_at(text: str, position: int) -> tuple[str, int] | None:
    """The unit that follows a number which ends at this position, and where the unit ends."""
    hit = _UNIT_AFTER_NUMBER.match(text, position)
    return (_UNITS[hit["unit"].lower()], hit.end()) if hit else None
