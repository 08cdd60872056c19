"""Compare a linear SVM with cheap non-linear probes on held-out labelled rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import progress
from sparsetc._runtime.checks import draw_seed
from sparsetc._runtime.matrix import Array, Matrix, as_matrix
from sparsetc._runtime.memory import memory_limit
from sparsetc.estimators._labels import encode_labels
from sparsetc.kernel_check._degree2 import Degree2SVC, cheapest_form
from sparsetc.kernel_check._folds import deal_folds
from sparsetc.kernel_check._gaussian import predict_gaussian
from sparsetc.kernel_check._multilinear import MultiLinearSVC
from sparsetc.kernel_check._problems import count_entries
from sparsetc.kernel_check._result import (
    DEGREE2,
    GAUSSIAN,
    MULTILINEAR,
    WORTHWHILE_GAP,
    KernelCheck,
    compare,
)
from sparsetc.kernel_check._scaling import check_scaling, scaled
from sparsetc.kernel_check._svm import without_empty_columns

Predictor = Callable[[Matrix, Array, Matrix, int], Array]

LINEAR = "linear"
N_ROTATIONS = 4
MOST_GAUSSIAN_ROWS = 500  # up to here, tuning the Gaussian SVM takes about a second
# The rotation ends early once this many validated rows put the gaps this many standard errors
# from the threshold; the remaining rows would then change about one verdict in a thousand.
SETTLING_ROWS, SETTLING_ERRORS = 1000, 3.0
# Time grows with the expansion, so a large one may take only this many times the rows' own bytes.
SMALL_EXPANSION_BYTES, MOST_GROWTH = 2e9, 32


def check_kernel(
    X: Any,
    y: Any,
    *,
    scaling: str | None = "feature",
    unlabeled: Any = "auto",
    random_state: Any = None,
) -> KernelCheck:
    """Say whether a Gaussian-kernel classifier would beat a linear one (Huang and Lin, 2016).

    A linear SVM and non-linear probes are fitted to three quarters of the labelled rows and
    compared on the rest. The split rotates four ways, or until the verdict is beyond doubt.

    Parameters
    ----------
    X : array, DataFrame or sparse matrix of shape (n, n_features)
    y : array of shape (n,)
        Two classes or more. Unlabelled rows are left out.
    scaling : "feature", "row" or None
        Divide each column by its largest absolute value, or each row by its length, or neither.
    unlabeled : "auto" or a value
        What marks an unlabelled row. "auto" is None, NaN, NA or "", and failing those −1, unless
        y holds only −1 and +1.
    random_state : int, NumPy generator or None
        Seeds the splits and the clusters.

    Returns
    -------
    KernelCheck
        The `verdict`, the `advice` and the figures behind them. Print it for a table.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> check_kernel(*make_moons(1000, noise=0.1, random_state=0), random_state=0).verdict
    'kernel'
    """
    check_scaling(scaling)
    seed = draw_seed(random_state)
    X = as_matrix(X)
    labels = encode_labels(y, unlabeled, X.shape[0], warn_on_signs=False)
    X, codes = _labeled_rows(X, labels.rows, scaling), labels.codes
    folds = deal_folds(codes, N_ROTATIONS, seed)
    predictors, skipped = _choose_models(X[folds != 0], len(codes), len(labels.classes))
    hits: dict[str, list[Array]] = {name: [] for name in predictors}
    with progress.showing("auto"):
        for fold in np.unique(folds):
            held = folds == fold
            X_kept, kept_codes, X_held = X[~held], codes[~held], X[held]
            for name, predict in predictors.items():
                progress.report(f"checking {name},", f"split {fold + 1} of at most {N_ROTATIONS}")
                if kept_codes.min() == kept_codes.max():
                    hits[name].append(codes[held] == kept_codes[0])
                else:
                    hits[name].append(codes[held] == predict(X_kept, kept_codes, X_held, seed))
            result = _summarise(hits, skipped, len(codes))
            if _is_settled(result):
                break
    return result


def _labeled_rows(X: Matrix, rows: Array, scaling: str | None) -> Matrix:
    if len(rows) < X.shape[0]:
        X = X[rows]
    if sp.issparse(X) and X.nnz:
        _, X = without_empty_columns(X)
    return scaled(X, scaling)


def _fit_predict(model: Any, X: Matrix, codes: Array, X_new: Matrix, seed: int) -> Array:
    return model(scaling=None, random_state=seed).fit(X, codes).predict(X_new)


def _choose_models(
    X_kept: Matrix, n_labeled: int, n_classes: int
) -> tuple[dict[str, Predictor], dict[str, str]]:
    predictors: dict[str, Predictor] = {
        LINEAR: partial(_fit_predict, partial(MultiLinearSVC, 1)),
        MULTILINEAR: partial(_fit_predict, MultiLinearSVC),
    }
    skipped = {}
    _, needed = cheapest_form(X_kept, n_classes)
    affordable = max(SMALL_EXPANSION_BYTES, MOST_GROWTH * 4 * count_entries(X_kept))
    allowed = min(affordable, memory_limit() / 2)
    if needed <= allowed:
        predictors[DEGREE2] = partial(_fit_predict, Degree2SVC)
    else:
        skipped[DEGREE2] = (
            f"the expansion needs about {needed / 1e9:,.1f} GB of memory, and the check allows "
            f"it {allowed / 1e9:,.1f} GB"
        )
    if n_labeled <= MOST_GAUSSIAN_ROWS:
        predictors[GAUSSIAN] = predict_gaussian
    return predictors, skipped


def _summarise(hits: dict[str, list[Array]], skipped: dict[str, str], n: int) -> KernelCheck:
    correct = {name: np.concatenate(parts) for name, parts in hits.items()}
    linear = correct.pop(LINEAR)
    probes = {name: compare(rows, linear) for name, rows in correct.items()}
    return KernelCheck(float(linear.mean()), probes, skipped, n, len(linear))


def _is_settled(result: KernelCheck) -> bool:
    leads = [(p.gap - WORTHWHILE_GAP) / p.standard_error for p in result.probes.values()]
    return result.n_validated >= SETTLING_ROWS and abs(max(leads)) >= SETTLING_ERRORS
