"""`Certificate`: the rows that a checked sample vouches for."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import kolmogorov, pdtr

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import are_flags
from sparsetc.selection._promise import Promise
from sparsetc.selection._thresholds import Proved, fewest_checks, for_precision, for_recall

UNKNOWN, SKIPPED = -1, -2
NOT_RANDOM = 1e-6  # the chance of refusing a sample that is random
MOST_SHOWN = 5  # classes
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
        All false if nothing can be promised. Under a promise of recall, they are the rows to keep,
        which hold enough of the class; all of them, if the checks are too few to leave any out.
    threshold : float
        Infinity if nothing can be promised. With `thresholds`, the lowest of those.
    error, low, high : float
        The error on all unlabelled rows, from the sample alone, and its exact interval.
    n_more : int or None
        0 if rows are accepted. Otherwise about how many more checks it would take, or None if even
        the surest rows seem to miss the precision. With `thresholds`, it is for the class that is
        nearest to being proved, among those that are not.
    accepted_by_class : dict
        From each class to how many of the unlabelled rows that the model gives it are accepted, and
        how many those are in all.
    thresholds : dict or None
        With `per_class`, each class's own. Infinity where nothing can be promised.
    """

    accepted: Array
    threshold: float
    error: float
    low: float
    high: float
    n_more: int | None
    accepted_by_class: dict[Any, tuple[int, int]] = field(default_factory=dict)
    thresholds: dict[Any, float] | None = None

    def __repr__(self) -> str:
        accepted = f"n_accepted={self.accepted.sum()}, threshold={self.threshold:.4g}"
        return f"Certificate({accepted}, error={self.error:.4f}, by class: {shares_of(self)})"


def shares_of(result: Certificate, most: int = MOST_SHOWN) -> str:
    """How much of each class is accepted, the least first."""
    own = sorted(result.accepted_by_class.items(), key=lambda item: item[1][0] / max(item[1][1], 1))
    shown = [f"{quoted(name)} {count:,} of {total:,}" for name, (count, total) in own[:most]]
    return ", ".join(shown + [f"and {len(own) - most:,} more"] * (len(own) > most))


@dataclass(frozen=True, eq=False)
class Checked:
    """A model's results, as `codes` of the `classes`, and what a check of some `rows` has `found`.

    Those rows are a random sample of the `unlabeled` ones. A class that the model lacks is found as
    UNKNOWN, and no answer as SKIPPED. It `is_edited` if the labels are known to have been changed
    since the model gave them. `chances` has all rows' probabilities, where those are at hand.
    """

    classes: list[Any]
    codes: Array
    confidences: Array
    unlabeled: Array
    rows: Array
    found: Array
    chances: Array | None = None
    is_edited: bool = False

    @property
    def wrong(self) -> Array:
        return np.asarray(self.found != self.codes[self.rows])

    def scores_of(self, code: int) -> Array:
        """Each row's chance of a class or, if only confidences are known, the most it can be."""
        if self.chances is not None:
            return self.chances[:, code]
        return np.where(self.codes == code, self.confidences, 1 - self.confidences)


def certificate(check: Checked, promise: Promise) -> Certificate:
    """`promise.of` must be spelt as one of `check.classes`."""
    confidences, unlabeled, rows, wrong = (
        check.confidences,
        check.unlabeled,
        check.rows,
        check.wrong,
    )
    _require_random(np.sort(confidences[unlabeled]), confidences[rows])
    _warn_if_too_good(confidences[rows], int(wrong.sum()), check.is_edited)
    thresholds = None
    if promise.recall is not None:
        accepted, proved = _with_recall(check, promise)
    else:
        if promise.per_class:
            own, proved = _for_each_class(check, promise)
            thresholds = dict(zip(check.classes, own.tolist(), strict=True))
        else:
            sample = confidences[unlabeled], confidences[rows], wrong
            proved = for_precision(*sample, promise, 1 - promise.confidence)
            own = np.full(len(check.classes), proved.threshold)
            if proved.n_more != 0:
                _warn_of_nothing(len(rows), promise.precision, proved.n_more, "any rows")
        accepted = unlabeled & (confidences >= own[check.codes])
        accepted[rows[wrong]] = False
    counts = (
        np.bincount(check.codes[each], None, len(check.classes)) for each in (accepted, unlabeled)
    )
    pairs = zip(*(each.tolist() for each in counts), strict=True)
    n, k = len(rows), int(wrong.sum())
    low, high = promise.test.interval(k, n, int(unlabeled.sum()), promise.confidence)
    by_class = dict(zip(check.classes, pairs, strict=True))
    return Certificate(
        accepted, proved.threshold, k / n, low, high, proved.n_more, by_class, thresholds
    )


def _for_each_class(check: Checked, promise: Promise) -> tuple[Array, Proved]:
    """The classes share the risk, so that all of their promises hold at once."""
    sizes = np.bincount(check.codes[check.unlabeled], minlength=len(check.classes))
    given, risk = check.codes[check.rows], 1 - promise.confidence
    counts, n_shares = np.bincount(given, minlength=len(sizes)), int(np.count_nonzero(sizes))
    if not promise.sequential:  # a class with too few checks to pass needs no share
        n_shares = next(
            n
            for n in range(1, n_shares + 1)
            if np.count_nonzero(counts >= fewest_checks(promise.precision, risk / n)) <= n
        )
    thresholds, failed, needs = np.full(len(sizes), np.inf), [], []
    for code in np.flatnonzero(sizes):
        population = check.confidences[check.unlabeled & (check.codes == code)]
        sample = check.confidences[check.rows[given == code]], check.wrong[given == code]
        thresholds[code], n_more = for_precision(population, *sample, promise, risk / n_shares)
        if n_more != 0:
            failed.append(quoted(check.classes[code]))
        if n_more:
            needs.append(min(round(n_more * sizes.sum() / sizes[code]), sizes.sum() - len(given)))
    n_more = int(max(min(needs), 1)) if needs else None if failed else 0
    if failed:
        names = ", ".join(failed[:MOST_SHOWN]) + ", and so on" * (len(failed) > MOST_SHOWN)
        which = f"{len(failed):,} of the {np.count_nonzero(sizes):,} classes ({names})"
        _warn_of_nothing(len(given), promise.precision, n_more, which)
    return thresholds, Proved(float(thresholds.min()), n_more)


def _with_recall(check: Checked, promise: Promise) -> tuple[Array, Proved]:
    """A skipped row may be of the class, so it counts as one where that lowers the threshold."""
    assert promise.recall is not None
    code = check.classes.index(promise.of)
    scores, rows = check.scores_of(code), check.rows
    found, skipped = (
        scores[rows[check.found == code]],
        np.sort(scores[rows[check.found == SKIPPED]]),
    )
    proved = for_recall(found, promise)
    for count in range(1, len(skipped) + 1 if proved.n_more == 0 else 0):
        proved = min(proved, for_recall(np.append(found, skipped[:count]), promise))
    if proved.n_more != 0:
        share = (len(found) + 0.5) / len(rows)
        proved = Proved(0.0, proved.n_more and int(np.ceil(proved.n_more / share)))
        warn(
            f"{len(rows):,} checks found {len(found):,} rows of {quoted(promise.of)}, too few to "
            f"show a recall of {100 * promise.recall:g}% unless every row is kept"
            + (f"; about {proved.n_more:,} more are needed" if proved.n_more else "")
        )
    accepted = check.unlabeled & (scores >= proved.threshold)
    accepted[rows] = (check.found == code) | (check.found == SKIPPED)
    return accepted, proved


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


def _warn_of_nothing(n_checked: int, precision: float, n_more: int | None, rows: str) -> None:
    problem = f"{n_checked:,} checks cannot show a precision of {100 * precision:g}% for {rows}"
    if n_more is None:
        warn(f"{problem}, as even the surest seem to miss it; ask for less, or label more rows")
    else:
        warn(f"{problem}; about {n_more:,} more are needed")
