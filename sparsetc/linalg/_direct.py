"""Eq. 3 directly: dense Cholesky for a few rows, SuperLU for more, and a band beyond that."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import splu

from sparsetc._runtime import progress
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.grouping import inverse_of
from sparsetc._runtime.matrix import Array, rows_per_block
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.threads import factorising
from sparsetc.linalg._stopping import Stop
from sparsetc.linalg._system import DENSE_ROWS, Anchors, Solution, System

MOST_REFINEMENTS = 8
EXACT_STEP = 1e-8  # a refinement this small, against the scores, is the last
TRUSTED_STEP = 1e-3
CHEAP_COLUMN_WORK = 2e9  # entries of the factor, times columns: about two seconds
MOST_SUPERLU_ENTRIES = 70_000_000  # it reserves 30 times as many, and counts them in 32 bits
NOT_DEFINITE = "the regularizer's matrix R is not positive semi-definite"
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
    raise InputError(NOT_DEFINITE)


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
        self.free_weight = anchors.free_weight(R.diagonal()[anchors.rows])[:, None]
        self.weights = weights
        free = reached.copy()
        free[anchors.rows] = not anchors.clamped
        self.free = np.flatnonzero(free)
        matrix = (R + sp.diags_array(self.weights)).tocsr()[self.free][:, self.free]
        self.divide, self.factor_size = _factorised(matrix)

    def solve(
        self, targets: Array, start: Array | None = None, stop: Stop | None = None
    ) -> Solution:
        rows = self.anchors.rows
        # The unknown is the distance from this first guess, so that a huge C costs no precision.
        guess = np.zeros((len(self.weights), targets.shape[1]))
        slack = self.free_weight * targets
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
    if matrix.nnz <= MOST_SUPERLU_ENTRIES:
        with suppress(MemoryError):  # it counts its factor's entries in 32 bits too
            factor = sparse_factor(matrix)
            return factor.solve, factor.nnz
    return _banded(matrix)


def _banded(matrix: Any) -> tuple[Callable[[Array], Array], int]:
    """As `_factorised`, by LAPACK's Cholesky for the band that a thin graph can be ordered in."""
    order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
    position, lower = inverse_of(order), sp.tril(matrix, format="coo")
    rows, columns = position[lower.row], position[lower.col]
    depths = np.abs(rows - columns)
    shape = int(depths.max()) + 1, len(order)
    work = f"a direct solve for {len(order):,} rows"
    require_memory(16 * shape[0] * shape[1], work, "use solver='amg'")
    band = np.zeros(shape, order="F")
    band[depths, np.minimum(rows, columns)] = lower.data
    for shift in ROUNDING_SHIFTS:
        band[0] = matrix.diagonal()[order] * (1 + shift)
        with factorising(shape[0]):
            factor, failure = scipy.linalg.lapack.dpbtrf(band, lower=True)
        if not failure:
            break
    else:
        raise InputError(NOT_DEFINITE)
    solve = partial(scipy.linalg.cho_solve_banded, (factor, True), check_finite=False)
    return lambda loads: solve(loads[order])[position], factor.size
