"""Marks the messages that are evidence for an audit as their turns end, so that an audit can find them by index."""

from uuid import UUID

from skills.models import RoutingRecord
from skills.routing.decisions import THRESHOLDS
from skills.routing.router import NEAR_TIE
from skills.routing.small_talk import asks_for_a_person, is_small_talk


def is_unserved(record: RoutingRecord) -> bool:
    """Whether the message asked for something that no skill does.

    If the router was sure of a skill and none was called, the model was only asking for a missing value.
    """
    sure = bool(record.ranking) and record.ranking[0][1] >= THRESHOLDS[record.mode].sure
    ended = record.outcome in ("done", "handed_off") and not record.fault
    return ended and not (
        record.chosen
        or record.corrected_to
        or record.follow_up
        or record.replaced
        or sure
        or is_small_talk(record.text)
        or asks_for_a_person(record.text)
    )


def losing_skills(record: RoutingRecord) -> set[str]:
    """Return the skills that weren't chosen, although they ranked first or nearly, or a person named them."""
    if not (record.chosen and record.ranking) or record.follow_up:
        return set()
    if not record.corrected_to and set(record.chosen) <= set(record.carried):
        return set()  # The conversation led to these skills. They didn't win this message's words from any other.
    floor = max(max(score for _name, score in record.ranking) - NEAR_TIE, THRESHOLDS[record.mode].plausible * 0.8)
    rivals = (
        {record.corrected_to} if record.corrected_to else {name for name, score in record.ranking if score >= floor}
    )
    return rivals - set(record.chosen) - (set() if record.corrected_to else set(record.carried))


def mark_as_evidence(record: RoutingRecord) -> None:
    record.contested, record.unserved = bool(losing_skills(record)), is_unserved(record)


def mark_selected_version(selected: UUID, previous: UUID) -> None:
    """Note that a user went on with another version of a message, so that only that version counts as demand."""
    for record in RoutingRecord.objects.filter(pk__in=[selected, previous]):
        record.replaced = record.pk != selected
        record.unserved = is_unserved(record)
        record.save(update_fields=["replaced", "unserved"])
