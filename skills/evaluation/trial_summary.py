"""Sums trials up."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from skills.catalogue.snapshot import Catalogue
from skills.definitions import arguments
from skills.evaluation.trials import CaseResult, arguments_are_right


def share(outcomes: Iterable[bool]) -> float | None:
    """None if nothing was tried, which is not the same as nothing passing."""
    tried = list(outcomes)
    return round(sum(tried) / len(tried), 4) if tried else None


def summarise(trials: Sequence[CaseResult], catalogue: Catalogue) -> dict[str, Any]:
    single = [trial for trial in trials if len(trial.expected) == 1]
    filled = [
        (trial, skill)
        for trial in single
        if trial.passed and (skill := catalogue.definition(trial.expected[0])) and skill.properties
    ]
    judged = [trial for trial, _skill in filled if trial.case.arguments]
    wrong = [trial for trial in judged if not arguments_are_right(trial, catalogue)]
    return {
        "cases": len(trials),
        "passed": sum(trial.passed for trial in trials),
        "top1": share(trial.passed for trial in single),
        "recall_at_8": share(trial.recalled for trial in trials if trial.expected),
        "false_calls": share(bool(trial.called) for trial in trials if not trial.expected),
        "run": share(bool(trial.called) for trial in single),
        "run_rightly": share(trial.expected[0] in trial.called for trial in single if trial.called),
        "argument_validity": share(
            not arguments.validation_errors(trial.arguments, skill.parameters) for trial, skill in filled
        ),
        "argument_accuracy": round(1 - len(wrong) / len(judged), 4) if judged else None,
        "misses": [
            {"message": t.case.message, "expected": t.expected, "got": t.first, "ranked": t.ranked[:8]}
            for t in trials
            if not t.passed
        ],
        "wrong_arguments": [
            {"message": t.case.message, "expected": t.case.arguments, "got": t.arguments} for t in wrong
        ],
        "unstable": _unstable(trials),
    }


def _unstable(trials: Sequence[CaseResult]) -> list[dict[str, Any]]:
    """Cases that were tried more than once, and went now one way and now another."""
    ways: dict[str, list[CaseResult]] = defaultdict(list)
    for trial in trials:
        ways[trial.case.model_dump_json()].append(trial)
    counted = (
        (tried[0].case, Counter(" + ".join(sorted(set(trial.called))) or "none" for trial in tried))
        for tried in ways.values()
    )
    return [{"message": case.message, "choices": dict(choices)} for case, choices in counted if len(choices) > 1]
