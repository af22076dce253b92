"""Previews an edit on the model, because many edits change what a model does without changing any ranking."""

from dataclasses import dataclass, field
from typing import Any

from skills.catalogue.editing import Proposal
from skills.definitions.definition import Case
from skills.evaluation import case_runner, preview
from skills.evaluation.case_runner import CaseResult
from skills.jobs.threads import run_concurrently
from skills.routing import shortlist
from skills.routing.router import RouterView

MAX_CASES = 20


@dataclass
class ModelPreview:
    concerned: int
    """The number of cases whose shortlist has an edited skill."""
    tried: int
    changes: list[dict[str, Any]] = field(default_factory=list)


def model_preview(proposal: Proposal, persona: str) -> ModelPreview:
    """Run cases on the model before and after an edit. Raises ModelError.

    If there are more than MAX_CASES, it takes those in which an edited skill ranks highest.
    """
    views = [ranker.test_view for ranker in preview.routers_before_and_after(proposal)]
    edited = {skill.name for skill in proposal.skills} | set(proposal.retired)
    ranks = [
        (min(_best_rank_of_edited(view, case, edited) for view in views), case)
        for case in preview.cases_to_compare(proposal)
    ]
    concerned = [case for rank, case in sorted(ranks, key=lambda pair: pair[0]) if rank < float("inf")]
    pairs: dict[int, list[CaseResult]] = {}

    def try_both(number: int) -> None:
        pairs[number] = [case_runner.run_on_model(view, concerned[number], persona) for view in views]

    run_concurrently(try_both, range(min(len(concerned), MAX_CASES)))
    changes = [
        {"message": old.case.message, "before": old, "after": new, "broken": old.passed and not new.passed}
        for _number, (old, new) in sorted(pairs.items())
        if (sorted(old.called), old.arguments) != (sorted(new.called), new.arguments)
    ]
    return ModelPreview(len(concerned), len(pairs), changes)


def _best_rank_of_edited(view: RouterView, case: Case, edited: set[str]) -> float:
    route = case_runner.route_case(view, case)
    offered = {entry.name for entry in shortlist.build_shortlist(view, route).entries}
    positions = [position for position, match in enumerate(route.matches) if match.name in edited]
    return min(positions, default=len(route.matches)) if edited & offered else float("inf")
