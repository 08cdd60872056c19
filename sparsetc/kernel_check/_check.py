"""Compare a linear SVM with cheap non-linear probes on held-out labelled rows."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import progress
from sparsetc._runtime.checks import draw_seed
from sparsetc._runtime.matrix import Array, Matrix, as_matrix, widened
from sparsetc._runtime.memory import memory_limit
from sparsetc.kernel_check._degree2 import fastest_form
from sparsetc.kernel_check._folds import deal_folds
from sparsetc.kernel_check._probes import (
    Degree2Model,
    GaussianModel,
    LinearModel,
    Model,
    MultiLinearModel,
)
from sparsetc.kernel_check._result import LINEAR, WORTHWHILE_GAP, KernelCheck, compare
from sparsetc.kernel_check._scaling import check_scaling, scaled
from sparsetc.kernel_check._svm import without_empty_columns
from sparsetc.model._input_checks import warn_of_index
from sparsetc.model.classes._reading import encode_labels

N_ROTATIONS = 4
# The rotation ends once this many validated rows put the best gap this many standard errors from
# the threshold. The other rows would take it back across about one time in a hundred, at most.
SETTLING_ROWS, SETTLING_ERRORS = 1000, 2.0
# The Gaussian SVM always runs up to the first number of labels, where it takes a second, and
# breaks ties up to the second, where it takes several.
FEW_LABELS, MOST_GAUSSIAN_LABELS = 500, 5000
MEMORY_SHARE = 0.25  # a mere check should leave the machine usable
SLOW_WORK = 1 << 25  # entries of the expansion times SVMs: about two seconds on one core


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
    warn_of_index(X, y)
    X = as_matrix(X)
    labels = encode_labels(y, unlabeled, X.shape[0], warn_on_signs=False)
    trial = _Trial(_labeled_rows(X, labels.rows, scaling), labels.codes, seed)
    with progress.showing("auto"):
        trial.hold_out_next_fold()
        trial.enter(LinearModel(seed))
        trial.enter(MultiLinearModel(seed))
        _enter_if_worthwhile(trial, Degree2Model(seed), len(labels.classes))
        while abs(trial.lead()) < SETTLING_ERRORS and trial.has_next_fold():
            trial.hold_out_next_fold()
        is_tie = trial.result().verdict == "undecided"
        if len(labels.rows) <= (MOST_GAUSSIAN_LABELS if is_tie else FEW_LABELS):
            trial.enter(GaussianModel(seed))
    return trial.result()


class _Trial:
    """The models entered so far, each tried on all the folds held out so far."""

    def __init__(self, X: Matrix, codes: Array, seed: int) -> None:
        self.X, self.codes = X, codes
        self.folds = deal_folds(codes, N_ROTATIONS, seed)
        self.n_held = 0
        self.correct: dict[Model, list[Array]] = {}
        self.skipped: dict[str, str] = {}

    def has_next_fold(self) -> bool:
        return self.n_held <= self.folds.max()

    def hold_out_next_fold(self) -> None:
        self.n_held += 1
        for model, correct in self.correct.items():
            correct.append(self._try(model, self.n_held - 1))

    def enter(self, model: Model) -> None:
        self.correct[model] = [self._try(model, fold) for fold in range(self.n_held)]

    def result(self) -> KernelCheck:
        correct = {model.name: np.concatenate(parts) for model, parts in self.correct.items()}
        linear = correct.pop(LINEAR)
        probes = {name: compare(rows, linear) for name, rows in correct.items()}
        return KernelCheck(float(linear.mean()), probes, self.skipped, len(self.codes), len(linear))

    def lead(self) -> float:
        """How many standard errors the best probe is above the threshold; 0 on too few rows."""
        result = self.result()
        if result.n_validated < SETTLING_ROWS:
            return 0.0
        return max((p.gap - WORTHWHILE_GAP) / p.standard_error for p in result.probes.values())

    def _try(self, model: Model, fold: int) -> Array:
        progress.report(f"{model.name} model,", f"split {fold + 1} of up to {N_ROTATIONS}")
        held = self.folds == fold
        return model.predict_held(self.X, self.codes, held) == self.codes[held]


def _labeled_rows(X: Matrix, rows: Array, scaling: str | None) -> Matrix:
    X = X[rows] if len(rows) < X.shape[0] else widened(X)
    if sp.issparse(X) and X.nnz:
        _, X = without_empty_columns(X)
    return scaled(X, scaling)


def _enter_if_worthwhile(trial: _Trial, model: Degree2Model, n_classes: int) -> None:
    rows = model.training_rows(trial.folds == 0, trial.X.shape[1])
    form, allowed = fastest_form(trial.X[rows], n_classes), MEMORY_SHARE * memory_limit()
    n_svms = n_classes if n_classes > 2 else 1
    if form.n_bytes > allowed:
        trial.skipped[model.name] = (
            f"the expansion needs about {form.n_bytes / 1e9:,.1f} GB of memory, and the check "
            f"allows it {allowed / 1e9:,.1f} GB"
        )
    elif form.work * n_svms > SLOW_WORK and trial.lead() >= SETTLING_ERRORS:
        trial.skipped[model.name] = "it is slow on this data, and the gain was already clear"
    else:
        trial.enter(model)
