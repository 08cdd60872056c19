"""`StoredRows`: X of a narrow type, which stays as it is stored and reads as float32."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetc._runtime.dense import LANES, any_rows, column_count, put, value_at, values_at
from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.simd import store

NARROW_TYPES = (np.float16, np.int8, np.uint8)


class StoredRows:
    """Row i is `values[i] * scales[i]`. Indexing by rows widens those rows alone.

    It has no arithmetic and is no array, so that nothing widens all rows by accident.
    """

    dtype, ndim = np.dtype(np.float32), 2

    def __init__(self, values: NDArray[Any], scales: NDArray[np.float32] | None = None) -> None:
        self.values, self.scales, self.shape = values, scales, values.shape

    def __len__(self) -> int:
        return len(self.values)

    def taken(self, rows: slice | NDArray[Any]) -> "StoredRows":
        scales = None if self.scales is None else self.scales[rows]
        return StoredRows(np.ascontiguousarray(self.values[rows]), scales)

    def __getitem__(self, rows: slice | NDArray[Any]) -> NDArray[np.float32]:
        chosen = self.taken(rows)
        wide = np.empty(chosen.shape, np.float32)
        _widen(any_rows(chosen.values, chosen.scales, np.float32), wide)
        return wide

    def __array__(self, *_: object, **__: object) -> NDArray[Any]:
        raise TypeError("StoredRows is read a block of rows at a time")


def narrowed(values: NDArray[np.float32], dtype: Any) -> NDArray[Any]:
    """As `astype`, which is ten times slower for float16. Rows are a multiple of LANES wide."""
    if values.dtype == dtype:
        return values
    halves = np.empty(values.shape, np.float16)
    _narrow(values.reshape(-1, LANES), halves.view(np.uint16).reshape(-1, LANES))
    return halves


@inner_kernel
def _narrow(values: NDArray[np.float32], halves: NDArray[np.uint16]) -> None:
    for row in range(len(values)):
        store(halves, row, values_at(values, row, 0))


@inner_kernel
def _widen(X: Any, wide: NDArray[np.float32]) -> None:
    whole = column_count(X) // LANES * LANES
    for row in range(len(wide)):
        for column in range(0, whole, LANES):
            put(wide, row, column, values_at(X, row, column))
        for column in range(whole, column_count(X)):
            wide[row, column] = value_at(X, row, column)
