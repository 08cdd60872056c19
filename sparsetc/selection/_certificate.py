"""The lowest confidence that a checked sample vouches for.

This is learn-then-test (Angelopoulos, Bates, Candès, Jordan and Lei, 2021): exact binomial tests in
an order that is fixed before any check is read, which end at the first that fails.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, betaincinv, kolmogorov, pdtr

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import are_flags

N_THRESHOLDS = 50  # at even steps of the share of rows kept
DOUBT = 0.3  # of the allowed error, added to what the model expects when the first test is chosen
NOT_RANDOM = 1e-6  # the chance of refusing a sample that is random
MOST_ADVISED = 100_000
TOO_FEW = 0.01  # the chance of so few mistakes, below which edited labels are suspect
# With few labels, far-apart clusters get a flat confidence of 0.7 to 0.97, and no mistakes. So of
# unedited labels, only rows near a toss-up count, and those far less sure than the typical one.
TOSS_UP, DOUBTFUL, TIMES_TYPICAL = 0.4, 0.2, 3
MANY_WRONG = 5  # where so many are expected, none comes by chance in under 1% of checks


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """The rows whose labels can be accepted.

    Attributes
    ----------
    accepted : boolean array of shape (n_rows,)
        The unlabelled rows of at least `threshold` confidence, less those that a check found wrong.
        All false if nothing can be promised.
    threshold : float
        Infinity if nothing can be promised.
    error, low, high : float
        The error on all unlabelled rows, from the sample alone, and its exact interval.
    n_more : int or None
        0 if rows are accepted. Otherwise about how many more checks it would take, or None if even
        the surest rows seem to miss the precision.
    """

    accepted: Array
    threshold: float
    error: float
    low: float
    high: float
    n_more: int | None

    def __repr__(self) -> str:
        accepted = f"n_accepted={self.accepted.sum()}, threshold={self.threshold:.4g}"
        return f"Certificate({accepted}, error={self.error:.4f})"


def certificate(
    confidences: Array,
    unlabeled: Array,
    rows: Array,
    wrong: Array,
    precision: float,
    level: float,
    is_edited: bool = False,
) -> Certificate:
    """`rows` is a random sample of the `unlabeled` ones, of which those `wrong` failed a check.

    It `is_edited` if the labels are known to have been changed since the model gave them.
    """
    ranked, checked = np.sort(confidences[unlabeled])[::-1], confidences[rows]
    _require_random(ranked[::-1], checked)
    _warn_if_too_good(checked, int(wrong.sum()), is_edited)
    sizes = np.ceil(np.arange(1, N_THRESHOLDS + 1) / N_THRESHOLDS * len(ranked)).astype(int)
    thresholds = np.unique(ranked[sizes - 1])[::-1]
    sizes = np.searchsorted(-ranked, -thresholds, side="right")
    kept = checked >= thresholds[:, None]
    counts, mistakes = kept.sum(axis=1), (kept & wrong).sum(axis=1)
    passes = bdtr(mistakes, counts, 1 - precision) <= 1 - level

    # Few checks fall among the very surest rows, so begin where passing is likeliest.
    expected = 1 - np.cumsum(ranked)[sizes - 1] / sizes + DOUBT * (1 - precision)
    first = int(np.argmax((1 - precision - expected) * np.sqrt(sizes)))
    first = max(first, _first_passable(len(rows) * sizes / len(ranked), precision, level))
    n_passed = int(np.argmin(np.append(passes[first:], False)))
    threshold = float(thresholds[first + n_passed - 1]) if n_passed else np.inf
    accepted = unlabeled & (confidences >= threshold)
    accepted[rows[wrong]] = False

    n_more = 0 if n_passed else _more_needed(counts, mistakes, len(rows), precision, level)
    if not n_passed:
        _warn_of_nothing(len(rows), precision, n_more)
    n, k, tail = len(rows), int(wrong.sum()), (1 - level) / 2
    low = float(betaincinv(k, n - k + 1, tail)) if k else 0.0
    high = float(betaincinv(k + 1, n - k, 1 - tail)) if k < n else 1.0
    return Certificate(accepted, threshold, k / n, low, high, n_more)


def _first_passable(expected_counts: Array, precision: float, level: float) -> int:
    """The first threshold that should keep enough checks to pass, with some to spare."""
    fewest = np.log(1 - level) / np.log(precision)
    enough = np.searchsorted(expected_counts, fewest + 2 * np.sqrt(fewest))
    return int(min(enough, len(expected_counts) - 1))


def _require_random(population: Array, sample: Array) -> None:
    """Kolmogorov's test, which suggested rows and the first rows of a sorted file both fail."""
    values = np.sort(sample)
    gap = max(
        np.abs(
            np.searchsorted(population, values, side) / len(population)
            - np.searchsorted(values, values, side) / len(values)
        ).max()
        for side in ("left", "right")
    )
    if kolmogorov(gap * np.sqrt(len(values))) < NOT_RANDOM:
        how = "'sparsetc suggest --random'" if are_flags() else "Labeler.suggest(n, random=True)"
        raise InputError(
            "the checked rows are no random sample of the unlabelled ones: their confidence is "
            f"{sample.mean():.2f} on average, against {population.mean():.2f}; draw them at "
            f"random, as {how} does"
        )


def _warn_if_too_good(confidences: Array, n_wrong: int, is_edited: bool) -> None:
    """Labels that were corrected from the check agree with it, and it then proves nothing."""
    doubts = 1 - confidences
    expected = float(doubts.sum())
    if is_edited:
        is_suspect = pdtr(n_wrong, expected) < TOO_FEW
    else:
        least = np.clip(TIMES_TYPICAL * np.median(doubts), DOUBTFUL, TOSS_UP)
        is_suspect = n_wrong == 0 and doubts[doubts > least].sum() >= MANY_WRONG
    if is_suspect:
        found = f"only {n_wrong:,} mistakes" if n_wrong else "no mistakes"
        warn(
            f"the check found {found}, where the confidences expect {expected:,.0f}; if the "
            "checked rows were also corrected in the labels, or the answers were copied from "
            "those, the promise does not hold, so use the labels as the fit gave them"
        )


def _more_needed(
    counts: Array, mistakes: Array, n_checked: int, precision: float, level: float
) -> int | None:
    """If further checks went as these did, at a threshold that kept a fair part of them."""
    fair = counts >= n_checked / 5
    rates = (mistakes[fair] + (1 - precision) / 2) / (counts[fair] + 1)
    for total in np.geomspace(n_checked + 1, n_checked + MOST_ADVISED, 200).round():
        scaled = np.floor(counts[fair] * total / n_checked)
        if (bdtr(np.ceil(rates * scaled), scaled.astype(int), 1 - precision) <= 1 - level).any():
            return int(max(total - n_checked, n_checked // 2, 1))
    return None


def _warn_of_nothing(n_checked: int, precision: float, n_more: int | None) -> None:
    problem = f"{n_checked:,} checks cannot show a precision of {100 * precision:g}% for any rows"
    if n_more is None:
        warn(f"{problem}, as even the surest seem to miss it; ask for less, or label more rows")
    else:
        warn(f"{problem}; about {n_more:,} more are needed")
