"""`estimate_error`: the error on the unlabelled rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.estimators._base import using_fit
from sparsetc.model._fit import Fit
from sparsetc.selection._calibration import SAMPLED_VALUES

FEWEST_SAMPLED = 10_000  # their mean confidence is then known to a third of a point


@dataclass(frozen=True)
class ErrorEstimate:
    """The share of the unlabelled rows that are wrong, and a 90% interval for it.

    A model of hints alone has an error of NaN, between 0 and 1.
    """

    error: float
    low: float
    high: float

    def __str__(self) -> str:
        if np.isnan(self.error):
            return "unknown (no label has checked the hints)"
        error = f"{self.error:.1%}" if self.error >= 0.001 else "under 0.1%"
        return f"{error} (90% interval: {self.low:.1%} to {max(self.high, 0.001):.1%})"


def estimate_error(model: Any) -> ErrorEstimate:
    """The error on the unlabelled rows, whether the labels were random, per class or suggested.

    The labels show how often a row with given scores is right, and that is averaged over the
    unlabelled rows. `loo_error_` is the error on the labelled rows instead, which are harder than
    the others if they were suggested. Neither knows of classes that have no label: see
    `novelty_scores`. For a guarantee, see `certify`.

    Parameters
    ----------
    model : a fitted classifier of sparsetc, or a search or pipeline that ends in one

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_digits
    >>> from sparsetc import TransductiveClassifier
    >>> X, truth = load_digits(return_X_y=True)
    >>> model = TransductiveClassifier().fit(X, np.where(np.arange(len(X)) % 7, -1, truth))
    >>> estimate = estimate_error(model)
    >>> bool(estimate.low < np.mean(model.transduction_ != truth) < estimate.high)
    True
    """
    with using_fit(model, "estimate_error") as fit:
        return error_estimate(fit)


def error_estimate(fit: Fit) -> ErrorEstimate:
    if len(fit.targets.rows) == 0:
        return ErrorEstimate(np.nan, 0.0, 1.0)
    rows = sampled_unlabeled(fit)
    # With every row labelled, it is the error on further rows like them.
    decisions = fit.decisions(rows) if len(rows) else fit.withheld() + fit.decided.offsets
    return ErrorEstimate(*fit.calibration.error_on(decisions))


def sampled_unlabeled(fit: Fit) -> Array:
    rows = np.delete(np.arange(fit.space.n_rows), fit.targets.rows)
    return rows[sample_rows(len(rows), max(FEWEST_SAMPLED, SAMPLED_VALUES // fit.scores.shape[1]))]
