"""Finds the conversations that hold all the words of a query, and the message in each that matches best."""

import re
from typing import Any

import regex
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, Value, When

from chat.models import Conversation, Event

RANKED_WORDS = 10
EXCERPT_BEFORE, EXCERPT_LENGTH = 16, 90

_WORD = regex.compile(r"\p{Han}+|[^\p{Han}\s，。、；：！？“”（）]+")


def words_of(query: str) -> list[str]:
    """Words end at spaces, at Chinese punctuation, and where Chinese meets another script."""
    words = [word.strip(",.;:!?\"'()") or word for word in _WORD.findall(query)]
    return list(dict.fromkeys(words or query.split()))


def _contains(column: str, word: str) -> Q:
    # SQLite's LIKE ignores case only in ASCII.
    if word.isascii() or word.lower() == word.upper():
        return Q(**{f"{column}__icontains": word})
    return Q(**{f"{column}__iregex": re.escape(word)})


def matching(conversations: QuerySet[Conversation], words: list[str]) -> QuerySet[Conversation]:
    """Each word may be in the title or in any message. The best message is the latest one with the most words."""
    messages = Event.objects.filter(conversation=OuterRef("pk"), type="message.created")
    for word in words:
        conversations = conversations.filter(
            _contains("title", word) | Exists(messages.filter(_contains("text", word)))
        )
    hits = sum((Case(When(_contains("text", word), then=1), default=0) for word in words[:RANKED_WORDS]), Value(0))
    best = messages.alias(hits=hits).filter(hits__gt=0).order_by("-hits", "-seq")
    return conversations.annotate(match_seq=Subquery(best.values("seq")[:1]))


def match_of(conversation: Conversation, words: list[str]) -> dict[str, Any] | None:
    """The best message of a conversation that `matching` found, or None if only its title matched."""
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
