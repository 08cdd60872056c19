"""A matrix times a strip of LANES columns, for kernels that use the product at once."""

import numpy as np

from sparsetc._runtime.dense import put, value_at, values_at
from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.lanes import spread
from sparsetc._runtime.matrix import Array

ROWS_AT_ONCE = 6  # their sums fill twelve of AVX2's sixteen registers


@inner_kernel
def strip_products(matrix: Array, n_rows: int, strip: Array, out: Array) -> None:
    """out = matrix[:n_rows] @ strip, in float32. Both have room for a multiple of ROWS_AT_ONCE."""
    for first in range(0, n_rows, ROWS_AT_ONCE):
        a = b = c = d = e = f = spread(np.float32(0))
        for inner in range(len(strip)):
            values = values_at(strip, inner, 0)
            a = a + values * value_at(matrix, first, inner)
            b = b + values * value_at(matrix, first + 1, inner)
            c = c + values * value_at(matrix, first + 2, inner)
            d = d + values * value_at(matrix, first + 3, inner)
            e = e + values * value_at(matrix, first + 4, inner)
            f = f + values * value_at(matrix, first + 5, inner)
        put(out, first, 0, a)
        put(out, first + 1, 0, b)
        put(out, first + 2, 0, c)
        put(out, first + 3, 0, d)
        put(out, first + 4, 0, e)
        put(out, first + 5, 0, f)
