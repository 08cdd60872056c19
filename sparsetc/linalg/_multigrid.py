"""An additive multilevel preconditioner: Jacobi, plus small groups, plus a direct coarse solve."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import get_blas_funcs

from sparsetc._runtime import progress
from sparsetc._runtime.jit import kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc._runtime.threads import map_ranges
from sparsetc.linalg._blocks import multiply
from sparsetc.linalg._direct import cholesky
from sparsetc.linalg._layout import Layout

# Shares of the coarse diagonal. They keep R's null vectors from magnifying float32's rounding, and
# must stay below the smoothest mode, which is far lower for the fourth-order (I − A)ᵀ(I − A).
FACTORED_RIDGES = (1e-9, 1e-6, 1e-3)
ASSEMBLED_RIDGES = (1e-6, 1e-4, 1e-2)
GALERKIN_PARTS = 2  # each holds a dense coarse matrix


class NoCoarseSpace:
    """Jacobi alone."""

    def __init__(self, n_rows: int) -> None:
        self.basis = sp.csr_array((n_rows, 1), dtype=np.float32)

    def correct(self, residual: Array, coarse: Array) -> Array:
        return np.zeros(residual.shape[1])


class Multigrid:
    """`give` scales each row of the basis, so that its functions bend around the anchored rows."""

    def __init__(self, layout: Layout, give: Array, shift: Array) -> None:
        space = layout.coarse_space
        progress.report("factorising the coarse system")
        give = give.astype(np.float32)
        self.basis = _with_data(space.basis, np.repeat(give, np.diff(space.basis.indptr)))
        self.transpose = _with_data(space.transpose, give[space.transpose.indices])
        self.n_coupled = space.n_coupled
        matrix, diagonal = self._project(layout, shift)
        diagonal[diagonal <= 0] = np.inf  # a function that lies wholly on fixed rows
        self.inverse_diagonal = (1 / diagonal[self.n_coupled :, None]).astype(np.float32)
        # Scaled to a unit diagonal, the factor fits float32 whatever the scale of R.
        self.scales = 1 / np.sqrt(diagonal[: self.n_coupled, None])
        matrix *= self.scales
        matrix *= self.scales.T
        np.fill_diagonal(matrix, 1.0)
        ridges = FACTORED_RIDGES if layout.factored else ASSEMBLED_RIDGES
        factor = cholesky(matrix.T, ridges)
        self.factors = {factor.dtype: factor, np.dtype(np.float32): factor.astype(np.float32)}

    def correct(self, residual: Array, coarse: Array) -> Array:
        """Write the correction's coefficients into `coarse`. Returns residual · correction."""
        loads = multiply(self.transpose, residual, coarse).copy()
        factor = self.factors[coarse.dtype]
        divide = get_blas_funcs("trsm", (factor,))
        coupled = np.asfortranarray(loads[: self.n_coupled] * self.scales, coarse.dtype)
        for transposed in (0, 1):
            coupled = divide(1.0, factor, coupled, lower=1, trans_a=transposed, overwrite_b=1)
        coarse[: self.n_coupled] = coupled * self.scales
        coarse[self.n_coupled :] *= self.inverse_diagonal
        return np.einsum("ij,ij->j", loads, coarse, dtype=np.float64)

    def _project(self, layout: Layout, shift: Array) -> tuple[Array, Array]:
        """The upper triangle of Pᵀ(R + C)P for the coupled functions, and its whole diagonal."""
        arguments = for_kernels(layout.walk), layout.factored, shift, for_kernels(self.basis)

        def project(start: int, stop: int) -> tuple[Array, Array]:
            sums = np.zeros((self.n_coupled,) * 2), np.zeros(self.basis.shape[1])
            _project_rows(start, stop, *arguments, *sums)
            return sums

        n = len(shift)
        (matrix, diagonal), *others = map_ranges(project, n, step=-(-n // GALERKIN_PARTS))
        for other_matrix, other_diagonal in others:
            matrix += other_matrix
            diagonal += other_diagonal
        return matrix, diagonal


def _with_data(matrix: Any, scales: Array) -> Any:
    scales *= matrix.data
    return sp.csr_array((scales, matrix.indices, matrix.indptr), shape=matrix.shape)


@kernel
def _project_rows(
    start: int,
    stop: int,
    walk: Any,
    factored: bool,
    shift: Array,
    basis: Any,
    matrix: Array,
    diagonal: Array,
) -> None:
    indptr, indices, weights = walk
    starts, functions, heights = basis
    n_coupled = len(matrix)
    image = np.zeros(len(diagonal))  # this row of walk @ basis
    seen = np.full(len(diagonal), -1, np.int32)
    touched = np.empty(len(diagonal) + 1, np.uint32)
    coupled, values = np.empty(n_coupled + 1, np.uint32), np.empty(n_coupled + 1)
    for row in range(start, stop):
        count = np.uint64(0)
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            other, weight = np.uint64(indices[entry]), np.float64(weights[entry])
            for slot in range(np.uint64(starts[other]), np.uint64(starts[other + np.uint64(1)])):
                function = np.uint32(functions[slot])
                touched[count] = function
                count += np.uint64(seen[function] != row)
                seen[function] = row
                image[function] += weight * heights[slot]

        own = range(starts[row], starts[row + 1])
        for slot in own:
            function, height = functions[slot], np.float64(heights[slot])
            diagonal[function] += height * (
                shift[row] * height + (0 if factored else image[function])
            )
            if function < n_coupled:
                for second in own:
                    if function < functions[second] < n_coupled:
                        matrix[function, functions[second]] += shift[row] * height * heights[second]

        used = np.uint64(0)
        for index in range(count):
            function = touched[index]
            value, image[function] = image[function], 0.0
            if factored:
                diagonal[function] += value * value
            coupled[used], values[used] = function, value
            used += np.uint64(function < n_coupled)
        if factored:
            for first in range(used):
                for index in range(first):
                    a, b = coupled[first], coupled[index]
                    matrix[min(a, b), max(a, b)] += values[first] * values[index]
        else:
            for slot in own:
                for index in range(used):
                    if functions[slot] < coupled[index]:
                        matrix[functions[slot], coupled[index]] += heights[slot] * values[index]
