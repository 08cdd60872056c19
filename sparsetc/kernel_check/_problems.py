"""SVM problems that share their rows, and keep their solutions from one C to the next."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix, row_blocks, squared_norms
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.threads import run_kernel
from sparsetc.kernel_check._newton import minimise_each, start_grams

TOLERANCE = 1e-4  # Huang and Lin's
MOST_NEWTON_STEPS = 200  # a warm start takes one to five
# A Cholesky factorisation of width d beat conjugate gradients while d³ / entries stayed below this.
CHOLESKY_WORK = 40
MOST_GRAM_BYTES = 1 << 29  # beyond this, conjugate gradients run, which store no matrices
ENTRIES_PER_TASK = 1 << 18  # less work than this does not pay for a thread


def count_entries(X: Matrix) -> int:
    return int(np.count_nonzero(X.data if sp.issparse(X) else X))


class Problems:
    """One L2-loss SVM without a bias for each row of `signs`, in which 0 holds a row of X out."""

    def __init__(
        self, X: Matrix, signs: Array, start: Array | None = None, tol: float = TOLERANCE
    ) -> None:
        count, (n, width), entries = len(signs), X.shape, count_entries(X)
        direct = width**3 <= CHOLESKY_WORK * entries and 8 * count * width**2 <= MOST_GRAM_BYTES
        side = width if direct else 0
        require_memory(
            count * (10 * n + 24 * width + 8 * side**2),
            f"training {count:,} SVMs on {n:,} rows of {width:,} columns",
            "use fewer rows or classes",
        )
        X = X.astype(np.float32, copy=False)
        self._rows = _kernel_rows(X)
        self._signs = np.ascontiguousarray(signs, np.int8)
        self._goals = tol * _gradient_scales(X, self._signs) + _gradient_rounding(X)
        self._per_task = max(1, ENTRIES_PER_TASK // max(1, entries))
        self._in_gram = np.zeros((count, n), bool)
        self._grams = np.zeros((count, side, side))
        self.weights = np.zeros((count, width))
        self.scores = np.zeros((count, n))
        self.converged = True
        if start is not None:
            self.weights[:] = start
            self.scores[:] = linear_scores(X, self.weights).T
        elif direct:
            start_grams(self._rows, self._signs, self._in_gram, self._grams)

    def solve(self, C: float) -> bool:
        """Move every solution to its optimum at C, and say whether any had to move."""
        steps = np.zeros(len(self._signs), np.int64)
        run_kernel(
            minimise_each,
            len(steps),
            *(self._rows, self._signs, 0.5 / C, self._goals, MOST_NEWTON_STEPS),
            *(self.weights, self.scores, self._in_gram, self._grams, steps),
            step=self._per_task,
        )
        self.converged &= bool(steps.min() >= 0)
        return bool(steps.any())


def linear_scores(X: Matrix, weights: Array) -> Array:
    """X weightsᵀ in float64, without a float64 copy of X."""
    if sp.issparse(X):
        return X @ weights.T
    return np.concatenate([X[rows] @ weights.T for rows in row_blocks(X)])


def _kernel_rows(X: Matrix) -> Any:
    """One type per layout, so that each compiles once. Unsigned indices need no wrap-around."""
    if sp.issparse(X):
        return (
            X.indptr.astype(np.uint64),
            X.indices.astype(np.uint32),
            np.require(X.data, None, ["C", "W"]),
        )
    return np.require(X, None, ["C", "W"])


def _gradient_scales(X: Matrix, signs: Array) -> Array:
    """What LIBLINEAR's tolerance is relative to: ‖∇f(0)‖ times the rarer sign's share."""
    blocks = [slice(None)] if sp.issparse(X) else row_blocks(X)
    gradients = sum(signs[:, rows].astype(float) @ X[rows] for rows in blocks)
    positive, negative = (signs > 0).sum(axis=1), (signs < 0).sum(axis=1)
    share = np.maximum(np.minimum(positive, negative), 1) / np.maximum(positive + negative, 1)
    return share * np.linalg.norm(gradients, axis=1)


def _gradient_rounding(X: Matrix) -> float:
    """The least gradient that can be asked for. Where the classes mirror each other, ∇f(0) = 0."""
    return 8 * float(np.finfo(float).eps * np.sqrt(X.shape[0] * squared_norms(X).sum()))
