"""A linear SVM on the degree-2 expansion."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix, rows_per_block
from sparsetc._runtime.memory import require_memory
from sparsetc.kernel_check._base import ScaledSVC
from sparsetc.kernel_check._expansion import count_nonzero_terms, count_terms, expand
from sparsetc.kernel_check._svm import (
    N_FOLDS,
    Plan,
    fit_kernel_svm,
    fit_svm,
    inner_products,
    without_empty_columns,
)

SPARSE_SHARE = 0.2  # an expansion with fewer non-zeros than this is faster as a sparse array
# Bytes at the peak of a fit, for each entry of the form that the rows take.
KERNEL_BYTES, DENSE_BYTES, SPARSE_BYTES = 16, 4, 32
HELD_OUT_ROWS = 2000  # enough to choose C by; each further fold costs as much as the first


def folds_to_hold(n: int) -> int:
    return min(N_FOLDS, max(2, math.ceil(N_FOLDS * HELD_OUT_ROWS / n)))


def cheapest_form(X: Matrix, n_classes: int) -> tuple[str, float]:
    """How to hold φ(X), as "kernel" matrix, "dense" or "sparse" rows, and the bytes it takes."""
    n, n_terms, nonzero = X.shape[0], int(count_terms(X.shape[1])), count_nonzero_terms(X)
    if n * n < nonzero:
        return "kernel", KERNEL_BYTES * n * n
    weight_bytes = 8 * folds_to_hold(n) * n_classes * min(n_terms, nonzero)
    if sp.issparse(X) or nonzero < SPARSE_SHARE * n * n_terms:
        return "sparse", SPARSE_BYTES * nonzero + weight_bytes
    return "dense", DENSE_BYTES * n * n_terms + weight_bytes


class Degree2SVC(ScaledSVC):
    """An L2-loss SVM with the kernel (xᵀz + 1)², trained as a linear one (Huang and Lin, 2016).

    The rows are expanded to [1, √2 x_i, x_i², √2 x_i x_j]. Where they are fewer than their terms,
    the same model is found from the kernel matrix. A fit too large for memory is refused.

    Parameters
    ----------
    C : float or "auto"
        The weight of the loss. "auto" chooses it by 5-fold cross-validation, of which two
        folds are enough from 5,000 rows up.
    scaling : "feature", "row" or None
        Divide each column by its largest absolute value, or each row by its length, or neither.
    n_jobs : int or None
        Threads; −1 uses every core.
    random_state : int, NumPy generator or None
        Seeds the folds.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (n_classes, n_weights), or (1, n_weights) for two classes
        A weight for each of `terms_`, or for each of `basis_`.
    terms_ : array of shape (n_weights,), or None
        Positions in the upper triangle of [1, x] [1, x]ᵀ, counted row by row.
    basis_ : array or CSR array of shape (n_weights, n_features), or None
        The scaled training rows, where the kernel matrix was used.
    C_ : float
    offset_, scale_ : arrays of shape (n_features,)
        Scaling by feature is (X − offset_) / scale_.
    converged_ : bool

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(1000, noise=0.03, random_state=0)
    >>> Degree2SVC(random_state=0).fit(X[:800], y[:800]).score(X[800:], y[800:]) > 0.95
    True
    """

    def __init__(
        self,
        C: float | str = "auto",
        *,
        scaling: str | None = "feature",
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.scaling = scaling
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit_scaled(self, X: Matrix, codes: Array, plan: Plan) -> bool:
        form, n_bytes = cheapest_form(X, len(self.classes_))
        require_memory(
            n_bytes,
            f"the degree-2 expansion of {X.shape[0]:,} rows of {X.shape[1]:,} columns",
            "use fewer rows or columns, or MultiLinearSVC",
        )
        plan = replace(plan, n_held=folds_to_hold(len(codes)))
        self.terms_: Any = None
        self.basis_: Matrix = None
        if form == "kernel":
            self.basis_ = X.astype(float)
            solution = fit_kernel_svm(_kernel_matrix(X, X), codes, plan)
        else:
            if form == "sparse":
                self.terms_, expanded = without_empty_columns(expand(sp.csr_array(X)))
            else:
                expanded = expand(X)
                self.terms_ = np.arange(expanded.shape[1])
            solution = fit_svm(expanded, codes, plan)
        self.coef_, self.C_ = solution.weights, solution.C
        return solution.converged

    def _score_scaled(self, X: Matrix) -> Array:
        if self.basis_ is None:
            if len(self.terms_) < count_terms(X.shape[1]):
                X = sp.csr_array(X)
            score, width = self._score_by_terms, count_nonzero_terms(X) // X.shape[0]
            width = width if sp.issparse(X) else len(self.terms_)
        else:
            score, width = self._score_by_basis, self.basis_.shape[0]
        step = rows_per_block(width)
        return np.concatenate([score(X[i : i + step]) for i in range(0, X.shape[0], step)])

    def _score_by_basis(self, X: Matrix) -> Array:
        return _kernel_matrix(X, self.basis_) @ self.coef_.T

    def _score_by_terms(self, X: Matrix) -> Array:
        expanded = expand(X)
        if not sp.issparse(expanded):
            return expanded @ self.coef_.T
        present, expanded = without_empty_columns(expanded)
        places = np.minimum(np.searchsorted(self.terms_, present), len(self.terms_) - 1)
        return expanded @ (self.coef_[:, places] * (self.terms_[places] == present)).T


def _kernel_matrix(A: Matrix, B: Matrix) -> Array:
    K = inner_products(A, B)
    K += 1
    return np.square(K, out=K)
