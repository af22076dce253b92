"""Runs cases on the router or on the model. No handler ever runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.utils import timezone

from skills.catalogue.snapshot import Catalogue
from skills.definitions import arguments
from skills.definitions.arguments import Arguments
from skills.definitions.definition import RESERVED_NAMES, Case
from skills.lib.storable import dumps
from skills.llm import client, prompt
from skills.llm.messages import ModelRequest, TextMessage, ToolExchange
from skills.llm.tools import tool_name
from skills.routing import shortlist
from skills.routing.decisions import Route, memory_from_history
from skills.routing.router import NEAR_TIE, RouterView

RECALL_DEPTH = 8
MAX_SEARCHES = 2


@dataclass(frozen=True)
class CaseResult:
    case: Case
    expected: list[str]
    """The case's skills by their present names."""
    ranked: list[str]
    called: list[str]
    """What would have run."""
    first: str | None
    """The skill that won: the router's first, or the model's choice."""
    passed: bool
    arguments: Arguments = field(default_factory=dict)
    contenders: frozenset[str] = frozenset()
    """The skills at the top, if they alone decide the trial: taking any other skill away changes nothing."""

    @property
    def recalled(self) -> bool:
        return set(self.expected) <= set(self.ranked[:RECALL_DEPTH])


def stored_cases(catalogue: Catalogue) -> Iterator[Case]:
    """Those of the enabled skills, each once."""
    seen = set()
    for entry in catalogue.entries.values():
        for case in entry.definition.cases if entry.definition.enabled and not entry.missing else []:
            if (key := case.model_dump_json()) not in seen:
                seen.add(key)
                yield case


def time_of_case(case: Case) -> datetime:
    return case.now or timezone.localtime()


def route_case(view: RouterView, case: Case) -> Route:
    return Route(view, case.message, memory_from_history(view, case.history, time_of_case(case)), time_of_case(case))


def _present_names(view: RouterView, case: Case) -> list[str]:
    return list(dict.fromkeys(map(view.catalogue.present_name, case.skills)))


def run_on_router(view: RouterView, case: Case, *, quick: bool = False) -> CaseResult:
    """A quick trial works out only what passing depends on."""
    route, expected = route_case(view, case), _present_names(view, case)
    ranked = [match.name for match in route.matches if match.score > 0]
    called = [] if quick and expected else route.running
    first = next(iter(ranked if expected else called), None)
    passed = (
        not called
        if not expected
        else first == expected[0]
        if len(expected) == 1
        else set(expected) <= set(ranked[:RECALL_DEPTH])
    )
    wanted = not quick and passed and len(expected) == 1
    return CaseResult(
        case, expected, ranked, called, first, passed, route.arguments if wanted else {}, _contenders(route, case)
    )


def _contenders(route: Route, case: Case) -> frozenset[str]:
    best = max((match.score for match in route.whole.matches), default=0)
    if case.history or len(case.skills) != 1 or best <= 0:
        return frozenset()
    return frozenset(match.name for match in route.whole.matches if match.score >= best - NEAR_TIE)


def run_on_model(view: RouterView, case: Case, persona: str = "") -> CaseResult:
    """The model gets what it would in a chat, and its first calls are judged. Raises ModelError."""
    route, expected = route_case(view, case), _present_names(view, case)
    offer = shortlist.build_shortlist(view, route)
    preferred = shortlist.preferred_names(route, [entry.name for entry in offer.entries])
    note = prompt.message_note(time_of_case(case), "", preferred)
    transcript: list[TextMessage | ToolExchange] = [
        item for earlier in case.history for item in (TextMessage("user", earlier), TextMessage("assistant", "OK."))
    ]
    transcript.append(TextMessage("user", f"{case.message}\n\n{note}"))
    for _search in range(MAX_SEARCHES + 1):
        reply = client.complete(ModelRequest(prompt.instructions(offer, persona), transcript, prompt.tools(offer)))
        if not reply.uses or any(use.name != prompt.SEARCH_SKILLS.name for use in reply.uses):
            break
        found = [
            entry
            for use in reply.uses
            for entry in shortlist.search(view, str(use.arguments.get("query")), str(use.arguments.get("domain") or ""))
        ]
        offer = shortlist.shortlist_of(view, [entry.name for entry in offer.entries + found])
        transcript.append(
            ToolExchange(
                reply.text, [(use, dumps(prompt.search_result(found).as_json())) for use in reply.uses], reply.echo
            )
        )
    names = {tool_name(entry.name): entry.name for entry in offer.entries}
    uses = [(names.get(use.name, use.name), use.arguments) for use in reply.uses if use.name not in RESERVED_NAMES]
    called = [name for name, _given in uses]
    passed = set(expected) <= set(called) if expected else not called
    first = expected[0] if passed and expected else next(iter(called), None)
    given = next((given for name, given in uses if name == first), {})
    definition = view.catalogue.definition(first or "")
    mended = arguments.coerce(given, definition.parameters) if definition else given
    return CaseResult(case, expected, [match.name for match in route.matches], called, first, passed, mended)


def arguments_are_right(trial: CaseResult, catalogue: Catalogue) -> bool:
    """A case gives each argument's value, or a list of acceptable ones in which "" allows leaving it out."""
    definition = catalogue.definition(trial.expected[0])
    given = arguments.with_defaults(trial.arguments, definition.parameters) if definition else trial.arguments
    for name, wanted in trial.case.arguments.items():
        acceptable = [*wanted, wanted] if isinstance(wanted, list) else [wanted]
        left_out = "" in acceptable and name not in trial.arguments
        if not left_out and not any(name in given and _loosely(given[name]) == _loosely(value) for value in acceptable):
            return False
    return True


def _loosely(value: Any) -> Any:
    return value.strip().casefold() if isinstance(value, str) else value
