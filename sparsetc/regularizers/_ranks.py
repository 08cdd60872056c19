"""Columns as ranks, and the distances between such rows."""

import numpy as np

from sparsetc._runtime.jit import kernel, summing_kernel
from sparsetc._runtime.matrix import Array, Matrix, sample_rows
from sparsetc.regularizers._features import Columns

SAMPLED_ROWS = 4000  # about thirty for each quantile
QUANTILES = 128


def quantile_steps(X: Matrix) -> Array:
    """A row of evenly spaced quantiles for each column."""
    sample = Columns(X)(X[sample_rows(X.shape[0], SAMPLED_ROWS)])
    levels = (np.arange(QUANTILES) + 0.5) / QUANTILES
    return np.ascontiguousarray(np.quantile(sample, levels, axis=0, method="nearest").T)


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
