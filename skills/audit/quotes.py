"""Links a proposal to the users' messages that it quotes, so that a quotation is deleted with its message."""

import re
from collections.abc import Iterable

from django.db.models import Q, QuerySet

from skills.evaluation.masking import masked, user_names
from skills.models import AuditAction, RoutingRecord

MAX_QUOTES = 50
SEARCHED_WORDS = 5

_MASK_OR_SPACE = re.compile(r"\[\w+\]|[…\s]")


def link_quoted_records(action: AuditAction, original_quotes: str = "") -> None:
    """Store which messages a saved proposal quotes. `original_quotes` is its text before a reviewer reworded it."""
    quotes = _lines(original_quotes, action.arguments.get("message", ""), action.arguments.get("messages", ""))
    for quote in quotes[:MAX_QUOTES]:
        if words := sorted(filter(None, _MASK_OR_SPACE.split(quote)), key=len)[-SEARCHED_WORDS:]:
            candidates = RoutingRecord.objects.filter(*(Q(text__contains=word) for word in words)).only("text")
            action.quoted_records.add(*(record for record in candidates if quote in _quotes_of([record])))


def remove_quotes(records: QuerySet[RoutingRecord]) -> None:
    """Take these messages out of undecided proposals. Call it before the records are deleted."""
    for action in AuditAction.objects.filter(state=AuditAction.State.PROPOSED, quoted_records__in=records).distinct():
        erased = _quotes_of(action.quoted_records.filter(pk__in=records))
        remaining = _quotes_of(action.quoted_records.exclude(pk__in=records))
        if not remaining.issuperset(_lines(action.arguments.get("message", ""))):
            action.delete()
        elif lines := _lines(action.arguments.get("messages", "")):
            # If a quotation has been reworded, it may be any line that isn't someone else's message.
            reworded = not erased.issubset(lines)
            kept = [line for line in lines if line in remaining or not (reworded or line in erased)]
            action.arguments["messages"] = "\n".join(kept)
            action.save(update_fields=["arguments"])


def _quotes_of(records: Iterable[RoutingRecord]) -> set[str]:
    """The lines of these messages, as a finding quotes them."""
    names = user_names.current()
    return set(_lines(*(masked(record.text, names) for record in records)))


def _lines(*texts: str) -> list[str]:
    lines = (" ".join(line.split()) for text in texts for line in text.splitlines())
    return list(dict.fromkeys(filter(None, lines)))
