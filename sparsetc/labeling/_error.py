"""`estimate_error`: the error on the unlabelled rows."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import betaincinv

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc._runtime.notices import UnrepresentativeLabelsWarning, warn
from sparsetc._runtime.options import command, option
from sparsetc.estimators._base import AnyFit, using_any_fit
from sparsetc.labeling._estimate import ErrorEstimate
from sparsetc.labeling._real_error import number_error, tag_error
from sparsetc.labeling._resemblance import TOLERATED, Shift, are_typical, labels_to_mend
from sparsetc.model._fit import Fit
from sparsetc.model._groups import NO_GROUP
from sparsetc.model.numbers._fit import NumberFit
from sparsetc.model.tags._fit import TagFit
from sparsetc.selection._calibration import SAMPLED_VALUES

FEWEST_SAMPLED = 10_000  # their mean confidence is then known to a third of a point
# Suggested rows gather where classes meet. That gave shifts of up to 0.35, and true estimates.
SHIFT_OF_HARD_ROWS = 0.5
SUREST, BY_CHANCE = 0.5, 0.01  # the share of the labels that shows a labeller's random mistakes


def estimate_error(model: Any, *, label_error: float = 0.0) -> ErrorEstimate:
    """The error on the unlabelled rows, whether the labels were random, per class or suggested.

    The labels show how often a row with given scores is right, and that is averaged over the
    unlabelled rows. `loo_error_` is the error on the labelled rows instead, which are harder than
    the others if they were suggested. For a guarantee, see `certify`.

    Copies, and the labels of one group, are withheld together. If the labelled rows do not resemble
    the others, the interval widens, and an `UnrepresentativeLabelsWarning` says how many random
    labels would mend that.

    For a number it is a `NumberError`, in the target's own units. For tags it is a `TagError`, with
    precision and recall.

    Parameters
    ----------
    model : a fitted estimator of sparsetc, or a search or pipeline that ends in one
    label_error : float
        For classes: the share of the given labels that are known to be wrong, below 0.5. The
        estimate is then of the error against the truth, and not against the labeller.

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
        return checked_estimate(fit, checked_label_error(label_error, fit.targets.task))


def checked_label_error(share: Any, task: str) -> float:
    name = option("label_error").removesuffix("=")
    if share is None:
        return 0.0
    if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) < 0.5:
        fault = f"{name} must be a share from 0 to below 0.5, as 0.1 is for a tenth; got {share!r}"
        raise InputError(fault, option="label_error")
    if share and task != "classes":
        fault = f"{name} is for classes, and not for {option('task', task)}"
        raise InputError(fault, option="label_error")
    return float(share)


def error_estimate(fit: AnyFit, label_error: float = 0.0) -> ErrorEstimate:
    """As `checked_estimate`, with no warning of what has widened it."""
    return _widened(fit, label_error)[0]


def checked_estimate(fit: AnyFit, label_error: float = 0.0) -> ErrorEstimate:
    estimate, shift = _widened(fit, label_error)
    if shift.of_all > TOLERATED and not are_typical(fit):
        problem = (
            "the labelled rows do not resemble the others, as happens when they come from a search "
            "or from the top of a file, so the error may be far above the estimate"
        )
        n_more, how = labels_to_mend(fit), command("suggest", "random")
        cure = f"about {n_more:,} random labels would mend that, from {how}"
        warn(UnrepresentativeLabelsWarning(problem, cure, n_rows=n_more))
    return estimate


def _widened(fit: AnyFit, label_error: float) -> tuple[ErrorEstimate, Shift]:
    """The estimate, with an interval that allows for rows of which the labels say nothing."""
    estimate, on_labels, worst = _among_like_rows(fit, label_error)
    if np.isnan(estimate.error):
        return estimate, Shift()
    shift = Shift.of(fit)
    if on_labels > estimate.high and shift.of_all < SHIFT_OF_HARD_ROWS:
        shift = Shift()
    unknown = max(shift.of_all, shift.of_usable)
    # A row whose group has labels may do better than any withheld one.
    low = estimate.low * (1 - unknown) * (1 - _share_in_labelled_groups(fit))
    high = estimate.high + unknown * max(worst - estimate.high, 0)
    return replace(estimate, low=low, high=high), shift


def _among_like_rows(fit: AnyFit, label_error: float) -> tuple[ErrorEstimate, float, float]:
    """The plain estimate; the error on the labels; and that on rows of which nothing is known."""
    if isinstance(fit, NumberFit):
        values = fit.targets.values
        return number_error(fit), fit.targets.loss(fit.withheld()), float(np.ptp(values))
    if isinstance(fit, TagFit):
        return tag_error(fit), 0.0, 1.0
    assert isinstance(fit, Fit)
    if len(fit.targets.rows) == 0:
        return ErrorEstimate(np.nan, 0.0, 1.0), np.nan, 1.0
    rows = sampled_unlabeled(fit)
    # With every row labelled, it is the error on further rows like them.
    decisions = fit.decisions(rows) if len(rows) else fit.withheld() + fit.decided.offsets
    at_random = min(label_error, _most_random_mistakes(fit)) if label_error else 0.0
    calibration = fit.calibration.allowing_for(at_random)
    share = len(fit.targets.rows) / fit.space.n_rows * bool(len(rows))
    error, low, high = calibration.error_on(decisions, share, _groups_of(fit, rows))
    if learnable := label_error - at_random:
        warn(
            f"at most {at_random:.1%} of the labels are wrong where the model is sure, against the "
            f"{label_error:.1%} that was stated; the other mistakes follow the rows, so the model "
            "may have learnt them, and only a check of true labels can tell"
        )
        low, high = max(low - learnable, 0.0), min(high + learnable, 1.0)
    return ErrorEstimate(error, low, high), calibration.fitted_confidence().labelled_error, 1.0


def _most_random_mistakes(fit: Fit) -> float:
    """An upper bound on their rate, since they fall on the surest rows as often as on others."""
    decisions, labels = fit.calibration.training_sample()
    if len(labels.rows) == 0:
        return 1.0
    sureness = fit.calibration.probabilities(decisions).max(axis=1)
    is_sure = sureness >= np.quantile(sureness, 1 - SUREST)
    k, n = np.count_nonzero((decisions.argmax(axis=1) != labels.codes)[is_sure]), is_sure.sum()
    return float(betaincinv(k + 1, n - k, 1 - BY_CHANCE)) if k < n else 1.0


def _groups_of(fit: Fit, rows: Array) -> Array | None:
    if fit.space.groups is None or len(rows) == 0:
        return None
    own = fit.space.groups[rows]
    return np.where(own == NO_GROUP, NO_GROUP - rows, own)


def _share_in_labelled_groups(fit: AnyFit) -> float:
    groups, rows = fit.space.groups, fit.targets.rows
    if groups is None or len(rows) == len(groups):
        return 0.0
    return float(np.isin(np.delete(groups, rows), np.setdiff1d(groups[rows], NO_GROUP)).mean())


def sampled_unlabeled(fit: Fit) -> Array:
    rows = np.delete(np.arange(fit.space.n_rows), fit.targets.rows)
    return rows[sample_rows(len(rows), max(FEWEST_SAMPLED, SAMPLED_VALUES // fit.scores.shape[1]))]
