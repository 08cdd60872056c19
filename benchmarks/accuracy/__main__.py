"""python -m benchmarks.accuracy PART ..."""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import tables
from benchmarks.accuracy.ablation import GROUPS, ablation_table, without_each
from benchmarks.accuracy.fashion import budgets
from benchmarks.accuracy.protocol import paper_protocol
from benchmarks.accuracy.raw_tables import on_raw_table, raw_tables_table
from benchmarks.accuracy.real_sets import against_peers
from benchmarks.accuracy.small_sets import with_defaults
from benchmarks.accuracy.starting import starting, starting_table
from benchmarks.accuracy.trust import trust, trust_table
from benchmarks.accuracy.widths import CASES, against_forest, widths_table
from benchmarks.data.other_sets import other_sets
from benchmarks.data.raw import SEEN, UNSEEN
from benchmarks.data.real import TABLES, VECTORS
from benchmarks.data.table1 import N_SPLITS, table1_sets
from benchmarks.record import RESULTS, recorded, update

OTHER_SPLITS = 10
WITH_SETS = ("raw", "real", "widths", "ablation", "trust", "starting")
PARTS = ("table1", "protocol", "defaults", "others", "fashion", *WITH_SETS)
ON_EACH_NAME: dict[str, tuple[Callable[[Path, str], Any], Any]] = {
    "raw": (on_raw_table, SEEN | UNSEEN),
    "real": (against_peers, VECTORS + TABLES),
    "widths": (against_forest, CASES),
    "ablation": (without_each, GROUPS),
}


def _quietly(work: Callable[[Any], Any], name: str, problem: Any) -> Any:
    # Mutual graphs leave rows unreached, and the peers warn of their own convergence.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        errors = work(problem)
    print(name, {method: round(sum(e) / len(e), 1) for method, e in errors.items()}, flush=True)
    return errors


def _on_each(work: Callable[[Any], Any], sets: dict[str, Any], n_jobs: int) -> dict:
    errors = Parallel(n_jobs)(delayed(_quietly)(work, *item) for item in sets.items())
    return dict(zip(sets, errors, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description="table1 is protocol and defaults together")
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--output", type=Path, default=RESULTS)
    parser.add_argument("--sets", type=Path, help="the folder of the real sets")
    options = parser.parse_args()
    if set(WITH_SETS) & set(options.parts) and options.sets is None:
        parser.error(f"{', '.join(WITH_SETS)} need --sets; docs/accuracy.md describes the folder")
    parts = {*options.parts, *(("protocol", "defaults") if "table1" in options.parts else ())}
    path, jobs = options.output / "accuracy.json", options.jobs

    if "protocol" in parts:
        update(path, {"protocol": _on_each(paper_protocol, table1_sets(), jobs)})
    if "defaults" in parts:
        work = partial(with_defaults, n_splits=N_SPLITS)
        update(path, {"defaults": _on_each(work, table1_sets(), jobs)})
    if "others" in parts:
        work = partial(with_defaults, n_splits=OTHER_SPLITS)
        update(path, {"others": _on_each(work, other_sets(), jobs)})
    if "fashion" in parts:
        done = {}
        for name, errors in budgets(jobs):
            print(name, errors, flush=True)
            done[name] = errors
        update(path, {"fashion": done})
    for part, (each, names) in ON_EACH_NAME.items():
        if part in parts:
            cases = {name: name for name in names}
            update(path, {part: _on_each(partial(each, options.sets), cases, jobs)})
    if "trust" in parts:
        update(path, {"trust": trust(options.sets, jobs)})
    if "starting" in parts:
        update(path, {"starting": starting(options.sets, jobs)})

    results = recorded(path)
    writers: dict[str, Callable[[Any], str]] = {
        "protocol": tables.protocol_table,
        "fashion": tables.fashion_table,
        "real": tables.real_table,
        "raw": raw_tables_table,
        "widths": widths_table,
        "ablation": ablation_table,
        "trust": trust_table,
        "starting": starting_table,
    }
    for part, errors in results.items():
        print(f"\n{part}\n\n{writers.get(part, tables.defaults_table)(errors)}")
    if {"protocol", "defaults"} <= set(results):
        tables.plot_table1(results["protocol"], results["defaults"], options.output / "table1.png")


if __name__ == "__main__":
    main()
