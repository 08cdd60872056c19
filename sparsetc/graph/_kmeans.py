"""A rough k-means. scikit-learn's runs on OpenMP, which can hang a forked child."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.grouping import grouped
from sparsetc._runtime.matrix import Array, Matrix, rows_per_block, sample_rows, squared_norms
from sparsetc._runtime.threads import map_blas_ranges, map_ranges

N_ITERATIONS = 15  # Huang and Lin's
ROWS_PER_CENTRE = 512  # a sample of this size places a centre to about 4% of its cluster's spread
ROWS_PER_TASK = 2048  # their distances to every centre then stay in the cache


def lloyd(
    X: Matrix, n_clusters: int, seed: int, n_iterations: int, assign: Callable[[Array], Array]
) -> Array:
    """Centres, by Lloyd's iteration from random rows. Those left without rows are dropped.

    `assign` maps centres to the nearest one for each row of X.
    """
    centres = _dense(X[sample_rows(X.shape[0], n_clusters, seed)])
    for _ in range(n_iterations):
        previous, centres = centres, _means(X, assign(centres))
        if np.array_equal(centres, previous):
            break
    return centres


def kmeans(X: Matrix, n_clusters: int, seed: int, n_iterations: int = N_ITERATIONS) -> Array:
    """Centres for a sample of X, which must lie around the origin."""
    X = X[sample_rows(X.shape[0], ROWS_PER_CENTRE * n_clusters, seed)].astype(float, copy=False)
    return lloyd(X, n_clusters, seed, n_iterations, lambda centres: nearest_centres(X, centres))


def nearest_centres(X: Matrix, centres: Array) -> Array:
    """The nearest centre of each row, by one product. That cancels far from the origin."""
    half_norms, columns = squared_norms(centres) / 2, np.ascontiguousarray(centres.T)

    def nearest(start: int, stop: int) -> Array:
        closeness = X[start:stop] @ columns
        closeness -= half_norms
        return closeness.argmax(axis=1)

    return np.concatenate(map_blas_ranges(nearest, X.shape[0], step=ROWS_PER_TASK))


def _means(X: Matrix, clusters: Array) -> Array:
    """The means of the clusters that have rows, summed in float64 a few clusters at a time."""
    starts, order = grouped(clusters)
    starts = np.unique(starts)

    def means(first: int, last: int) -> Array:
        ends = starts[first : last + 1] - starts[first]
        shares = np.repeat(1 / np.diff(ends), np.diff(ends))
        averaging = sp.csr_array((shares, np.arange(ends[-1]), ends))
        return _dense(averaging @ X[order[starts[first] : starts[last]]]).astype(X.dtype)

    step = max(1, rows_per_block(X.shape[1]) * (len(starts) - 1) // len(order))
    return np.concatenate(map_ranges(means, len(starts) - 1, step=step))


def _dense(centres: Matrix) -> Array:
    return centres.toarray() if sp.issparse(centres) else centres
