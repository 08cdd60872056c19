"""The features that the global models are linear in."""

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix, column_means, sample_rows, squared_norms

VARIANCE_ROWS = 5000


class Columns:
    """The columns of X as they are."""

    def __init__(self, X: Matrix) -> None:
        self.n_features = X.shape[1]

    def __call__(self, rows: Matrix) -> Array:
        return np.array(rows.toarray() if sp.issparse(rows) else rows[:], dtype=np.float64)


class InnerProducts:
    """With each landmark. Dense rows are centred first, or far-off data would cancel."""

    def __init__(self, landmarks: Matrix) -> None:
        self.n_features = landmarks.shape[0]
        self.origin = None if sp.issparse(landmarks) else column_means(landmarks)
        self.landmarks = self._placed(landmarks)

    def _placed(self, rows: Matrix) -> Matrix:
        return rows.astype(np.float64) if self.origin is None else rows[:] - self.origin

    def _products(self, placed: Matrix) -> Array:
        products = placed @ self.landmarks.T
        return products.toarray() if sp.issparse(products) else products

    def __call__(self, rows: Matrix) -> Array:
        return self._products(self._placed(rows))


class Gaussians(InnerProducts):
    """exp(−d²/γ) to each landmark."""

    def __init__(self, landmarks: Matrix, bandwidth: float) -> None:
        super().__init__(landmarks)
        self.lengths = squared_norms(self.landmarks)
        self.bandwidth = bandwidth if bandwidth > 0 else 1.0  # all rows may be equal

    def __call__(self, rows: Matrix) -> Array:
        placed = self._placed(rows)
        values = self._products(placed)
        values -= 0.5 * self.lengths
        values -= 0.5 * squared_norms(placed)[:, None]
        values *= 2 / self.bandwidth
        return np.exp(np.minimum(values, 0, out=values), out=values)


def total_variance(X: Matrix) -> float:
    """Half the mean squared distance between rows, from a sample of them."""
    sample = InnerProducts(X[sample_rows(X.shape[0], VARIANCE_ROWS)]).landmarks
    return float(squared_norms(sample).mean() - np.square(column_means(sample)).sum())
