"""`estimate_error`: the error on the unlabelled rows."""

from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.estimators._base import AnyFit, using_any_fit
from sparsetc.labeling._estimate import ErrorEstimate
from sparsetc.labeling._real_error import number_error, tag_error
from sparsetc.model._fit import Fit
from sparsetc.model.numbers._fit import NumberFit
from sparsetc.model.tags._fit import TagFit
from sparsetc.selection._calibration import SAMPLED_VALUES

FEWEST_SAMPLED = 10_000  # their mean confidence is then known to a third of a point


def estimate_error(model: Any) -> ErrorEstimate:
    """The error on the unlabelled rows, whether the labels were random, per class or suggested.

    The labels show how often a row with given scores is right, and that is averaged over the
    unlabelled rows. `loo_error_` is the error on the labelled rows instead, which are harder than
    the others if they were suggested. Neither knows of classes that have no label: see
    `novelty_scores`. For a guarantee, see `certify`.

    For a number it is a `NumberError`, in the target's own units. For tags it is a `TagError`, with
    precision and recall.

    Parameters
    ----------
    model : a fitted estimator of sparsetc, or a search or pipeline that ends in one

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
    with using_any_fit(model, "estimate_error") as fit:
        return error_estimate(fit)


def error_estimate(fit: AnyFit) -> ErrorEstimate:
    if isinstance(fit, NumberFit):
        return number_error(fit)
    if isinstance(fit, TagFit):
        return tag_error(fit)
    assert isinstance(fit, Fit)
    if len(fit.targets.rows) == 0:
        return ErrorEstimate(np.nan, 0.0, 1.0)
    rows = sampled_unlabeled(fit)
    # With every row labelled, it is the error on further rows like them.
    decisions = fit.decisions(rows) if len(rows) else fit.withheld() + fit.decided.offsets
    return ErrorEstimate(*fit.calibration.error_on(decisions))


def sampled_unlabeled(fit: Fit) -> Array:
    rows = np.delete(np.arange(fit.space.n_rows), fit.targets.rows)
    return rows[sample_rows(len(rows), max(FEWEST_SAMPLED, SAMPLED_VALUES // fit.scores.shape[1]))]
