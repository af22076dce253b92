"""Finds what a message says and a reading doesn't use: numbers, dates, ids, names and negations."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

import regex

from skills.routing.extraction import dates, free_text, values
from skills.routing.extraction.parameters import Kind, Parameter, SkillVocabulary
from skills.routing.extraction.tokens import (
    TextToken,
    TokenRole,
    after,
    inside,
    keys_of,
    leftover_runs,
    neighbours,
    tokenize,
)
from skills.routing.extraction.values import FoundValue
from skills.routing.words import name_as_words

_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁"
    "潘蒋蔡余杜叶程苏魏吕丁沈姚卢姜崔钟谭陆汪范廖贾夏韦邹孟熊秦邱"
)
_CHINESE_NAME = regex.compile(rf"[小老][{_SURNAMES}]|[{_SURNAMES}]\p{{Han}}{{1,2}}")
_OTHER_PERSON = regex.compile(r"\b(?:his|her|someone else's|everyone's)\b|[他她]们?的|别人的", regex.IGNORECASE)
_VAGUE_WORDS = keys_of(
    "take make set go come best good great nice options available possible different various suitable interested plan "
    "try able someone something thing terms total overall"
)
_ORDINAL = regex.compile(
    r"\b(?:second|third|fourth|fifth|half|twice|double)\b|第[一二三四五六七八九十]+|半", regex.IGNORECASE
)
_VAGUE_COUNT = regex.compile(
    rf"\b(?:a couple|a few|several|a bunch|dozens|lots)\b|[好买要来]几[{values.COUNTERS}]", regex.IGNORECASE
)
_OTHER_TIME = regex.compile(r"\b(?:previous|prior|earlier|older)\b|上一?[次期份]|之前|以前", regex.IGNORECASE)
_OTHER_ACTION = regex.compile(
    r"^\W*(?:(?:please|(?:can|could) you|i (?:want|need) to) )*\K(?:delete|remove|erase|cancel|undo|stop|edit)\b"
    r"|删[除掉]|取消|撤[销回]|修改",
    regex.IGNORECASE,
)
_ABOUT_ONESELF = regex.compile(r"\b(?:my|our|i)\b|(?<![帮给])我", regex.IGNORECASE)
_LATEST = keys_of("latest recent current new newest last remaining whole full list")


def find_unused_values(skill: SkillVocabulary, text: str, tokens: Sequence[TextToken], today: date) -> list[FoundValue]:
    """The numbers, dates, ids and negations that are in no value, and that the skill's own texts don't have either."""
    numbers = [
        _with_label(text, tokens, number)
        for number in values.find_numbers(text)
        if text[number.start : number.end].lower() not in ("one", "a pair") and text[number.start] != "一"
        if not _is_used(tokens, number)
    ]
    codes = [
        FoundValue(None, token.start, token.end)
        for token in tokens
        if token.role is TokenRole.LEFTOVER and free_text.is_code(token)
    ]
    patterns = [_ORDINAL]
    patterns += [_VAGUE_COUNT] if any(parameter.is_count for parameter in skill.parameters) else []
    patterns += (
        [_OTHER_TIME] if any(parameter.kind in (Kind.DATE, Kind.MONTH) for parameter in skill.parameters) else []
    )
    inexact = [FoundValue(None, *hit.span()) for pattern in patterns for hit in pattern.finditer(text)]
    own_text = skill.own_text.lower()
    others = [
        found
        for found in [*dates.find_mentions(text, today), *values.find_quoted(text), *inexact]
        if not _is_used(tokens, found) and text[found.start : found.end].lower() not in own_text
    ]
    return [*numbers, *codes, *others, *_unused_negations(skill, text, tokens)]


def find_unused_names(
    open_parameters: Sequence[Parameter], skill: SkillVocabulary, text: str, tokens: Sequence[TextToken]
) -> list[FoundValue]:
    """The leftover words that name something: by a capital, as an owner, or by standing beside a parameter's name."""
    labels = {key for parameter in skill.parameters for key in parameter.label_keys}
    numeric = [p for p in skill.parameters if p.kind is Kind.NUMBER and p not in open_parameters]
    units = {key for parameter in numeric for key in parameter.description_keys}

    def is_name(run: FoundValue) -> bool:
        left, right = neighbours(text, tokens, run)
        is_owner = regex.search(r"\w['’]s\b", run.value) or (right and right.text == "的" and len(run.value) > 1)
        is_bare_object = left and left.word in ("for", "of") and not right and " " not in run.value
        is_labelled = right and right.role is TokenRole.SKILL_WORD and right.keys & labels and len(run.value) > 1
        return bool(is_owner or is_bare_object or is_labelled or _CHINESE_NAME.fullmatch(run.value))

    people = [FoundValue(None, *hit.span()) for hit in _OTHER_PERSON.finditer(text)]
    return [
        *(name for name in free_text.find_names(text, tokens) if not keys_of(name.value) <= units),
        *filter(is_name, leftover_runs(text, tokens)),
        *(person for person in people if not _is_used(tokens, person)),
    ]


def find_other_actions(text: str, tokens: Sequence[TextToken]) -> list[FoundValue]:
    """The verbs that ask to remove or undo something, if they aren't among the skill's own words."""
    verbs = [FoundValue(None, *hit.span()) for hit in _OTHER_ACTION.finditer(text)]
    return [verb for verb in verbs if all(token.role is TokenRole.LEFTOVER for token in inside(tokens, verb))]


def find_other_owners(skill: SkillVocabulary, text: str, tokens: Sequence[TextToken]) -> list[FoundValue]:
    """For a skill about the user's own things, the words that may say whose are meant: "tom", "for my wife"."""
    if any(p.required for p in skill.parameters) or not any(map(_ABOUT_ONESELF.search, skill.definition.examples)):
        return []
    name_keys = keys_of(name_as_words(skill.definition.name))

    def may_be_owner(run: FoundValue) -> bool:
        if regex.search(r"(?i)\b(?:for|of) (?:my|our) $", text[: run.start]):
            return True
        sides = [token for token in neighbours(text, tokens, run) if token and token.role is TokenRole.SKILL_WORD]
        is_beside_name = run.start > 0 and any(token.keys & name_keys for token in sides)
        return is_beside_name and not _ABOUT_ONESELF.search(text) and not keys_of(run.value) <= _LATEST | _VAGUE_WORDS

    return list(filter(may_be_owner, leftover_runs(text, tokens)))


def find_words_for(
    open_parameters: Sequence[Parameter], skill: SkillVocabulary, text: str, tokens: Sequence[TextToken]
) -> list[FoundValue]:
    """The words that may be meant for an optional parameter that got no value. Free text could take any word."""
    optional = [parameter for parameter in open_parameters if not parameter.required]
    takes_any = any(
        parameter.kind in (Kind.TEXT, Kind.OTHER) or parameter.item is not parameter.rule for parameter in optional
    )
    described = {key for parameter in optional for key in parameter.description_keys}
    enums = [p for p in skill.parameters if p.kind is Kind.ENUM and (p in optional or p.item is not p.rule)]
    described |= keys_of(" ".join(name_as_words(word) for parameter in enums for word in parameter.known_values))
    named = {key for parameter in optional if parameter.kind is not Kind.ENUM for key in parameter.label_keys}
    named |= {key for parameter in optional if parameter.kind is Kind.FLAG for key in parameter.description_keys}
    settled = [parameter for parameter in skill.parameters if parameter not in optional]
    explained = {key for parameter in settled for key in parameter.label_keys | parameter.description_keys}
    explained |= keys_of(name_as_words(skill.definition.name)) | _VAGUE_WORDS

    def may_be_meant(at: int, token: TextToken) -> bool:
        if token.keys & explained:
            return False
        if token.role is TokenRole.SKILL_WORD:
            return bool(token.keys & named)
        is_verb = at == 0 or bool(
            regex.fullmatch(r"[a-z]{3,}(?:ed|ing)", token.text) and tokens[at - 1].role is not TokenRole.FILLER
        )
        return token.role is TokenRole.LEFTOVER and (bool(token.keys & described) or (takes_any and not is_verb))

    meant = [
        replace(token, role=TokenRole.LEFTOVER if may_be_meant(at, token) else TokenRole.FILLER)
        for at, token in enumerate(tokens)
    ]
    return [run for run in leftover_runs(text, meant) if len(run.value) > 1]


def _is_used(tokens: Sequence[TextToken], found: FoundValue) -> bool:
    return any(token.role is TokenRole.VALUE for token in inside(tokens, found))


def _with_label(text: str, tokens: Sequence[TextToken], number: FoundValue) -> FoundValue:
    """A number with the word that says what it is: "size 42", 42码."""
    left, right = neighbours(text, tokens, number)
    if left and left.role is TokenRole.LEFTOVER and left.text.isalpha() and not left.is_character:
        return FoundValue(None, left.start, number.end)
    return FoundValue(None, number.start, right.end) if right and right.role is TokenRole.LEFTOVER else number


def _negated(text: str, tokens: Sequence[TextToken]) -> Iterator[tuple[FoundValue, TextToken | None]]:
    for negation in values.find_negations(text):
        yield negation, next((token for token in after(tokens, negation) if token.role is not TokenRole.FILLER), None)


def _unused_negations(skill: SkillVocabulary, text: str, tokens: Sequence[TextToken]) -> Iterator[FoundValue]:
    """A negation is the skill's own if its texts deny the same word, as "I can't log in" does for a password reset."""
    if not values.find_negations(text):
        return
    own = {
        frozenset([word.word] if word.is_character else word.keys)
        for line in skill.own_text.splitlines()
        for _negation, word in _negated(line, tokenize(line))
        if word
    }
    for negation, word in _negated(text, tokens):
        is_own = word and frozenset([word.word] if word.is_character else word.keys) in own
        if not is_own and not _is_used(tokens, negation):
            yield FoundValue(None, negation.start, word.end if word and word.end - negation.end < 20 else negation.end)
