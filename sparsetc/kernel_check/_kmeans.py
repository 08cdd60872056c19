"""A rough k-means. scikit-learn's runs on OpenMP, which can hang a forked child."""

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix, sample_rows, squared_norms
from sparsetc._runtime.threads import map_blas_ranges

N_ITERATIONS = 15  # Huang and Lin's
ROWS_PER_CENTER = 512  # a sample of this size places a centre to about 4% of its cluster's spread
ROWS_PER_TASK = 2048  # their distances to every centre then stay in the cache


def nearest_centers(X: Matrix, centers: Array) -> Array:
    half_norms, columns = squared_norms(centers) / 2, np.ascontiguousarray(centers.T)

    def nearest(start: int, stop: int) -> Array:
        closeness = X[start:stop] @ columns
        closeness -= half_norms
        return closeness.argmax(axis=1)

    return np.concatenate(map_blas_ranges(nearest, X.shape[0], step=ROWS_PER_TASK))


def cluster_members(clusters: Array, n_clusters: int) -> list[Array]:
    ends = np.cumsum(np.bincount(clusters, minlength=n_clusters))
    return np.split(np.argsort(clusters, kind="stable"), ends[:-1])


def kmeans(X: Matrix, n_clusters: int, seed: int, n_iterations: int = N_ITERATIONS) -> Array:
    """Lloyd's iteration from random rows. Centres left without rows are dropped."""
    X = X[sample_rows(X.shape[0], ROWS_PER_CENTER * n_clusters, seed)].astype(float, copy=False)
    centers = _dense(X[sample_rows(X.shape[0], n_clusters, seed)])
    for _ in range(n_iterations):
        previous, centers = centers, _cluster_means(X, nearest_centers(X, centers))
        if np.array_equal(centers, previous):
            break
    return centers


def _cluster_means(X: Matrix, clusters: Array) -> Array:
    sizes = np.bincount(clusters)
    shares = sp.csc_array((1 / sizes[clusters], clusters, np.arange(len(clusters) + 1)))
    return _dense(shares.tocsr() @ X)[sizes > 0]


def _dense(centers: Matrix) -> Array:
    return centers.toarray() if sp.issparse(centers) else centers
