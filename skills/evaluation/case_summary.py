"""Sums up the results of running cases: pass rates, misses and unstable cases."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from skills.catalogue.snapshot import Catalogue
from skills.definitions import arguments
from skills.evaluation.case_runner import CaseResult, arguments_are_right, ran_rightly_at_once


def share_true(outcomes: Iterable[bool]) -> float | None:
    """Return the share of outcomes that are true, or None if there are none, which is not the same as 0."""
    tried = list(outcomes)
    return round(sum(tried) / len(tried), 4) if tried else None


def summarise(results: Sequence[CaseResult], catalogue: Catalogue) -> dict[str, Any]:
    single = [result for result in results if len(result.expected) == 1]
    with_parameters = [
        (result, skill)
        for result in single
        if result.passed and (skill := catalogue.definition(result.expected[0])) and skill.properties
    ]
    judged = [result for result, _skill in with_parameters if result.case.arguments]
    wrong = [result for result in judged if not arguments_are_right(result, catalogue)]
    at_once = [
        (bool(result.run_at_once), ran_rightly_at_once(result, catalogue)) for result in single if result.case.arguments
    ]
    return {
        "cases": len(results),
        "passed": sum(result.passed for result in results),
        "top1": share_true(result.passed for result in single),
        "recall_at_8": share_true(result.recalled for result in results if result.expected),
        "false_calls": share_true(bool(result.called) for result in results if not result.expected),
        "run": share_true(bool(result.called) for result in single),
        "run_rightly": share_true(result.expected[0] in result.called for result in single if result.called),
        "argument_validity": share_true(
            not arguments.validation_errors(result.arguments, skill.parameters) for result, skill in with_parameters
        ),
        "argument_accuracy": round(1 - len(wrong) / len(judged), 4) if judged else None,
        "right_at_once": share_true(is_right for _ran, is_right in at_once),
        "wrong_at_once": share_true(ran and not is_right for ran, is_right in at_once),
        "misses": [
            {
                "message": result.case.message,
                "expected": result.expected,
                "got": result.first,
                "ranked": result.ranked[:8],
            }
            for result in results
            if not result.passed
        ],
        "wrong_arguments": [
            {"message": result.case.message, "expected": result.case.arguments, "got": result.arguments}
            for result in wrong
        ],
        "unstable": _unstable_cases(results),
    }


def _unstable_cases(results: Sequence[CaseResult]) -> list[dict[str, Any]]:
    """Return the cases that were run more than once and didn't always call the same skills."""
    results_by_case: dict[str, list[CaseResult]] = defaultdict(list)
    for result in results:
        results_by_case[result.case.model_dump_json()].append(result)
    counted = (
        (tried[0].case, Counter(" + ".join(sorted(set(result.called))) or "none" for result in tried))
        for tried in results_by_case.values()
    )
    return [{"message": case.message, "choices": dict(choices)} for case, choices in counted if len(choices) > 1]
