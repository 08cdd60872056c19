"""Additive multigrid: Jacobi on the rows, plus a correction from small groups of them.

On a flat graph the groups' system is factorised. Elsewhere that would fill in, so it gets Jacobi
too, plus a dense solve on large groups.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import get_blas_funcs

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array
from sparsetc.linalg._blocks import multiply
from sparsetc.linalg._direct import cholesky, sparse_factor
from sparsetc.linalg._galerkin import on_large_groups, on_small_groups
from sparsetc.linalg._layout import Layout

# Shares of the coarse diagonal. They keep R's null vectors from magnifying float32's rounding, and
# must stay below the smoothest mode, which is far lower for the fourth-order (I − A)ᵀ(I − A).
FACTORED_RIDGES = (1e-10, 1e-6, 1e-3)
ASSEMBLED_RIDGES = (1e-6, 1e-4, 1e-2)


class NoCoarseSpace:
    """Jacobi alone."""

    def __init__(self, n_rows: int) -> None:
        self.basis = sp.csr_array((n_rows, 1), dtype=np.float32)

    def correct(self, loads: Array, groups: Array) -> Array:
        return np.zeros(loads.shape[1])


class Multigrid:
    """`free_weight` scales the basis's rows, so that its functions bend around anchored rows."""

    def __init__(self, layout: Layout, free_weight: Array, shift: Array) -> None:
        space = layout.coarse_space
        progress.report("factorising the coarse system")
        free_weight = free_weight.astype(np.float32)
        self.basis = _scaled(space.basis, np.repeat(free_weight, np.diff(space.basis.indptr)))
        ridges = FACTORED_RIDGES if layout.factored else ASSEMBLED_RIDGES
        self.solver: _Factorised | _TwoLevels
        if space.coarse is None:
            self.solver = _Factorised(on_small_groups(layout, self.basis, shift), ridges[0])
        else:
            projected = on_large_groups(layout, self.basis, space.coarse, shift)
            self.solver = _TwoLevels(*projected, space.coarse, ridges)

    def correct(self, loads: Array, groups: Array) -> Array:
        """From basisᵀ r, write the correction's coefficients into `groups`. Returns r · that."""
        self.solver.solve(loads, groups)
        return np.einsum("ij,ij->j", loads, groups, dtype=np.float64)


class _Factorised:
    def __init__(self, matrix: Any, ridge: float) -> None:
        diagonal = matrix.diagonal()
        self.factor = sparse_factor(matrix + sp.diags_array(ridge * diagonal + (diagonal <= 0)))

    def solve(self, loads: Array, out: Array) -> None:
        used = loads.any(axis=0)
        out[:] = 0
        out[:, used] = self.factor.solve(loads[:, used].astype(np.float64))


class _TwoLevels:
    def __init__(self, diagonal: Array, matrix: Array, coarse: Any, ridges: tuple) -> None:
        self.jacobi = _inverse(diagonal)[:, None].astype(np.float32)
        # Scaled to a unit diagonal, the factor fits float32 whatever the scale of R.
        scales = np.sqrt(_inverse(matrix.diagonal()))
        matrix *= scales
        matrix *= scales[:, None]
        np.fill_diagonal(matrix, 1.0)
        self.factor = cholesky(matrix.T, ridges).astype(np.float32)
        self.coarse = _scaled(coarse, scales[coarse.indices].astype(np.float32))
        self.transpose = self.coarse.T.tocsr()

    def solve(self, loads: Array, out: Array) -> None:
        factor = self.factor.astype(loads.dtype, copy=False)
        divide = get_blas_funcs("trsm", (factor,))
        columns = multiply(self.transpose, loads, np.empty((len(factor), out.shape[1]), out.dtype))
        for transposed in (0, 1):
            columns = divide(1.0, factor, columns, lower=1, trans_a=transposed)
        multiply(self.coarse, np.ascontiguousarray(columns), out)
        out += self.jacobi * loads


def _scaled(matrix: Any, scales: Array) -> Any:
    scales *= matrix.data
    return sp.csr_array((scales, matrix.indices, matrix.indptr), shape=matrix.shape)


def _inverse(diagonal: Array) -> Array:
    """Zero for a function that lies wholly on fixed rows."""
    return np.divide(1, diagonal, out=np.zeros(len(diagonal)), where=diagonal > 1e-30)
