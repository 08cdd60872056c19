"""The check's time against a 5-fold RBF search, both on every core, at 10,000 rows."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.data.cache import Data
from benchmarks.data.fashion import fashion_70k
from benchmarks.kernel_check._data import load
from benchmarks.kernel_check._peer import scale, search_rbf
from benchmarks.kernel_check._results import Results, print_table, timed
from sparsetc.kernel_check import check_kernel

N_ROWS = 10_000  # the search grows faster than the check, so more rows favour the check
WARM_UP_ROWS = 600


def _fashion() -> Data:
    X, y = fashion_70k()
    return X[:N_ROWS], y[:N_ROWS]


def _separate_gaussians(width: int, shift: float) -> Data:
    """Hard for the check: the degree-2 probe must run, and an SVC needs few support vectors."""
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(N_ROWS, width)), generator.integers(2, size=N_ROWS)
    return X + shift * y[:, None], y


CASES: dict[str, Callable[[], Data]] = {
    "magic": partial(load, "magic", N_ROWS),
    "penbased": partial(load, "penbased", N_ROWS),
    "fashion": _fashion,
    "separate-gaussians": partial(_separate_gaussians, 50, 2.0),
    "separate-gaussians-2d": partial(_separate_gaussians, 2, 10.0),
}


def measure(case: str) -> Results:
    X, y = CASES[case]()
    # Neither compilation nor the start of the search's worker processes is timed.
    check_kernel(X[:WARM_UP_ROWS, :5], y[:WARM_UP_ROWS], random_state=0)
    search_rbf(scale(X[:WARM_UP_ROWS]), y[:WARM_UP_ROWS])
    result, check_seconds = timed(lambda: check_kernel(X, y, random_state=0))
    _, search_seconds = timed(lambda: search_rbf(scale(X), y))
    return {
        "columns": X.shape[1],
        "classes": len(np.unique(y)),
        "verdict": result.verdict,
        "check_seconds": check_seconds,
        "search_seconds": search_seconds,
    }


def report(results: Results) -> None:
    print_table(
        ("set", "columns", "classes", "verdict", "check (s)", "RBF search (s)", "ratio"),
        (
            (
                *(case, r["columns"], r["classes"], r["verdict"]),
                f"{r['check_seconds']:.2f}",
                f"{r['search_seconds']:.1f}",
                f"{r['search_seconds'] / r['check_seconds']:.1f}",
            )
            for case, r in results.items()
        ),
    )
