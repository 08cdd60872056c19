"""Columns as ranks, and the distances between such rows."""

import numpy as np

from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.matrix import Array, for_kernels, read_only

SAMPLED_ROWS = 4000  # about thirty for each quantile
QUANTILES = 128


def quantile_steps(sample: Array) -> Array:
    """A row of evenly spaced quantiles for each column."""
    levels = (np.arange(QUANTILES) + 0.5) / QUANTILES
    nearest = np.around(levels * (len(sample) - 1)).astype(int)
    return np.ascontiguousarray(np.sort(np.ascontiguousarray(sample.T), axis=1)[:, nearest])


def ranks_among(rows: Array, steps: Array) -> Array:
    """Twice each value's rank among its column's steps, so that ties stay whole numbers."""
    ranks = np.empty(rows.shape, np.int16)
    _count_below(*(for_kernels(np.ascontiguousarray(each, float)) for each in (rows, steps)), ranks)
    return ranks


def rank_distances(ranks: Array, by_column: Array) -> Array:
    """‖u − v‖₁ from each row of `ranks` to each column of `by_column`."""
    totals = np.zeros((len(ranks), by_column.shape[1]), np.int32)
    _add_gaps(*(read_only(np.ascontiguousarray(each)) for each in (ranks, by_column)), totals)
    return totals.astype(np.float32)


@inner_kernel
def _count_below(rows: Array, steps: Array, ranks: Array) -> None:
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            value, count = rows[row, column], 0
            for place in range(steps.shape[1]):
                count += (steps[column, place] < value) + (steps[column, place] <= value)
            ranks[row, column] = count


@inner_kernel
def _add_gaps(ranks: Array, by_column: Array, totals: Array) -> None:
    for row in range(len(ranks)):
        for column in range(len(by_column)):
            own = ranks[row, column]
            for other in range(totals.shape[1]):
                totals[row, other] += abs(np.int16(by_column[column, other] - own))
