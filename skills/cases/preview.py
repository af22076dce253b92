"""What an edit would do: stored cases and recent messages, replayed through the router before it and after."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from skills.audit.privacy import Viewer, masked
from skills.cases import trials
from skills.cases.trials import Trial
from skills.catalogue import Catalogue
from skills.definition import Case
from skills.editing import Proposal
from skills.models import RoutingRecord, Traffic
from skills.routing import router
from skills.routing.decisions import verdict
from skills.routing.router import Router, View, parts_of

RECENT_MESSAGES = 200


@dataclass(frozen=True)
class Change:
    message: str
    before: str | None
    after: str | None
    expected: list[str] | None = None
    """None for a real message, of which nobody has said where it should go."""


@dataclass
class Preview:
    mode: str
    cases: int = 0
    messages: int = 0
    broken: list[Change] = field(default_factory=list)
    fixed: list[Change] = field(default_factory=list)
    moved: list[Change] = field(default_factory=list)
    hidden: int = 0
    """Real messages that move, but that this viewer may not read."""

    def as_json(self) -> dict[str, Any]:
        changes = {name: [asdict(change) for change in getattr(self, name)] for name in ("broken", "fixed", "moved")}
        return changes | {
            "checked": {"mode": self.mode, "cases": self.cases, "messages": self.messages, "hidden": self.hidden}
        }


def routers(proposal: Proposal) -> tuple[Router, Router]:
    """Both in the same mode, or the comparison would show the mode and not the edit."""
    before = router.current()
    if before.catalogue is not proposal.before:
        before = before.over(proposal.before)
    return before, before.over(proposal.after)


def preview(proposal: Proposal, viewer: Viewer, *, with_messages: bool = True) -> Preview:
    before, after = routers(proposal)
    cases = cases_concerned(proposal)
    embed_cases(before, cases)
    result = Preview(after.mode, cases=len(cases))
    known = _outcomes.setdefault(before, {})
    for case in cases:
        key = case.model_dump_json()
        old = known.get((key, before.mode)) or known.setdefault(
            (key, before.mode), trials.on_router(before.test_view, case, quick=True)
        )
        _compare(old, trials.on_router(after.test_view, case, quick=True), result)
    if with_messages:
        _replay_messages(before.test_view, after.test_view, {case.message for case in cases}, viewer, result)
    return result


_outcomes: WeakKeyDictionary[Router, dict[tuple[str, str], Trial]] = WeakKeyDictionary()


def cases_concerned(proposal: Proposal) -> list[Case]:
    """Every case that would be tested afterwards, and those of the skills that the edit switches off."""
    switched_off = [*proposal.retired, *(skill.name for skill in proposal.skills if not skill.enabled)]
    leaving = Catalogue.of(old for name in switched_off if (old := proposal.old(name)))
    cases = [*trials.stored_cases(proposal.after), *trials.stored_cases(leaving)]
    return list({case.model_dump_json(): case for case in cases}.values())


def embed_cases(ranker: Router, cases: Iterable[Case]) -> None:
    """Cases are operators' text, so their vectors are stored, and only the first preview ever pays for them."""
    if ranker.semantic and ranker.mode == "semantic":
        encoder = ranker.semantic.encoder
        texts = (part for case in cases for message in [*case.history, case.message] for part in parts_of(message))
        try:
            encoder.remember(encoder.catalogue_texts(encoder.unknown(texts)))
        except Exception as error:
            ranker.embeddings.fail(error)


def _compare(old: Trial, new: Trial, result: Preview) -> None:
    change = Change(old.case.message, old.first, new.first, new.expected)
    if old.passed != new.passed:
        (result.fixed if new.passed else result.broken).append(change)
    elif old.first != new.first and len(new.expected) < 2:
        result.moved.append(change)


def _replay_messages(before: View, after: View, cases: set[str], viewer: Viewer, result: Preview) -> None:
    recent = RoutingRecord.objects.exclude(traffic=Traffic.TEST).order_by("-created_at")[: RECENT_MESSAGES * 5]
    involved: dict[str, list[str]] = {}
    for text, chosen in recent.values_list("text", "chosen"):
        if text not in cases and (text in involved or len(involved) < RECENT_MESSAGES):
            involved.setdefault(text, []).extend(chosen)
    result.messages = len(involved)
    for text, old, new in zip(involved, _winners(before, list(involved)), _winners(after, list(involved)), strict=True):
        if old != new and viewer.may_read([old, new, *involved[text]]):
            result.moved.append(Change(masked(text), old, new))
        elif old != new:
            result.hidden += 1


def _winners(view: View, messages: Sequence[str]) -> Iterator[str | None]:
    for ranking in view.rank([parts_of(message)[0] for message in messages]) if messages else []:
        yield None if verdict(ranking) == "none" else ranking.matches[0].name
