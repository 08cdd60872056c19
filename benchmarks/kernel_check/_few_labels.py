"""The verdicts from a few labels, against the real gap on the whole set."""

from collections import Counter

from joblib import Parallel, delayed

from benchmarks.kernel_check import _results
from benchmarks.kernel_check._data import MAIN_SETS, load
from benchmarks.kernel_check._results import Results, print_table
from sparsetc.kernel_check import check_kernel
from sparsetc.kernel_check._result import WORTHWHILE_GAP

CASES = MAIN_SETS
N_LABELS, N_DRAWS = 300, 10
VERDICTS = ("kernel", "linear", "undecided")


def measure(case: str) -> Results:
    counts = Counter(Parallel(n_jobs=-1)(delayed(_verdict)(case, seed) for seed in range(N_DRAWS)))
    return {verdict: counts[verdict] for verdict in VERDICTS}


def _verdict(case: str, seed: int) -> str:
    return check_kernel(*load(case, N_LABELS, seed), random_state=seed).verdict


def report(results: Results) -> None:
    truths = _results.load("verdicts")
    if missing := set(results) - set(truths):
        raise SystemExit(f"the real gap of {min(missing)} is not known yet; run 'verdicts' first")
    rows = {}
    for case in sorted(results, key=lambda case: -truths[case]["real_gap"]):
        wrong = "linear" if truths[case]["real_gap"] >= WORTHWHILE_GAP else "kernel"
        rows[case] = [results[case][verdict] for verdict in (*VERDICTS, wrong)]
    totals = [sum(column) for column in zip(*rows.values(), strict=True)]
    shares = [f"{total / sum(totals[: len(VERDICTS)]):.1%}" for total in totals]
    print_table(
        ("set", *VERDICTS, "wrong"),
        ((case, *counts) for case, counts in (*rows.items(), ("all", shares))),
    )
