"""Run one experiment, add its results to benchmarks/results/, and print its table."""

import argparse
import json
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path

import numpy as np

RESULTS = Path(__file__).parents[1] / "results"

Results = dict[str, dict[str, dict[str, float]]]  # by case, seed and measure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.labeling", description=__doc__)
    parser.add_argument("experiment", choices=["audit", "queries"])
    parser.add_argument("cases", nargs="*", default=["*"], help="patterns, such as 'digits/*'")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--report", action="store_true", help="show the saved results, and stop")
    arguments = parser.parse_args()
    path = RESULTS / f"labeling-{arguments.experiment}.json"
    if not arguments.report:
        experiment = import_module(f"benchmarks.labeling._{arguments.experiment}")
        cases = [c for c in experiment.CASES if any(fnmatch(c, p) for p in arguments.cases)]
        if not cases:
            parser.error(f"the cases are {', '.join(experiment.CASES)}")
        for case in cases:
            for seed in arguments.seeds:
                _save(path, case, seed, experiment.measure(case, seed))
    _print_table(_load(path))


def _load(path: Path) -> Results:
    return json.loads(path.read_text()) if path.exists() else {}


def _save(path: Path, case: str, seed: int, measures: dict[str, float]) -> None:
    results = _load(path)
    results.setdefault(case, {})[str(seed)] = {k: round(v, 2) for k, v in measures.items()}
    lines = ",\n".join(f"{json.dumps(c)}: {json.dumps(results[c])}" for c in sorted(results))
    path.write_text(f"{{\n{lines}\n}}\n")


def _print_table(results: Results) -> None:
    """Means in percent, with their standard errors."""
    for case, by_seed in results.items():
        runs, cells = list(by_seed.values()), []
        for measure in runs[0]:
            values = [run[measure] for run in runs]
            error = np.std(values, ddof=1) / np.sqrt(len(runs)) if len(runs) > 1 else np.nan
            cells.append(f"{measure} {np.mean(values):.2f} ± {error:.2f}")
        print(f"{case:38} {len(runs)} seeds:", ", ".join(cells))


if __name__ == "__main__":
    main()
