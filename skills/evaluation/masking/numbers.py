"""Masks phone, card and identity numbers: six digits in a row, or seven with any separators between them."""

import regex

_SEPARATOR = r"\s*+(?:(?:[^\p{L}\p{N}\s]|[杠转ー丶丨]|dash|dot|(?<=\d{3})[x×](?=\d{4}))\s*+){0,5}"
_DAY, _MONTH, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])", r"(?:19|20)\d\d"
_DATE = (
    rf"(?<!\d[-/.]?)(?:{_YEAR}(?P<mark>[-/.]){_MONTH}(?P=mark){_DAY}|{_DAY}(?P<mark>[-/.]){_DAY}(?P=mark){_YEAR})"
    r"(?![-/.]?\d)"
)
_DIGIT = r"[\p{N}〇零幺一二三四五六七八九]"
_NUMBER = regex.compile(
    rf"(?P<date>{_DATE})"
    rf"|[+＋]?[(（]?{_DIGIT}(?:{_SEPARATOR}(?!{_DATE}){_DIGIT}){{6,}}(?:[Xx](?![A-Za-z]))?|\p{{N}}{{6,}}"
)

_TIME = r"(?:[01]?\d|2[0-4])[:：][0-5]\d"
_TIMES = regex.compile(rf"{_TIME}(?:[^\d:：]+{_TIME})+")
_AMOUNT = r"(?:\d{1,3}(?:,\d{3}){1,2}|\d{1,5})(?:\.\d\d)?"
_AMOUNTS = regex.compile(rf"\p{{Sc}}{_AMOUNT}(?:[^\d\p{{Sc}}]+\p{{Sc}}{_AMOUNT}| ?[-–~] ?{_AMOUNT})?")
_SMALL_NUMBERS = regex.compile(r"[1-9]\d?(?:(?:, ?|[，、/])[1-9]\d?)+")


def mask(text: str) -> str:
    return _NUMBER.sub(lambda match: match[0] if _is_harmless(match) else "[number]", text)


def _is_harmless(match: regex.Match[str]) -> bool:
    """Whether the digits are a date, times of day, prices, or a rising list such as of sizes."""
    with_currency_sign = match.string[max(match.start() - 1, 0) : match.end()]
    if match["date"] or _TIMES.fullmatch(match[0]) or _AMOUNTS.fullmatch(with_currency_sign):
        return True
    if not _SMALL_NUMBERS.fullmatch(match[0]):
        return False
    values = [int(digits) for digits in regex.findall(r"\d+", match[0])]
    return values == sorted(set(values))
