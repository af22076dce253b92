"""Finds the conversations that hold all the words of a query, and the message in each that matches best."""

import re
import unicodedata
from typing import Any

import regex
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, Value, When

from chat.models import Conversation, Event

RANKED_WORDS = 10
MAX_SPLIT_LENGTH = 12
"""The longest run of Chinese that is split into pairs of characters."""
EXCERPT_BEFORE, EXCERPT_LENGTH = 16, 90

Term = list[str]
"""Words of which one must be found."""

_WORD = regex.compile(r"\p{Han}+|[^\p{Han}\s，。、；：！？“”（）]+")


def split_words(query: str) -> list[str]:
    """The words of a query. They end at spaces, at Chinese punctuation, and where Chinese meets another script."""
    words = [word.strip(",.;:!?\"'()") or word for word in _WORD.findall(query)]
    return list(dict.fromkeys(words or query.split()))


def _contains(column: str, word: str) -> Q:
    # SQLite's LIKE ignores case only in ASCII.
    if word.isascii() or word.lower() == word.upper():
        return Q(**{f"{column}__icontains": word})
    return Q(**{f"{column}__iregex": re.escape(word)})


def find_conversations(conversations: QuerySet[Conversation], query: str) -> tuple[QuerySet[Conversation], list[str]]:
    """The conversations that match the query, and the words that were looked for.

    Chinese has no spaces between its words. If nothing has a run of it whole, pairs of characters are looked for.
    """
    if not (words := split_words(query)):
        return conversations, []
    terms = [_spellings(word) for word in words]
    split_terms = [term for word in words for term in _split_chinese(word)]
    if split_terms != terms and not _having_all(conversations, terms).exists():
        terms = split_terms
    words = list(dict.fromkeys(word for term in terms for word in term))
    return _annotate_best_message(_having_all(conversations, terms), words), words


def _spellings(word: str) -> Term:
    """The word as typed, and with any full-width letters and digits made ordinary."""
    return list(dict.fromkeys([word, unicodedata.normalize("NFKC", word)]))


def _split_chinese(word: str) -> list[Term]:
    """A term for each character of a run of Chinese: it must be found with the one before it or the one after it."""
    if not (2 < len(word) <= MAX_SPLIT_LENGTH and regex.fullmatch(r"\p{Han}+", word)):
        return [_spellings(word)]
    pairs = [word[start : start + 2] for start in range(len(word) - 1)]
    return [pairs[max(index - 1, 0) : index + 1] for index in range(len(word))]


def _messages() -> QuerySet[Event]:
    return Event.objects.filter(conversation=OuterRef("pk"), type="message.created")


def _having_all(conversations: QuerySet[Conversation], terms: list[Term]) -> QuerySet[Conversation]:
    """The conversations that have each term in their title or in any message."""
    for term in terms:
        in_title, in_text = (
            Q(*(_contains(column, word) for word in term), _connector=Q.OR) for column in ("title", "text")
        )
        conversations = conversations.filter(in_title | Exists(_messages().filter(in_text)))
    return conversations


def _annotate_best_message(conversations: QuerySet[Conversation], words: list[str]) -> QuerySet[Conversation]:
    """Add `match_seq`: the number of the latest message that has the most words."""
    hits = sum((Case(When(_contains("text", word), then=1), default=0) for word in words[:RANKED_WORDS]), Value(0))
    best = _messages().alias(hits=hits).filter(hits__gt=0).order_by("-hits", "-seq")
    return conversations.annotate(match_seq=Subquery(best.values("seq")[:1]))


def best_match(conversation: Conversation, words: list[str]) -> dict[str, Any] | None:
    """The best message of a conversation that `find_conversations` found, or None if only its title matched."""
    seq = getattr(conversation, "match_seq", None)
    text = conversation.events.filter(seq=seq).values_list("text", flat=True).first() if seq else None
    return {"seq": seq, "excerpt": excerpt(text, words)} if text else None


def excerpt(text: str, words: list[str]) -> str:
    """One line of the text, from just before the first of the words."""
    line = " ".join(text.split())
    hit = re.search("|".join(map(re.escape, words)), line, re.IGNORECASE)
    start = max(0, hit.start() - EXCERPT_BEFORE) if hit else 0
    end = start + EXCERPT_LENGTH
    return f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"
