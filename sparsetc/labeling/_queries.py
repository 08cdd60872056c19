"""`suggest_queries`: the unlabelled rows most worth labelling next."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from sparsetc._runtime import progress
from sparsetc._runtime.checks import check_count
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, row_blocks
from sparsetc._runtime.threads import blas_threads
from sparsetc.estimators._base import AnyFit, using_any_fit
from sparsetc.labeling._batch import choose_batch
from sparsetc.labeling._covering import covering_rows
from sparsetc.labeling._first_queries import NO_ROWS
from sparsetc.labeling._pool import pool_of
from sparsetc.model._fit import Fit
from sparsetc.model._targets import Targets
from sparsetc.model.classes._targets import Classes
from sparsetc.model.numbers._fit import NumberFit
from sparsetc.model.tags._fit import TagFit

# A model of few labels is often sure and wrong, so its leads count for half at this many.
HALF_TRUSTED_LABELS = 20
EXPLORATION = 4.0  # a new class is worth several labels of a known one


def suggest_queries(model: Any, n: int) -> Array:
    """The `n` unlabelled rows most worth labelling next, best first.

    Clusters that no label reaches come first. Then each row is the one whose label would remove
    the most variance from the rows that the model doubts, given the rows chosen before it.
    Outliers and copies are chosen only when nothing else is left. The same model gives the same
    rows, and is not changed.

    Parameters
    ----------
    model : a fitted estimator of sparsetc, or a search or pipeline that ends in one
    n : int
        At most the number of unlabelled rows.

    Returns
    -------
    integer array of shape (n,)
        Positions among the fitted rows, as `add_labels` takes them.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_digits
    >>> from sparsetc import TransductiveClassifier
    >>> X, truth = load_digits(return_X_y=True)
    >>> y = np.where(np.arange(len(X)) < 10, truth, -1)
    >>> model = TransductiveClassifier(random_state=0).fit(X, y)
    >>> for _ in range(3):
    ...     rows = suggest_queries(model, 10)
    ...     model = model.add_labels(rows, truth[rows])
    >>> bool(np.mean(model.transduction_ == truth) > 0.95)
    True
    """
    with using_any_fit(model, "suggest_queries") as fit:
        return fit.space.numbered(queries(fit, check_count("n", n)))


def queries(fit: AnyFit, n: int, barred: Array = NO_ROWS) -> Array:
    """The `barred` rows are chosen only when nothing else is left."""
    n_unlabeled = len(fit.scores) - len(fit.targets.rows)
    if n_unlabeled == 0:
        raise InputError("every row has a label already; audit_labels finds the wrong ones")
    if n > n_unlabeled:
        raise InputError(f"n={n:,} is more than the number of unlabelled rows, {n_unlabeled:,}")
    progress.report("choosing rows to label")
    space, known, explored = fit.space, fit.targets.rows, NO_ROWS
    n_explored = min(round(n * _unexplored(fit.targets)), n_unlabeled - len(barred))
    if n_explored > 0 and n_unlabeled > n + 1:
        explored = covering_rows(space, n_explored, known, barred, fit.seed)
    if len(explored) == n:
        return explored
    pool = pool_of(fit, n, explored, barred)
    doubts = (_doubts(fit) if isinstance(fit, Fit) else _real_doubts(fit))[pool.rows]
    with blas_threads(1):  # the matrices are small, and threads would make ties fall differently
        chosen = pool.rows[choose_batch(pool, doubts, n - len(explored), fit.seed)]
    return np.append(chosen, explored)


def _unexplored(labels: Targets) -> float:
    """The share of a batch that looks for new classes.

    The share of labels that are alone in their class estimates that of the rows whose class has
    none (Good, 1953).
    """
    if not isinstance(labels, Classes):  # a few labels cannot show where the model is in doubt
        return float(not labels.are_enough)
    alone = np.count_nonzero(labels.counts == 1) + np.count_nonzero(labels.counts == 0)
    return min(1.0, EXPLORATION * alone / max(len(labels.rows), 1))


def _real_doubts(fit: Any) -> Array:
    """As `_doubts`, from the width of a row's interval, or the variance of its tags."""
    if isinstance(fit, NumberFit):
        sizes = fit.estimates().spreads
    else:
        assert isinstance(fit, TagFit)
        parts = (fit.probabilities(fit.scores[rows]) for rows in row_blocks(fit.scores))
        sizes = np.concatenate([(chances * (1 - chances)).sum(axis=1) for chances in parts])
    return np.where(fit.reached, 0.5 + 0.5 * rankdata(sizes) / len(sizes), 1.0)


def _doubts(fit: Fit) -> Array:
    """1 where a row's two best classes tie, falling towards ½ as the best gains its usual lead.

    Calibrated probabilities would not do: queried rows are hard ones, which misleads calibration.
    """
    leads = np.empty(len(fit.scores))
    for rows in row_blocks(fit.scores):
        best = np.partition(fit.scores[rows] + fit.decided.offsets, -2, axis=1)
        leads[rows] = best[:, -1] - best[:, -2]
    leads[~fit.reached] = 0
    usual = np.median(leads[leads > 0]) if leads.any() else 1.0
    n_labels = len(fit.targets.rows)
    return np.exp2(-np.minimum(leads / usual, 1) * n_labels / (n_labels + HALF_TRUSTED_LABELS))
