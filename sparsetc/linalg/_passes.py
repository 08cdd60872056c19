"""The three passes over the rows that make one step of CG on a block.

Memory bandwidth sets their speed, so each does all that it can with a row while it has it. The
image (R + C) p is never stored, and the residual is restricted to the groups as it is made.
"""

from typing import Any

import numpy as np

from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc._runtime.simd import load, store, zero
from sparsetc._runtime.threads import ROWS_PER_TASK, map_ranges, run_kernel
from sparsetc.linalg._blocks import lanes_of, new_block, row_product
from sparsetc.linalg._layout import Operator

MOST_PARTS = 4  # each has its own sums for the groups, which do not then depend on the threads


class Passes:
    """For the matrix R + diag(shift), and the preconditioner diag(jacobi) + basis × a solve."""

    def __init__(
        self, operator: Operator, shift: Array, jacobi: Array, basis: Any, width: int
    ) -> None:
        n, dtype = len(shift), operator.matrix.dtype
        self.inner, self.outer = for_kernels(operator.matrix), for_kernels(operator.outer)
        self.factored, self.basis = operator.factored, for_kernels(basis)
        self.shift, self.jacobi = shift.astype(dtype), jacobi.astype(dtype)
        self.spare = new_block(n, width, dtype)
        self.step = max(ROWS_PER_TASK, -(-n // MOST_PARTS))
        self.small_step = max(ROWS_PER_TASK, self.step // 4)
        self.loads = [new_block(basis.shape[1], width, dtype) for _ in range(0, n, self.step)]

    def apply(self, p: Array) -> Array:
        """Set `spare` to the inner factor of R, or to R, times p. Returns p · (R + C) p."""

        def part(start: int, stop: int) -> Array:
            sums = np.zeros((1, p.shape[1]))
            _apply(start, stop, self.inner, self.factored, self.shift, p, self.spare, sums, lanes)
            return sums[0]

        lanes = lanes_of(p)
        return np.sum(map_ranges(part, len(p), step=self.small_step), axis=0)

    def advance(self, steps: Array, p: Array, x: Array, r: Array) -> tuple[Array, Array, Array]:
        """After `apply(p)`: r −= steps[0] × (R + C) p, and x += steps[1] × p.

        Returns r · r where jacobi > 0, r · (jacobi × r), and basisᵀ r.
        """
        system = self.outer, self.factored, self.shift, self.jacobi, self.basis
        blocks, lanes = (steps.astype(p.dtype), p, self.spare, x, r), lanes_of(p)

        def part(start: int, stop: int) -> Array:
            sums, loads = np.zeros((2, p.shape[1])), self.loads[start // self.step]
            loads.fill(0)
            _advance(start, stop, *system, *blocks, loads, sums, lanes)
            return sums

        plain, scaled = np.sum(map_ranges(part, len(p), step=self.step), axis=0)

        def gather(start: int, stop: int) -> None:
            for other in self.loads[1:]:
                self.loads[0][start:stop] += other[start:stop]

        map_ranges(gather, len(self.loads[0]))
        return plain, scaled, self.loads[0]

    def redirect(self, keep: Array, p: Array, r: Array, coarse: Array) -> None:
        """p = keep × p + jacobi × r + basis @ coarse."""
        arguments = keep.astype(p.dtype)[None], p, self.jacobi, r, self.basis, coarse, lanes_of(p)
        run_kernel(_redirect, len(p), *arguments, step=self.small_step)


@inner_kernel
def _apply(
    start: int,
    stop: int,
    inner: Any,
    factored: bool,
    shift: Array,
    p: Array,
    spare: Array,
    sums: Array,
    lanes: Any,
) -> None:
    energy = zero(sums, lanes)
    for row in range(np.uint64(start), np.uint64(stop)):
        direction, image = load(p, row, lanes), row_product(inner, row, p, lanes)
        store(spare, row, image)
        own = image * (image if factored else direction)
        energy = energy + (own + shift[row] * direction * direction)
    store(sums, 0, energy)


@inner_kernel
def _advance(
    start: int,
    stop: int,
    outer: Any,
    factored: bool,
    shift: Array,
    jacobi: Array,
    basis: Any,
    steps: Array,
    p: Array,
    spare: Array,
    x: Array,
    r: Array,
    loads: Array,
    sums: Array,
    lanes: Any,
) -> None:
    starts, groups, heights = basis
    plain, scaled = zero(sums, lanes), zero(sums, lanes)
    for row in range(np.uint64(start), np.uint64(stop)):
        image = row_product(outer, row, spare, lanes) if factored else load(spare, row, lanes)
        direction = load(p, row, lanes)
        residual = load(r, row, lanes) - load(steps, 0, lanes) * (image + shift[row] * direction)
        store(r, row, residual)
        store(x, row, load(x, row, lanes) + load(steps, 1, lanes) * direction)
        if jacobi[row] > 0:
            plain = plain + residual * residual
            scaled = scaled + (jacobi[row] * residual) * residual
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + np.uint64(1)])):
            store(
                loads, groups[entry], load(loads, groups[entry], lanes) + heights[entry] * residual
            )
    store(sums, 0, plain)
    store(sums, 1, scaled)


@inner_kernel
def _redirect(
    start: int,
    stop: int,
    keeps: Array,
    p: Array,
    jacobi: Array,
    r: Array,
    basis: Any,
    coarse: Array,
    lanes: Any,
) -> None:
    keep = load(keeps, 0, lanes)
    for row in range(np.uint64(start), np.uint64(stop)):
        correction = row_product(basis, row, coarse, lanes) + jacobi[row] * load(r, row, lanes)
        store(p, row, correction + keep * load(p, row, lanes))
