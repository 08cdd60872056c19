"""Columns as ranks, and the distances between such rows."""

import numpy as np

from sparsetc._runtime.jit import kernel, summing_kernel
from sparsetc._runtime.matrix import Array

SAMPLED_ROWS = 4000  # about thirty for each quantile
QUANTILES = 128


def quantile_steps(sample: Array) -> Array:
    """A row of evenly spaced quantiles for each column."""
    levels = (np.arange(QUANTILES) + 0.5) / QUANTILES
    nearest = np.around(levels * (len(sample) - 1)).astype(int)
    return np.ascontiguousarray(np.sort(np.ascontiguousarray(sample.T), axis=1)[:, nearest])


@summing_kernel
def ranks_among(rows: Array, steps: Array) -> Array:
    """Twice each value's rank among its column's steps, so that ties stay whole numbers."""
    ranks = np.empty(rows.shape, np.int16)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            value, count = rows[row, column], 0
            for place in range(steps.shape[1]):
                count += (steps[column, place] < value) + (steps[column, place] <= value)
            ranks[row, column] = count
    return ranks


@kernel
def rank_distances(ranks: Array, by_column: Array) -> Array:
    """‖u − v‖₁ from each row of `ranks` to each column of `by_column`."""
    distances = np.empty((len(ranks), by_column.shape[1]), np.float32)
    totals = np.empty(by_column.shape[1], np.int32)
    for row in range(len(ranks)):
        totals[:] = 0
        for column in range(len(by_column)):
            own = ranks[row, column]
            for other in range(len(totals)):
                totals[other] += abs(np.int16(by_column[column, other] - own))
        for other in range(len(totals)):
            distances[row, other] = totals[other]
    return distances
