"""Masks the names of this installation's own users. The cost for a message doesn't depend on how many there are."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any
from uuid import uuid4

import regex
from django.contrib.auth.models import User
from django.core.cache import cache
from django.db import transaction
from django.db.models.signals import post_save, pre_save
from django.dispatch import receiver

from accounts.sql import column
from skills.catalogue.snapshot import Catalogue, current_catalogue
from skills.evaluation.masking.vocabulary import (
    CHINESE_SURNAME,
    CHINESE_WORDS,
    NAMES_THAT_ARE_WORDS,
    ORDINARY_WORDS,
    ROLES,
)

MAX_NAME_TOKENS = 6
MAX_AGE_SECONDS = 300
"""The index expires after this, to pick up changes that send no signal, such as a bulk update."""
_NAME_FIELDS = ("username", "first_name", "last_name")
_VERSION_KEY = "user-names-version"

_TOKEN = regex.compile(r"(?V1)\[(?:email|number|name)\]|\p{Han}|[[\p{L}\p{M}\p{N}]--\p{Han}]+")
_INSIDE_A_NAME = regex.compile(r"[\s._'’·-]{0,2}")
_SENTENCE_START = regex.compile(r"(?r)(?:^|[.!?。！？\n])\W*$")
_PART_OF_AN_ID = regex.compile(r"[-_]\d")

Name = tuple[str, ...]
"""A name as its words and single Chinese characters, without case or accents."""


def _fold(token: str) -> str:
    if token.isascii():
        return token.lower()
    return regex.sub(r"\p{M}", "", unicodedata.normalize("NFKD", token)).casefold()


def _tokens(text: str) -> Name:
    return tuple(map(_fold, _TOKEN.findall(text)))


class NameIndex:
    def __init__(self, users: Iterable[tuple[str, str, str]], catalogue_text: str = "") -> None:
        """Index each user's user name, first name and last name. Words in the catalogue count as ordinary words."""
        self.ordinary_words = ORDINARY_WORDS | set(regex.findall(r"\b\p{Ll}+\b", catalogue_text))
        pairs = regex.findall(rf"(?!{CHINESE_SURNAME})\p{{Han}}{{2}}", catalogue_text, overlapped=True)
        self._chinese_words = CHINESE_WORDS | set(pairs)
        self._names = {name for user in users for name in self._spellings(*user) if self._identifies_a_person(name)}

    def _spellings(self, username: str, first_name: str, last_name: str) -> Iterator[Name]:
        login, first, last = _tokens(username.partition("@")[0]), _tokens(first_name), _tokens(last_name)
        yield from (login, first, last, first + last, last + first)
        yield from ((token,) for token in first + last)
        if ROLES.isdisjoint(login):
            yield from ((token,) for token in login if len(token) > 2)

    def _identifies_a_person(self, name: Name) -> bool:
        joined = "".join(name)
        is_a_role = joined in ROLES or all(token in ROLES or token.isdecimal() for token in name)
        return len(joined) > 1 and not is_a_role and joined not in self._chinese_words

    def mask(self, text: str) -> str:
        tokens = list(_TOKEN.finditer(text))
        folded = tuple(_fold(token[0]) for token in tokens)
        pieces, copied, start = [], 0, 0
        while start < len(tokens):
            for end in range(min(start + MAX_NAME_TOKENS, len(tokens)), start, -1):
                if folded[start:end] in self._names and self._is_used_as_a_name(tokens[start:end], text):
                    pieces += [text[copied : tokens[start].start()], "[name]"]
                    copied, start = tokens[end - 1].end(), end - 1
                    break
            start += 1
        return "".join(pieces) + text[copied:]

    def _is_used_as_a_name(self, tokens: list[regex.Match[str]], text: str) -> bool:
        gaps = (text[left.end() : right.start()] for left, right in pairwise(tokens))
        if not all(map(_INSIDE_A_NAME.fullmatch, gaps)) or _PART_OF_AN_ID.match(text, tokens[-1].end()):
            return False
        word = tokens[0][0]
        if len(tokens) > 1:
            return word.istitle() or not all(_fold(token[0]) in self.ordinary_words for token in tokens)
        if len(word) > 2 and _fold(word) not in self.ordinary_words and _fold(word) not in NAMES_THAT_ARE_WORDS:
            return True
        if not word.istitle():
            return False
        is_a_word = _fold(word) in self.ordinary_words or _fold(word) in NAMES_THAT_ARE_WORDS
        return not (is_a_word and _SENTENCE_START.search(text, 0, tokens[0].start()))


def current() -> NameIndex:
    """Return the index of all users' names. It is rebuilt when a user or the catalogue has changed."""
    version = cache.get_or_set(_VERSION_KEY, lambda: uuid4().hex, MAX_AGE_SECONDS)
    # An embedded server doesn't share its cache with the command that added a user.
    (newest_user,) = column(f"SELECT MAX(id) FROM {User._meta.db_table}")
    return _build_index(current_catalogue(), version, newest_user)


@lru_cache(maxsize=1)
def _build_index(skills: Catalogue, version: str | None, newest_user: int | None) -> NameIndex:
    definitions = (entry.definition for entry in skills.entries.values())
    wording = "\n".join(
        text for skill in definitions for text in (skill.description, skill.when, str(skill.title), *skill.examples)
    )
    return NameIndex(User.objects.values_list(*_NAME_FIELDS).iterator(), wording)


@receiver(pre_save, sender=User)
def _note_rename(instance: User, update_fields: frozenset[str] | None, **kwargs: Any) -> None:
    """Note whether a name is changing. Every sign-in saves its user, and mustn't cause the index to be rebuilt."""
    names = {field: getattr(instance, field) for field in _NAME_FIELDS if not update_fields or field in update_fields}
    vars(instance)["_renamed"] = bool(names) and not User.objects.filter(pk=instance.pk, **names).exists()


@receiver(post_save, sender=User)
def _expire_index(instance: User, **kwargs: Any) -> None:
    if vars(instance).pop("_renamed", False):
        transaction.on_commit(lambda: cache.delete(_VERSION_KEY))
