"""python -m benchmarks.targets PART ..."""

import argparse
import json
import subprocess
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.data import targets as sets
from benchmarks.record import RESULTS, update
from benchmarks.targets import accuracy, cost, solver

ACCURACY = {
    "numbers": (accuracy.on_numbers, (*sets.UNSEEN_NUMBERS, *sets.SEEN_NUMBERS)),
    "tags": (accuracy.on_tags, (*sets.UNSEEN_TAGS, *sets.SEEN_TAGS)),
}


def _quietly(work: Callable[[Path, str], Any], folder: Path, name: str) -> Any:
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        return work(folder, name)


def _in_a_process(limit: float, module: Any, *words: str) -> dict[str, Any]:
    command = [sys.executable, "-m", module.__name__, *words]
    try:
        return dict(json.loads(subprocess.check_output(command, timeout=limit)))
    except subprocess.TimeoutExpired:
        return {"stopped_at_s": limit}


def _measure(part: str, folder: Path, limit: float) -> dict[str, Any]:
    if part in ACCURACY:
        work, names = ACCURACY[part]
        found = Parallel(-1)(delayed(_quietly)(work, folder, name) for name in names)
        return dict(zip(names, found, strict=True))
    cost.clusters()  # so that no contender pays for making them
    if part == "cost":
        return {case: _in_a_process(limit, cost, case) for case in cost.CASES}
    return {
        system: {name: _in_a_process(limit, solver, system, name) for name in solver.SOLVERS}
        for system in solver.SYSTEMS
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=(*ACCURACY, "cost", "solve"))
    parser.add_argument("--sets", type=Path, help="the folder of the real sets")
    parser.add_argument("--limit", type=float, default=600, help="seconds for each process")
    options = parser.parse_args()
    if set(ACCURACY) & set(options.parts) and options.sets is None:
        parser.error("numbers and tags need --sets; docs/numbers-and-tags.md describes the folder")
    for part in options.parts:
        found = _measure(part, options.sets, options.limit)
        update(RESULTS / "targets.json", {part: found})
        for name, figures in found.items():
            print(name, figures, flush=True)
