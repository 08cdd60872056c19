"""`Landmarks`: kernel values between any rows and a fixed set of points."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix, squared_norms
from sparsetc.model.representations._transforms import MOST_FLOAT64_VALUES, Affine, Ranks, Transform
from sparsetc.regularizers._ranks import rank_distances

SHAPES = ("linear", "gaussian", "exponential", "matern")
MOST_DECAY = 20.0  # smaller kernel values count for nothing, and their products can be slow
GAUSSIAN_BANDWIDTH = 4.0  # twice the mean squared distance, at a radius of 1


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The `points` that a kernel compares other rows with, after any `transform` of those.

    Ranks are compared by ‖u − v‖₁ over its mean, and have the exponential shape alone.
    """

    transform: Transform | None
    points: Matrix

    @classmethod
    def of(cls, transform: Transform | None, rows: Matrix) -> Self:
        return cls(transform, rows if transform is None else transform(rows))

    def kernels(self, rows: Matrix, dtype: Any = None) -> Callable[[str], Array]:
        """A function from a shape to the kernel values between the rows and the landmarks."""
        return self.between(self.placed(rows), dtype)

    def placed(self, rows: Matrix) -> Matrix:
        return rows if self.transform is None else self.transform(rows)

    def between(self, points: Matrix, dtype: Any) -> Callable[[str], Array]:
        """As `kernels`, for rows that have been transformed already."""
        if isinstance(self.transform, Ranks):
            distances = rank_distances(points, self._by_column)
            values = _decayed(distances, 1 / self._mean_distance)
            usual = np.float64 if len(self.points) ** 2 <= MOST_FLOAT64_VALUES else np.float32
            return lambda _: values.astype(dtype or usual, copy=False)
        dtype = dtype or points.dtype
        products = self._products(points, dtype)

        def of_shape(shape: str) -> Array:
            if shape == "linear":
                return products
            squares = self._squares(points, products)
            if shape == "gaussian":
                return _decayed(squares, 1 / GAUSSIAN_BANDWIDTH)
            # Rounding can take a square below zero.
            distances = np.sqrt(np.abs(squares, out=squares), out=squares)
            factors = 1 + distances.clip(max=MOST_DECAY) if shape == "matern" else None
            values = _decayed(distances, 1.0)
            return values if factors is None else np.multiply(values, factors, out=values)

        return of_shape

    def squared_distances(self, rows: Matrix) -> Array:
        points = self.placed(rows)
        return self._squares(points, self._products(points, points.dtype))

    def _squares(self, points: Matrix, products: Array) -> Array:
        squares = -2 * products
        squares += self._own_norms.astype(squares.dtype)
        squares += self._norms(points).astype(squares.dtype)[:, None]
        return squares

    def _products(self, points: Matrix, dtype: Any) -> Array:
        products = points.astype(dtype, copy=False) @ self._by_column.astype(dtype, copy=False)
        if sp.issparse(points):  # they could not be centred, so their products are
            theirs = self._along_origin(self.points) - self._origin @ self._origin
            products = products.toarray() - theirs.astype(dtype)
            products -= self._along_origin(points).astype(dtype)[:, None]
        return products

    @cached_property
    def _by_column(self) -> Matrix:
        points = self.points.T
        return points.tocsr() if sp.issparse(points) else np.ascontiguousarray(points)

    @cached_property
    def _mean_distance(self) -> float:
        some = self.points[:: 1 + len(self.points) // 200]
        return float(rank_distances(np.ascontiguousarray(some), self._by_column).mean()) or 1.0

    @cached_property
    def _origin(self) -> Array:
        assert isinstance(self.transform, Affine)
        return self.transform.origin * self.transform.scale

    @cached_property
    def _own_norms(self) -> Array:
        return self._norms(self.points)

    def _along_origin(self, points: Matrix) -> Array:
        return points @ self._origin

    def _norms(self, points: Matrix) -> Array:
        if not sp.issparse(points):
            return squared_norms(points)
        return squared_norms(points) - 2 * self._along_origin(points) + self._origin @ self._origin


def _decayed(sizes: Array, rate: float) -> Array:
    """exp(−rate × sizes), in place."""
    sizes *= -rate
    return np.exp(sizes.clip(-MOST_DECAY, out=sizes), out=sizes)
