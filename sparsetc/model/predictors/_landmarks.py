"""`Landmarks`: kernel values between any rows and a fixed set of points."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.jit import inlined_kernel, summing_kernel
from sparsetc._runtime.matrix import Array, Matrix, squared_norms
from sparsetc.model.representations._transforms import MOST_FLOAT64_VALUES, Affine, Ranks, Transform
from sparsetc.regularizers._ranks import rank_distances

SHAPES = ("linear", "gaussian", "exponential")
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
        return self.between(rows if self.transform is None else self.transform(rows), dtype)

    def between(self, points: Matrix, dtype: Any) -> Callable[[str], Array]:
        """As `kernels`, for rows that have been transformed already."""
        if isinstance(self.transform, Ranks):
            distances = rank_distances(points, self._by_column)
            values = _decayed(distances, np.float32(1 / self._mean_distance))
            usual = np.float64 if len(self.points) ** 2 <= MOST_FLOAT64_VALUES else np.float32
            return lambda _: values.astype(dtype or usual, copy=False)
        dtype = dtype or points.dtype
        products, own, theirs = self._products(points, dtype), self._norms(points), self._own_norms

        def of_shape(shape: str) -> Array:
            if shape == "linear":
                return products
            return _radial(
                products, own.astype(dtype), theirs.astype(dtype), shape == "exponential"
            )

        return of_shape

    def squared_distances(self, rows: Matrix) -> Array:
        points = rows if self.transform is None else self.transform(rows)
        squares = self._products(points, points.dtype)
        squares *= -2
        squares += self._own_norms.astype(points.dtype)
        squares += self._norms(points).astype(points.dtype)[:, None]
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


@summing_kernel
def _radial(products: Array, own: Array, theirs: Array, is_exponential: bool) -> Array:
    """exp(−d) or exp(−d²/γ), from inner products and squared lengths, in one pass."""
    values = np.empty(products.shape, products.dtype)
    for row in range(len(values)):
        for other in range(len(theirs)):
            # Rounding can take a square below zero.
            square = abs(own[row] + theirs[other] - np.float32(2) * products[row, other])
            size = np.sqrt(square) if is_exponential else square / np.float32(GAUSSIAN_BANDWIDTH)
            values[row, other] = _decay(size)
    return values


@summing_kernel
def _decayed(distances: Array, rate: Any) -> Array:
    for row in range(len(distances)):
        for other in range(distances.shape[1]):
            distances[row, other] = _decay(rate * distances[row, other])
    return distances


@inlined_kernel
def _decay(size: Any) -> Any:
    """exp(−size), to 2e-7. Unlike the library's, it compiles to vector code.

    This is a series for expm1 of a 32nd of the argument, which is then doubled five times.
    """
    one, two = np.float32(1), np.float32(2)
    x = (size if size < np.float32(20) else np.float32(20)) * np.float32(-1 / 32)
    tail = np.float32(1 / 6) + x * (np.float32(1 / 24) + x * np.float32(1 / 120))
    less_one = x * (one + x * (np.float32(1 / 2) + x * tail))
    for _ in range(5):
        less_one *= two + less_one
    return one + less_one
