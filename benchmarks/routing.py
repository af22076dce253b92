"""How well the router ranks and decides on public test sets, by keywords alone and with the embedding model.

Usage: python -m benchmarks.routing SET_FOLDER...
"""

import sys
from pathlib import Path

from benchmarks import harness

COLUMNS = (
    "top1",
    "recall_at_8",
    "run",
    "run_rightly",
    "false_calls",
    "argument_accuracy",
    "right_at_once",
    "wrong_at_once",
)


def main(folders: list[Path]) -> None:
    harness.install()
    from skills.evaluation import case_runner, preview
    from skills.evaluation.case_summary import summarise
    from skills.routing.embeddings.provider import Embeddings
    from skills.routing.router import Router

    print("| Set | Skills | Mode |", " | ".join(COLUMNS), "|")
    for folder in folders:
        catalogue, cases = harness.read_test_set(folder)
        for router in (Router(catalogue, Embeddings("off")), Router.prepared(catalogue)):
            preview.embed_cases(router, cases)
            report = summarise([case_runner.run_on_router(router.test_view, case) for case in cases], catalogue)
            figures = ["" if report[name] is None else f"{100 * report[name]:.1f}" for name in COLUMNS]
            print(f"| {folder.name} | {len(catalogue.entries)} | {router.mode} |", " | ".join(figures), "|", flush=True)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
