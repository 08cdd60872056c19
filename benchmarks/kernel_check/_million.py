"""MultiLinear's time against a linear fit, each with its search for C, on a million rows."""

from functools import partial

from benchmarks.data.fashion import fashion_1m
from benchmarks.kernel_check._results import Results, print_table, timed
from sparsetc.kernel_check import MultiLinearSVC, check_kernel

CASES = ("ten-classes", "odd-or-even")
WARM_UP_ROWS = 2000


def measure(case: str) -> Results:
    X, y = fashion_1m()
    y = y % 2 if case == "odd-or-even" else y
    seconds = {}
    for name, n_clusters in (("linear", 1), ("multilinear", "auto")):
        model = MultiLinearSVC(n_clusters, random_state=0).fit(X[:WARM_UP_ROWS], y[:WARM_UP_ROWS])
        _, seconds[name] = timed(partial(model.fit, X, y))
    result, seconds["check"] = timed(lambda: check_kernel(X, y, random_state=0))
    return {"rows": len(y), "seconds": seconds, "verdict": result.verdict}


def report(results: Results) -> None:
    print_table(
        ("labels", "linear (s)", "MultiLinear (s)", "ratio", "whole check (s)", "verdict"),
        (
            (
                case,
                *(f"{r['seconds'][name]:.1f}" for name in ("linear", "multilinear")),
                f"{r['seconds']['multilinear'] / r['seconds']['linear']:.2f}",
                f"{r['seconds']['check']:.1f}",
                r["verdict"],
            )
            for case, r in results.items()
        ),
    )
