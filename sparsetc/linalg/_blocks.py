"""Blocks of columns, and a sparse matrix times one, on all cores.

A block is row-major and a fixed number of lanes wide, so that one row is one SIMD value and, at
16 × float32, one cache line.
"""

from typing import Any

import numpy as np

from sparsetc._runtime.jit import inlined_kernel, inner_kernel
from sparsetc._runtime.matrix import Array, aligned_zeros, for_kernels
from sparsetc._runtime.simd import load, prefetch, store, zero
from sparsetc._runtime.threads import ROWS_PER_TASK, run_kernel

# Each is compiled separately. 32 columns take 1.5 times as long as 16, and 20 or 24 no less.
WIDTHS = (1, 4, 16, 32)
ENTRIES_PER_TASK = 16 * ROWS_PER_TASK
PREFETCH_DISTANCE = 24  # entries; hides the misses that remain after reordering


def width_for(n_columns: int) -> int:
    return next(width for width in WIDTHS if width >= n_columns)


def new_block(n_rows: int, width: int, dtype: Any) -> Array:
    return aligned_zeros((n_rows, width), dtype)


def lanes_of(block: Array) -> tuple[int, ...]:
    return (0,) * block.shape[1]


def multiply(
    matrix: Any, block: Array, out: Array, gain: float = 1, plus: tuple[float, Array] | None = None
) -> Array:
    """out = gain × matrix @ block, `plus` a weight times another block.

    The matrix is a CSR array of the blocks' dtype, or of float32 if they are float16.
    """
    n, (weight, other) = matrix.shape[0], plus or (0.0, out)
    blocks = [each.view(np.uint16) if each.itemsize == 2 else each for each in (block, other, out)]
    arguments = for_kernels(matrix), float(gain), float(weight), *blocks, lanes_of(block)
    run_kernel(_multiply, n, *arguments, step=max(1, ENTRIES_PER_TASK * n // max(matrix.nnz, n)))
    return out


@inlined_kernel
def row_product(matrix: Any, row: int, block: Array, lanes: Any) -> Any:
    indptr, columns, values = matrix
    last = np.uint64(len(columns) - 1)
    total = zero(block, lanes)
    for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + np.uint64(1)])):
        if len(lanes) > 4:
            prefetch(block, columns[min(entry + np.uint64(PREFETCH_DISTANCE), last)], lanes)
        total = total + values[entry] * load(block, columns[entry], lanes)
    return total


@inner_kernel
def _multiply(
    start: int,
    stop: int,
    matrix: Any,
    gain: float,
    weight: float,
    block: Array,
    other: Array,
    out: Array,
    lanes: Any,
) -> None:
    for row in range(np.uint64(start), np.uint64(stop)):
        product = gain * row_product(matrix, row, block, lanes)
        store(out, row, product + weight * load(other, row, lanes) if weight else product)
