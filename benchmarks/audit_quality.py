"""Measures whether the audit finds planted duplicate skills, and how much confirmed messages help the router.

Usage: python -m benchmarks.audit_quality CLINC150_FOLDER METATOOL_FOLDER
"""

import random
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

from benchmarks import harness

SEEDS = range(10)


def measure_duplicate_detection(folder: Path) -> None:
    """Plant duplicates, and count those that the audit finds.

    Each has an unrelated name, and its description and examples are other people's words for the same request.
    """
    from skills.audit.counts import Period
    from skills.audit.facts import gather_facts
    from skills.audit.overlap import overlap_findings
    from skills.definitions.definition import Definition
    from skills.evaluation.privacy import MessageViewer
    from skills.routing.router import Router

    catalogue, cases = harness.read_test_set(folder)
    wordings = defaultdict(list)
    for case in cases:
        wordings[next(iter(case.skills), "")].append(case.message)
    live = catalogue.changed(entry.definition.model_copy(update={"text": "-"}) for entry in catalogue.entries.values())
    counts = []
    for seed in SEEDS:
        originals = random.Random(seed).sample([name for name in wordings if name and len(wordings[name]) > 3], 15)
        planted = {f"task_{number}": name for number, name in enumerate(originals)}
        added = (
            Definition(name=duplicate, description=wordings[name][0], examples=wordings[name][1:6], text="-")
            for duplicate, name in planted.items()
        )
        router = Router.prepared(live.changed(added))
        found = overlap_findings(gather_facts(router, MessageViewer.of(None, router.catalogue), Period.of_days(30), 0))
        first = [set(finding.skills) for finding in sorted(found, key=lambda finding: -finding.weight)[:30]]
        counts.append(sum(set(pair) in first for pair in planted.items()))
    print(f"Twins among the first 30 overlap findings, of 15, for each seed: {counts}")


def measure_learning(folder: Path) -> None:
    from skills.evaluation import case_runner, preview
    from skills.routing.router import Router

    catalogue, cases = harness.read_test_set(folder)
    single = [case for case in cases if len(case.skills) == 1]
    scores = defaultdict(list)
    for seed in SEEDS[:5]:
        shuffled = random.Random(seed).sample(single, len(single))
        for confirmed in (0, 100, 400):
            examples = defaultdict(list)
            for case in shuffled[:confirmed]:
                examples[case.skills[0]].append(case.message)
            with_examples = (
                catalogue.entries[name].definition.model_copy(update={"examples": messages})
                for name, messages in examples.items()
            )
            router = Router.prepared(catalogue.changed(with_examples))
            preview.embed_cases(router, shuffled[400:])
            scores[confirmed].append(
                mean(case_runner.run_on_router(router.test_view, case, quick=True).passed for case in shuffled[400:])
            )
    for confirmed, shares in scores.items():
        print(f"Top-1 on {len(single) - 400} other messages after {confirmed} confirmed ones: {mean(shares):.1%}")


if __name__ == "__main__":
    harness.install()
    measure_duplicate_detection(Path(sys.argv[1]))
    measure_learning(Path(sys.argv[2]))
