"""The error to expect of a number, and of tags."""

from dataclasses import dataclass

import numpy as np

from sparsetc._runtime.grouping import membership
from sparsetc._runtime.matrix import Array, rows_as_stored, sample_rows
from sparsetc.labeling._estimate import ErrorEstimate
from sparsetc.model.numbers._fit import NumberFit
from sparsetc.model.real._fit import Estimates, RealFit
from sparsetc.model.tags._fit import TagFit

SAMPLED_ROWS, RESAMPLED_LABELS, N_RESAMPLES = 10_000, 5000, 400
ENDS = (0.05, 0.95)


@dataclass(frozen=True)
class NumberError(ErrorEstimate):
    """`error` is the root mean squared error of the unlabelled rows, in the target's own units.

    `mean_absolute` is the mean size of their errors, which a few large ones sway less.
    """

    mean_absolute: float

    def __str__(self) -> str:
        if np.isnan(self.error):
            return "unknown (too few labels)"
        error, low, high = map(short_number, (self.error, self.low, self.high))
        return f"{error}, as a root mean square (90% interval: {low} to {high})"


@dataclass(frozen=True)
class TagError(ErrorEstimate):
    """`error` is 1 − F1 over all tags of the unlabelled rows.

    `precision` is the share of the tags given that are right, and `recall` the share of the true
    ones that are given.
    """

    precision: float
    recall: float

    def __str__(self) -> str:
        if np.isnan(self.error):
            return "unknown (too few labels)"
        f1 = f"F1 {1 - self.error:.1%} (90% interval: {1 - self.high:.1%} to {1 - self.low:.1%})"
        return f"precision {self.precision:.1%}, recall {self.recall:.1%}, {f1}"


def short_number(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"


def number_error(fit: NumberFit) -> NumberError:
    """The withheld errors, scaled by how much wider the other rows' intervals are than theirs."""
    if not fit.targets.are_enough:
        return NumberError(np.nan, 0.0, np.inf, np.nan)
    own, rows, X = fit.withheld_estimates(), _unlabeled(fit), fit.space.X
    spreads = fit.spreads(None if X is None else rows_as_stored(X, rows), fit.scores[rows])
    others = Estimates(fit.scores[rows], spreads, fit.reached[rows], ~fit.reached[rows])
    unit = float(np.abs(fit.targets.values).max()) or 1.0  # or squares could overflow
    errors = np.abs(fit.answers(own.scores) - fit.targets.values) / unit
    widths, theirs = (np.diff(fit.bounds(each))[:, 0] / unit for each in (own, others))
    growth = [(theirs**p).mean() / (widths**p).mean() if widths.any() else 1.0 for p in (1, 2)]
    squares = growth[1] * errors**2
    error = np.sqrt(squares.mean())
    # Squared errors are skewed, so their interval is made on a logarithmic scale.
    means = _resampled(squares[:, None], fit)[:, 0]
    spread = np.log(means[means > 0]).std() / 2 if error else 0.0
    low, high = error * np.exp(np.array([-1.645, 1.645]) * spread)
    return NumberError(
        *(unit * float(each) for each in (error, low, high, growth[0] * errors.mean()))
    )


def tag_error(fit: TagFit) -> TagError:
    """What the calibrated probabilities expect. The withheld labels give the interval."""
    if not fit.targets.are_enough:
        return TagError(np.nan, 0.0, 1.0, np.nan, np.nan)
    chances = fit.probabilities(fit.scores[_unlabeled(fit)])
    chosen = fit.chosen(chances)
    right, given, true = (
        float(each.sum(dtype=float)) for each in (chances * chosen, chosen, chances)
    )
    f1, values = 2 * right / (given + true), fit.targets.values
    own = fit.answers(fit.withheld()) & fit.targets.known
    counts = np.column_stack(
        [2 * (own & (values == 1)).sum(axis=1), own.sum(axis=1) + (values == 1).sum(axis=1)]
    )
    means = _resampled(counts, fit)
    scores = means[:, 0] / means[:, 1].clip(1e-12)
    # Labels that are all right, or all wrong, would otherwise leave no doubt.
    least = np.array([-1.0, 1.0]) / (counts[:, 1].sum() + 2)
    low, high = (f1 + np.quantile(scores, ENDS) - scores.mean() + least).clip(0, 1).tolist()
    return TagError(1 - f1, 1 - high, 1 - low, right / (given or np.inf), right / true)


def _unlabeled(fit: RealFit) -> Array:
    """Some of them. With every row labelled, all rows stand for further ones."""
    rows = np.delete(np.arange(fit.space.n_rows), fit.targets.rows)
    rows = rows if len(rows) else fit.targets.rows
    return rows[sample_rows(len(rows), SAMPLED_ROWS)]


def _resampled(values: Array, fit: RealFit) -> Array:
    """The means of its columns in bootstrap samples of the labels, or of their groups."""
    mean, seed = values.mean(axis=0), fit.seed
    sums = membership(fit.targets.units) @ (values - mean).astype(float)
    some = sums[sample_rows(len(sums), RESAMPLED_LABELS, seed)]
    draws = np.random.default_rng(seed).integers(len(some), size=(N_RESAMPLES, len(some)))
    departures = some[draws].mean(axis=1) - some.mean(axis=0)
    return np.asarray(mean + departures * np.sqrt(len(some) * len(sums)) / len(values))
