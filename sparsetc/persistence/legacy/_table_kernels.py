"""Two kernels for tables, which version 1 files of `AutoClassifier` hold."""

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix, sample_rows
from sparsetc.linalg._spectrum import Features, descending_eigen
from sparsetc.regularizers._features import Columns, Gaussians, total_variance
from sparsetc.regularizers._global_kernel import GlobalKernel
from sparsetc.regularizers._ranks import SAMPLED_ROWS, quantile_steps, rank_distances, ranks_among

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
        self.steps = quantile_steps(Columns(X)(X[sample_rows(X.shape[0], SAMPLED_ROWS)]))
        ranks = ranks_among(self.columns(landmarks), self.steps)
        self.by_column = np.ascontiguousarray(ranks.T)
        self.bandwidth = float(rank_distances(ranks, self.by_column).mean(dtype=float)) or 1.0

    def __call__(self, rows: Matrix) -> Array:
        ranks = ranks_among(self.columns(rows), self.steps)
        values = rank_distances(ranks, self.by_column).astype(np.float64)
        values /= -self.bandwidth
        return np.exp(values, out=values)
