"""What the benchmarks share: a throwaway installation, the public test sets, and timing."""

import atexit
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

import django

if TYPE_CHECKING:
    from skills.catalogue.snapshot import Catalogue
    from skills.definitions.definition import Case


def install(**settings: str) -> None:
    """Set Django up on an empty data folder, or on the one that BENCHMARK_HOME names, which keeps its embeddings."""
    if not (home := os.environ.get("BENCHMARK_HOME")):
        home = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, home, ignore_errors=True)
    os.environ.update(
        {"SKILLDESK_HOME": home, "SKILLDESK_APPS": "", "DJANGO_SETTINGS_MODULE": "config.settings"} | settings
    )
    django.setup()
    from skills.actions import startup

    startup.prepare(mark_missing=True)


def read_test_set(folder: Path) -> "tuple[Catalogue, list[Case]]":
    """Read the catalogue (`skills.json`) and the cases (`cases.jsonl`) in a folder."""
    from skills.evaluation.case_files import read_cases
    from skills.management.testing import read_catalogue

    catalogue = read_catalogue(folder / "skills.json")
    return catalogue, read_cases((folder / "cases.jsonl").read_text(), catalogue)


def median_seconds(
    function: Callable[[], object], repeat: int = 1, clock: Callable[[], float] = time.perf_counter
) -> float:
    times = []
    for _ in range(repeat):
        start = clock()
        function()
        times.append(clock() - start)
    return median(times)
