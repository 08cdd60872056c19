"""The thresholds that a checked sample vouches for.

This is learn-then-test (Angelopoulos, Bates, Candès, Jordan and Lei, 2021): tests in an order that
is fixed before any check is read, which end at the first that fails.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.selection._promise import Promise

N_THRESHOLDS = 50  # at even steps of the share of rows kept
DOUBT = 0.3  # of the allowed error, added to what the model expects when the first test is chosen
MOST_ADVISED = 100_000
# A growing sample must not move the first test. So there are several, among ever surer rows: each
# one's place, as a share of that of the likeliest, and its share of the risk.
STARTS = ((1.0, 0.7), (0.5, 0.2), (0.15, 0.1))
UNLIMITED = 10**9  # rows, for a class whose size is unknown


class Proved(NamedTuple):
    """`n_more` is 0 if there is a `threshold`, and None if no number of checks looks enough."""

    threshold: float
    n_more: int | None


def for_precision(
    population: Array, checked: Array, wrong: Array, promise: Promise, risk: float
) -> Proved:
    """The lowest confidence from which the rows are right often enough; or infinity."""
    ranked, rate = np.sort(population)[::-1], 1 - promise.precision
    sizes = np.ceil(np.arange(1, N_THRESHOLDS + 1) / N_THRESHOLDS * len(ranked)).astype(int)
    thresholds = np.unique(ranked[sizes - 1])[::-1]
    sizes = np.searchsorted(-ranked, -thresholds, side="right")
    kept = checked >= thresholds[:, None]
    counts, mistakes = kept.sum(axis=1), (kept & wrong).sum(axis=1)
    p_values = promise.test.p_values(mistakes, counts, sizes, rate)

    # Few checks fall among the very surest rows, so begin where passing is likeliest.
    expected = 1 - np.cumsum(ranked)[sizes - 1] / sizes + DOUBT * rate
    first = int(np.argmax((rate - expected) * np.sqrt(sizes)))
    if promise.sequential:
        first = max(first, len(sizes) // 3)
        starts = [(int(place * first), share * risk) for place, share in STARTS]
    else:
        passable = _first_passable(len(checked) * sizes / len(ranked), promise.precision, risk)
        starts = [(max(first, passable), risk)]
    threshold = np.inf
    for start, own in starts:
        if n_passed := int(np.argmin(np.append(p_values[start:] <= own, False))):
            threshold = min(threshold, float(thresholds[start + n_passed - 1]))
    if threshold < np.inf:
        return Proved(threshold, 0)
    fair = counts >= len(checked) / 5
    rates = (mistakes[fair] + rate / 2) / (counts[fair] + 1)
    shares = counts[fair] / len(checked) if len(checked) else sizes / len(ranked)
    totals = np.geomspace(len(checked) + 1, len(checked) + MOST_ADVISED, 200).round()
    scaled = np.floor(shares * totals[:, None]).astype(int)  # if further checks went as these did
    scaled = np.minimum(scaled, sizes[fair]) if promise.sequential else scaled
    p_values = promise.test.p_values(np.ceil(rates * scaled), scaled, sizes[fair], rate)
    if not (enough := (p_values <= starts[0][1]).any(axis=1)).any():
        return Proved(np.inf, None)
    return Proved(np.inf, int(max(totals[enough.argmax()] - len(checked), len(checked) // 2, 1)))


def for_recall(found: Array, promise: Promise) -> Proved:
    """The highest score that keeps enough of a class, whose checked rows have these; or −∞."""
    assert promise.recall is not None
    rate = 1 - promise.recall

    def passes(missed: Array | int, checked: Array | int) -> Array:
        p_values = promise.test.p_values(missed, checked, UNLIMITED, rate)
        return p_values <= 1 - promise.confidence

    if n_passed := int(np.argmin(np.append(passes(np.arange(len(found)), len(found)), False))):
        return Proved(float(np.sort(found)[n_passed - 1]), 0)
    enough = bisect_left(range(MOST_ADVISED), True, key=lambda count: bool(passes(0, count)))
    return Proved(-np.inf, enough - len(found) if enough < MOST_ADVISED else None)


def fewest_checks(precision: float, risk: float) -> float:
    """How many it takes to pass the binomial test, if none finds a mistake."""
    return float(np.log(risk) / np.log(precision))


def _first_passable(expected_counts: Array, precision: float, risk: float) -> int:
    """The first threshold that should keep enough checks to pass, with some to spare."""
    fewest = fewest_checks(precision, risk)
    enough = np.searchsorted(expected_counts, fewest + 2 * np.sqrt(fewest))
    return int(min(enough, len(expected_counts) - 1))
