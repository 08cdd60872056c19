"""A linear L2-loss SVM, one class against all, with the automatic search for C."""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack, solve_triangular
from sklearn.utils.extmath import safe_sparse_dot

from sparsetc._runtime.matrix import Array, Matrix, squared_norms
from sparsetc.kernel_check._folds import N_FOLDS, deal_folds, folds_to_hold
from sparsetc.kernel_check._newton import held_out_quality
from sparsetc.kernel_check._problems import TOLERANCE, Problems, count_entries

LARGEST_C = 1024.0  # Huang and Lin's
# The search ends after this many doublings of C that leave the solutions unchanged, or overfit.
MOST_UNCHANGED, MOST_OVERFITTED = 3, 2
OVERFITTED_LOSS = 1.02  # times the least so far; a smaller rise may be noise before a real fall
# A given C may be large, and there the search's tolerance can leave the objective 0.4% too high.
GIVEN_C_TOLERANCE = 1e-5
RANK_TOLERANCE = 1e-12  # of a kernel matrix's largest entry


@dataclass(frozen=True)
class Plan:
    """A given C, or None to search for it, so many `doublings` at a step."""

    C: float | None
    seed: int
    doublings: int = 1


@dataclass(frozen=True)
class Solution:
    """A row of `weights` for each class, or one row, for the second class, where there are two."""

    weights: Array
    C: float
    converged: bool


def class_signs(codes: Array) -> Array:
    n_classes = codes.max() + 1
    positive = np.arange(1 if n_classes == 2 else 0, n_classes)
    return np.where(codes == positive[:, None], np.int8(1), np.int8(-1))


def fold_problems(
    X: Matrix, codes: Array, folds: Array, n_held: int, tol: float = TOLERANCE
) -> Problems:
    """Every class's problem with each of the first `n_held` folds held out in turn."""
    trained = folds != np.arange(n_held)[:, None]
    return Problems(X, (trained[:, None] * class_signs(codes)).reshape(-1, len(codes)), tol=tol)


def smallest_C(X: Matrix, doublings: int = 1) -> float:
    """Below 1 / (2 n max‖x‖²) every row has a loss, and C only scales the solution."""
    bound = 1 / (2 * X.shape[0] * squared_norms(X).max())
    return min(2.0 ** (doublings * math.floor(math.log2(bound) / doublings)), LARGEST_C)


def search_C(X: Matrix, codes: Array, plan: Plan) -> Solution:
    """Double C, and keep the first with the best cross-validated accuracy and its mean weights.

    As in the paper, the search ends once the solutions stay the same. It also ends once they
    overfit, with the held-out loss rising and accuracy no better, as larger C are the dearest.
    """
    folds, n_held = deal_folds(codes, N_FOLDS, plan.seed), folds_to_hold(len(codes))
    problems = fold_problems(X, codes, folds, n_held)
    scores = problems.scores.reshape(n_held, -1, len(codes))
    weights = problems.weights.reshape(n_held, -1, X.shape[1])
    C = smallest_C(X, plan.doublings)
    most_correct, least_loss, unchanged, overfitted = -1, math.inf, 0, 0
    while C <= LARGEST_C and unchanged < MOST_UNCHANGED and overfitted < MOST_OVERFITTED:
        unchanged = 0 if problems.solve(C) else unchanged + plan.doublings
        correct, loss = held_out_quality(scores, folds, codes)
        is_worse = loss > OVERFITTED_LOSS * least_loss and correct <= most_correct
        overfitted = overfitted + plan.doublings if is_worse else 0
        if correct > most_correct:
            most_correct, best_C, best_weights = correct, C, weights.mean(axis=0)
        C, least_loss = C * 2**plan.doublings, min(loss, least_loss)
    return Solution(best_weights, best_C, problems.converged)


def fit_svm(X: Matrix, codes: Array, plan: Plan) -> Solution:
    """Fit without a bias. `codes` holds each of 0, 1, 2, ... up to its largest."""
    X = X.astype(np.float32, copy=False)
    if plan.C is None:
        found = search_C(X, codes, plan)
        C, converged = found.C, found.converged
        problems = Problems(X, class_signs(codes), found.weights)
    else:
        C, converged = plan.C, True
        problems = Problems(X, class_signs(codes), tol=GIVEN_C_TOLERANCE)
    problems.solve(C)
    return Solution(problems.weights, C, converged and problems.converged)


def fit_kernel_svm(K: Array, codes: Array, plan: Plan) -> Solution:
    """The same SVM from the rows' inner products K, which are overwritten; a weight per row.

    With K = L Lᵀ, the rows of L are the same points in a basis of their own span.
    """
    tolerance = RANK_TOLERANCE * K.diagonal().max()
    factor, pivots, rank, _ = lapack.dpstrf(K.T, tol=tolerance, lower=True, overwrite_a=True)
    for column in range(1, rank):
        factor[:column, column] = 0
    pivots -= 1
    coordinates = np.empty((len(K), rank), np.float32)
    coordinates[pivots] = factor[:, :rank]
    solution = fit_svm(coordinates, codes, plan)
    del coordinates
    weights = np.zeros((len(solution.weights), len(K)))
    weights[:, pivots[:rank]] = solve_triangular(
        factor[:rank, :rank], solution.weights.T, lower=True, trans="T", check_finite=False
    ).T
    return replace(solution, weights=weights)


def fit_biased_svm(X: Matrix, codes: Array, plan: Plan) -> Solution:
    """The last weight is the bias, regularized like the others, as in LIBLINEAR."""
    ones = np.ones((len(codes), 1), np.float32)
    if not sp.issparse(X):
        return _fit_narrowest(np.hstack([X, ones], dtype=np.float32), codes, plan)
    used, X = without_empty_columns(sp.hstack([X, sp.csr_array(ones)], format="csr"))
    solution = _fit_narrowest(X, codes, plan)
    weights = np.zeros((len(solution.weights), used[-1] + 1))
    weights[:, used] = solution.weights
    return replace(solution, weights=weights)


def without_empty_columns(X: Matrix) -> tuple[Array, Matrix]:
    """The columns in which a CSR array has entries, and the array of only those."""
    if X.shape[1] <= X.nnz:  # then counting is cheaper than sorting
        is_used = np.zeros(X.shape[1], bool)
        is_used[X.indices] = True
        used, indices = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[X.indices]
    else:
        used, indices = np.unique(X.indices, return_inverse=True)
    return used, sp.csr_array((X.data, indices, X.indptr), shape=(X.shape[0], len(used)))


def inner_products(A: Matrix, B: Matrix) -> Array:
    return safe_sparse_dot(
        A.astype(float, copy=False), B.astype(float, copy=False).T, dense_output=True
    )


def _fit_narrowest(X: Matrix, codes: Array, plan: Plan) -> Solution:
    if len(codes) ** 2 >= count_entries(X):
        return fit_svm(X, codes, plan)
    solution = fit_kernel_svm(inner_products(X, X), codes, plan)
    return replace(solution, weights=solution.weights @ X)
