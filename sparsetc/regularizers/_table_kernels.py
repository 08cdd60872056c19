"""Two more kernels for `AutoClassifier`, for tables: one ignores skew, the other correlation."""

import numpy as np

from sparsetc._runtime.jit import kernel, summing_kernel
from sparsetc._runtime.matrix import Array, Matrix, sample_rows
from sparsetc.linalg._spectrum import Features, descending_eigen
from sparsetc.regularizers._features import Columns, Gaussians, total_variance
from sparsetc.regularizers._global_kernel import GlobalKernel

SAMPLED_ROWS = 4000
QUANTILES = 128
WHITENING_FLOOR = 0.02  # times the mean variance; fainter directions are not blown up


class RankKernel(GlobalKernel):
    """exp(−‖u − v‖₁ / γ) on the columns' ranks."""

    def _kernel(self, X: Matrix, landmarks: Matrix) -> Features:
        return _RankFeatures(X, landmarks)


class WhitenedKernel(GlobalKernel):
    """A Gaussian kernel on the principal components, each scaled to about unit variance."""

    def _kernel(self, X: Matrix, landmarks: Matrix) -> Features:
        return _WhitenedFeatures(X, landmarks)


class _WhitenedFeatures:
    def __init__(self, X: Matrix, landmarks: Matrix) -> None:
        self.n_features, self.columns = landmarks.shape[0], Columns(X)
        sample = self.columns(X[sample_rows(X.shape[0], SAMPLED_ROWS)])
        self.mean = sample.mean(axis=0)
        squares, axes = descending_eigen((sample - self.mean).T @ (sample - self.mean))
        self.axes = axes / np.sqrt(squares + (WHITENING_FLOOR * squares.mean() or 1.0))
        self.gaussians = Gaussians(self._whiten(landmarks), total_variance(self._whiten(sample)))

    def _whiten(self, rows: Matrix) -> Array:
        return (self.columns(rows) - self.mean) @ self.axes

    def __call__(self, rows: Matrix) -> Array:
        return self.gaussians(self._whiten(rows))


class _RankFeatures:
    def __init__(self, X: Matrix, landmarks: Matrix) -> None:
        self.n_features, self.columns = landmarks.shape[0], Columns(X)
        sample = self.columns(X[sample_rows(X.shape[0], SAMPLED_ROWS)])
        levels = (np.arange(QUANTILES) + 0.5) / QUANTILES
        self.steps = np.ascontiguousarray(np.quantile(sample, levels, axis=0, method="nearest").T)
        ranks = _ranks(self.columns(landmarks), self.steps)
        self.by_column = np.ascontiguousarray(ranks.T)
        self.bandwidth = float(_distances(ranks, self.by_column).mean()) or 1.0

    def __call__(self, rows: Matrix) -> Array:
        values = _distances(_ranks(self.columns(rows), self.steps), self.by_column)
        values /= -self.bandwidth
        return np.exp(values, out=values)


@summing_kernel
def _ranks(rows: Array, steps: Array) -> Array:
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
def _distances(ranks: Array, by_column: Array) -> Array:
    distances = np.empty((len(ranks), by_column.shape[1]))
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
