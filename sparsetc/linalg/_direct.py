"""Eq. 3 by a factorisation: dense Cholesky for a few rows, and SuperLU otherwise."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, rows_per_block
from sparsetc._runtime.threads import factorising
from sparsetc.linalg._system import DENSE_ROWS, Anchors, Solution, System

MOST_REFINEMENTS = 8
EXACT_STEP = 1e-8  # a refinement this small, against the scores, is the last
TRUSTED_STEP = 1e-3
CHEAP_COLUMN_WORK = 2e9  # entries of the factor, times columns: about two seconds
ROUNDING_SHIFTS = (0.0, 1e-15, 1e-13, 1e-11)


def cholesky(matrix: Array, shifts: tuple[float, ...] = ROUNDING_SHIFTS) -> Array:
    """The lower factor, after the least of `shifts` × the diagonal that outweighs rounding."""
    for shift in shifts:
        shifted = np.array(matrix, order="F")
        np.fill_diagonal(shifted, matrix.diagonal() * (1 + shift))
        with factorising(len(matrix)):
            factor, failure = scipy.linalg.lapack.dpotrf(shifted, lower=True, overwrite_a=True)
        if not failure:
            return factor
    raise ValueError("the regularizer's matrix R is not positive semi-definite")


def sparse_factor(matrix: Any) -> Any:
    """The matrix is positive definite, so pivoting would only spoil the ordering."""
    options = {"SymmetricMode": True}
    return splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options=options)


class DirectSystem(System):
    """Rows that are not `reached` are zero, and clamped rows known, so neither is factorised."""

    def __init__(
        self,
        R: Any,
        apply: Callable[[Array], Array],
        anchors: Anchors,
        weights: Array,
        reached: Array,
    ) -> None:
        super().__init__(anchors)
        progress.report("factorising")
        self.apply = apply
        self.block_width = min(self.block_width, max(4, rows_per_block(len(reached))))
        self.give = anchors.give(R.diagonal()[anchors.rows])[:, None]
        self.weights = weights
        free = reached.copy()
        free[anchors.rows] = not anchors.clamped
        self.free = np.flatnonzero(free)
        matrix = (R + sp.diags_array(self.weights)).tocsr()[self.free][:, self.free]
        self.divide, self.factor_size = _factorised(matrix)

    def solve(self, targets: Array, start: Array | None = None) -> Solution:
        rows = self.anchors.rows
        # The unknown is the distance from this first guess, so that a huge C costs no precision.
        guess = np.zeros((len(self.weights), targets.shape[1]))
        slack = self.give * targets
        guess[rows] = targets - slack
        pull, distance = self.weights[rows, None] * slack, np.zeros_like(guess)
        step_size = np.inf
        for _ in range(MOST_REFINEMENTS if len(self.free) else 0):
            residual = -self.apply(guess + distance) - self.weights[:, None] * distance
            residual[rows] += pull
            step = self.divide(residual[self.free])
            distance[self.free] += step
            last, step_size = step_size, np.abs(step).max()
            if step_size <= EXACT_STEP * np.abs(guess + distance).max() or step_size > last / 2:
                break
        scores = guess + distance
        converged = not len(self.free) or step_size <= TRUSTED_STEP * np.abs(scores).max()
        return Solution(scores, self.apply(scores)[rows], bool(converged))

    def exact_is_cheap(self) -> bool:
        small = len(self.free) <= DENSE_ROWS and len(self.weights) <= 4 * DENSE_ROWS
        work = (self.factor_size + 50 * len(self.weights)) * len(self.anchors.rows)
        return small or work <= CHEAP_COLUMN_WORK


def _factorised(matrix: Any) -> tuple[Callable[[Array], Array], int]:
    """A function that solves with the matrix, and the entries of its factors."""
    if matrix.shape[0] == 0:
        return np.asarray, 0
    if matrix.shape[0] <= DENSE_ROWS:
        lower = cholesky(matrix.toarray())
        return lambda b: scipy.linalg.cho_solve((lower, True), b, check_finite=False), lower.size
    factor = sparse_factor(matrix)
    return factor.solve, factor.nnz
