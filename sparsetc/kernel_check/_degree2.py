"""A linear SVM on the degree-2 expansion."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix, rows_per_block
from sparsetc._runtime.memory import require_memory
from sparsetc.kernel_check._base import ScaledSVC
from sparsetc.kernel_check._expansion import (
    count_nonzero_terms,
    count_terms,
    expand_dense,
    expand_sparse,
)
from sparsetc.kernel_check._folds import folds_to_hold
from sparsetc.kernel_check._svm import (
    Plan,
    fit_kernel_svm,
    fit_svm,
    inner_products,
    without_empty_columns,
)

SPARSE_WORK = 5  # a sparse entry, with its scattered weight, takes as long as this many dense ones
FACTORING_ROWS = 10_000  # here, factoring a kernel matrix takes as long as the search for C on it
KERNEL_BYTES, DENSE_BYTES, SPARSE_BYTES = 16, 4, 32  # for each entry, at the peak of a fit
COARSE_SEARCH_WORK = 1 << 21  # above this a search takes seconds, so it tries every other C


@dataclass(frozen=True, order=True)
class Form:
    """A way to hold φ(X): the work of a pass over it, in dense entries, and a fit's bytes."""

    work: float
    n_bytes: float
    name: Literal["dense", "sparse", "kernel"]


def fastest_form(X: Matrix, n_classes: int) -> Form:
    n, n_terms, nonzero = X.shape[0], count_terms(X.shape[1]), count_nonzero_terms(X)
    weight_bytes = 24 * folds_to_hold(n) * n_classes * min(n_terms, nonzero)
    return min(
        Form(n * n_terms, DENSE_BYTES * n * n_terms + weight_bytes, "dense"),
        Form(SPARSE_WORK * nonzero, SPARSE_BYTES * nonzero + weight_bytes, "sparse"),
        Form(n * n * (1 + n / FACTORING_ROWS), KERNEL_BYTES * n * n, "kernel"),
    )


class Degree2SVC(ScaledSVC):
    """An L2-loss SVM with the kernel (xᵀz + 1)², trained as a linear one (Huang and Lin, 2016).

    The rows are expanded to [1, √2 x_i, x_i², √2 x_i x_j]. Where they are fewer than their terms,
    the same model is found from the kernel matrix. A fit too large for memory is refused.

    Parameters
    ----------
    C : float or "auto"
        The weight of the loss. "auto" chooses it by cross-validation.
    scaling : "feature", "row" or None
        Divide each column by its largest absolute value, or each row by its length, or neither.
    n_jobs : int or None
        Threads; −1 uses every core.
    random_state : int, NumPy generator or None
        Seeds the folds.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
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
        form = fastest_form(X, len(self.classes_))
        require_memory(
            form.n_bytes,
            f"the degree-2 expansion of {X.shape[0]:,} rows of {X.shape[1]:,} columns",
            "use fewer rows or columns, or MultiLinearSVC",
        )
        if form.work > COARSE_SEARCH_WORK:
            plan = replace(plan, doublings=2)
        self._form = form.name
        if form.name == "kernel":
            self._basis = X.astype(float)
            solution = fit_kernel_svm(_kernel_matrix(X, X), codes, plan)
        elif form.name == "sparse":
            self._terms, expanded = without_empty_columns(expand_sparse(X))
            solution = fit_svm(expanded, codes, plan)
        else:
            solution = fit_svm(expand_dense(X), codes, plan)
        self._weights, self.C_ = solution.weights, solution.C
        return solution.converged

    def _score_scaled(self, X: Matrix) -> Array:
        n = X.shape[0]
        width = count_nonzero_terms(X) // n if self._form == "sparse" else self._weights.shape[1]
        step = rows_per_block(width)
        return np.concatenate([self._score_block(X[i : i + step]) for i in range(0, n, step)])

    def _score_block(self, X: Matrix) -> Array:
        if self._form == "kernel":
            return _kernel_matrix(X, self._basis) @ self._weights.T
        if self._form == "dense":
            return expand_dense(X) @ self._weights.T
        # A term that no training row held has no weight.
        terms, expanded = without_empty_columns(expand_sparse(X))
        places = np.minimum(np.searchsorted(self._terms, terms), len(self._terms) - 1)
        return expanded @ (self._weights[:, places] * (self._terms[places] == terms)).T


def _kernel_matrix(A: Matrix, B: Matrix) -> Array:
    K = inner_products(A, B)
    K += 1
    return np.square(K, out=K)
