"""Join the values of a table's columns into X."""

from collections.abc import Sequence

import numpy as np

from sparsetc._runtime.matrix import FLOAT32_EXACT_INTEGERS, Array, rows_per_block
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.threads import map_ranges
from sparsetc.data._table import Table
from sparsetc.data.columns._kinds import ColumnValues

MOST_FLOAT64_VALUES = 1 << 22  # a larger matrix is searched faster, in half the memory, as float32
MOST_FLOAT32_OFFSET = 1000  # standard deviations from zero; four digits of the spread then remain
FLOAT32_RANGE = (1e-15, 1e15)  # squares must fit as well


def join_columns(parts: Sequence[ColumnValues], table: Table) -> Array:
    n_rows, width = table.n_rows, sum(part.width for part in parts)
    if width == 0:
        return np.empty((n_rows, 0))
    dtype = matrix_type(parts, n_rows * width)
    require_memory(
        n_rows * width * dtype.itemsize,
        f"{table.path}, as {n_rows:,} rows of {width:,} numbers,",
        "leave out the text columns with the most categories",
    )
    if (
        dtype == np.float32
        and len(parts) == 1
        and (own := parts[0].values).dtype == np.float32
        and own.flags.owndata
    ):
        return own
    X = np.empty((n_rows, width), dtype)

    def fill(start: int, stop: int) -> None:
        left = 0
        for part in parts:
            values = part.values[start:stop]
            block = X[start:stop, left : left + part.width]
            block[:] = 0 if part.one_hot else values
            if part.one_hot:
                rows, places = np.nonzero(values >= 0)
                block[rows, values[rows, places]] = 1
            left += part.width

    map_ranges(fill, n_rows, step=max(1024, rows_per_block(8 * width)))
    return X


def matrix_type(parts: Sequence[ColumnValues], n_values: int) -> np.dtype:
    """float32 for a large matrix, unless that would lose a column's precision."""
    is_narrow = n_values > MOST_FLOAT64_VALUES and all(map(_suits_float32, parts))
    return np.dtype(np.float32 if is_narrow else np.float64)


def _suits_float32(part: ColumnValues) -> bool:
    if part.one_hot or part.values.dtype == np.float32:
        return True
    largest = max(np.fmax.reduce(part.values, None), -np.fmin.reduce(part.values, None))
    sample = part.values[:: max(1, len(part.values) // 1000)]
    sample = sample[~np.isnan(sample)]
    if largest <= FLOAT32_EXACT_INTEGERS and not (sample % 1).any():
        return True
    if not FLOAT32_RANGE[0] < largest < FLOAT32_RANGE[1]:
        return False
    return sample.size > 0 and abs(sample.mean()) <= MOST_FLOAT32_OFFSET * sample.std()
