"""Blocks of right-hand sides, and the sparse products over them, on all cores.

A block is row-major and a fixed number of lanes wide, so that one row is one SIMD value and, at
16 × float32, one cache line.
"""

from typing import Any

import numpy as np

from sparsetc._runtime.jit import kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc._runtime.prefetch import CACHE_LINE
from sparsetc._runtime.simd import load, prefetch, store, zero
from sparsetc._runtime.threads import ROWS_PER_TASK, run_kernel

# Each is compiled separately. 32 columns take 1.5 times as long as 16, and 20 or 24 no less.
WIDTHS = (1, 4, 16, 32)
ENTRIES_PER_TASK = 16 * ROWS_PER_TASK
PREFETCH_DISTANCE = 24  # entries; hides the misses that remain after reordering


def width_for(n_columns: int) -> int:
    return next(width for width in WIDTHS if width >= n_columns)


def new_block(n_rows: int, width: int, dtype: Any) -> Array:
    """Zeros that start on a cache line; NumPy's own arrays would put every row across two."""
    size = n_rows * width * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(n_rows, width)


def lanes_of(block: Array) -> tuple[int, ...]:
    return (0,) * block.shape[1]


def multiply(matrix: Any, block: Array, out: Array) -> Array:
    """out = matrix @ block, for a CSR array of the block's dtype."""
    n = matrix.shape[0]
    step = max(1, ENTRIES_PER_TASK * n // max(matrix.nnz, n))
    run_kernel(_multiply, n, for_kernels(matrix), block, out, lanes_of(block), step=step)
    return out


def multiply_shifted(matrix: Any, block: Array, shift: Array, p: Array, out: Array) -> Array:
    """out = matrix @ block + shift * p. Returns each column's p · out."""
    arguments = for_kernels(matrix), block, shift, p, out, lanes_of(p)
    return sum(run_kernel(_multiply_shifted, len(p), *arguments))[0]  # type: ignore[index]


def advance(step: Array, p: Array, q: Array, x: Array, r: Array, jacobi: Array) -> Array:
    """x += step * p and r −= step * q. Returns r · r, where jacobi > 0, and r · (jacobi * r)."""
    steps = step.astype(p.dtype)[None]
    return sum(run_kernel(_advance, len(p), steps, p, q, x, r, jacobi, lanes_of(p)))  # type: ignore[return-value]


def redirect(keep: Array, p: Array, jacobi: Array, r: Array, basis: Any, coarse: Array) -> None:
    """p = keep * p + jacobi * r + basis @ coarse."""
    keeps = keep.astype(p.dtype)[None]
    run_kernel(_redirect, len(p), keeps, p, jacobi, r, for_kernels(basis), coarse, lanes_of(p))


@kernel
def _row_product(matrix: Any, row: int, block: Array, lanes: Any) -> Any:
    indptr, columns, values = matrix
    last = np.uint64(len(columns) - 1)
    total = zero(block, lanes)
    for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + np.uint64(1)])):
        if len(lanes) > 4:
            prefetch(block, columns[min(entry + np.uint64(PREFETCH_DISTANCE), last)], lanes)
        total = total + values[entry] * load(block, columns[entry], lanes)
    return total


@kernel
def _multiply(start: int, stop: int, matrix: Any, block: Array, out: Array, lanes: Any) -> None:
    for row in range(np.uint64(start), np.uint64(stop)):
        store(out, row, _row_product(matrix, row, block, lanes))


@kernel
def _multiply_shifted(
    start: int, stop: int, matrix: Any, block: Array, shift: Array, p: Array, out: Array, lanes: Any
) -> Array:
    sums = np.zeros((1, len(lanes)))
    energy = zero(sums, lanes)
    for row in range(np.uint64(start), np.uint64(stop)):
        direction = load(p, row, lanes)
        image = _row_product(matrix, row, block, lanes) + shift[row] * direction
        store(out, row, image)
        energy = energy + direction * image
    store(sums, 0, energy)
    return sums


@kernel
def _advance(
    start: int,
    stop: int,
    steps: Array,
    p: Array,
    q: Array,
    x: Array,
    r: Array,
    jacobi: Array,
    lanes: Any,
) -> Array:
    sums = np.zeros((2, len(lanes)))
    plain, scaled, step = zero(sums, lanes), zero(sums, lanes), load(steps, 0, lanes)
    for row in range(np.uint64(start), np.uint64(stop)):
        store(x, row, load(x, row, lanes) + step * load(p, row, lanes))
        residual = load(r, row, lanes) - step * load(q, row, lanes)
        store(r, row, residual)
        if jacobi[row] > 0:
            plain = plain + residual * residual
            scaled = scaled + (jacobi[row] * residual) * residual
    store(sums, 0, plain)
    store(sums, 1, scaled)
    return sums


@kernel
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
        correction = _row_product(basis, row, coarse, lanes) + jacobi[row] * load(r, row, lanes)
        store(p, row, correction + keep * load(p, row, lanes))
