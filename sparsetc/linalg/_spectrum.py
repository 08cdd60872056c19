"""The principal axes of centred features, which are never held for all rows at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy.linalg

from sparsetc._runtime.matrix import Array, Matrix, rows_per_block
from sparsetc._runtime.threads import factorising, map_blas_ranges

SMALLEST_EIGENVALUE = 1e-13  # of the largest; below it, a kernel matrix holds only rounding
SUMMED_PARTS = 8


class Features(Protocol):
    n_features: int

    def __call__(self, rows: Matrix) -> Array:
        """A new float64 array of shape (n_rows, n_features)."""


@dataclass(frozen=True)
class Spectrum:
    """On the rows of X, `coordinates` has orthogonal columns of squared length `squares`."""

    X: Matrix
    features: Features
    centre: Array
    axes: Array
    squares: Array

    def coordinates(self, rows: Matrix) -> Array:
        return (self.features(rows) - self.centre) @ self.axes

    def combine(self, rows: Matrix, coefficients: Array) -> Array:
        """coordinates(rows) @ coefficients."""
        weights = self.axes @ coefficients
        values = np.empty((rows.shape[0], weights.shape[1]))

        def fill(start: int, stop: int) -> None:
            values[start:stop] = (self.features(rows[start:stop]) - self.centre) @ weights

        step = rows_per_block(self.features.n_features) // 8 + 1
        map_blas_ranges(fill, len(values), step=step, stage="applying the global model")
        return values

    def correlate(self, values: Array) -> Array:
        """coordinates(X)ᵀ @ values."""

        def term(rows: slice) -> Array:
            return (self.features(self.X[rows]) - self.centre).T @ values[rows]

        return self.axes.T @ sum_blocks(term, len(values), self.features.n_features)


def sum_blocks(term: Callable[[slice], Array], n_rows: int, n_columns: int) -> Array:
    """Σ term(rows) over blocks of rows, on all cores, in an order that does not depend on them."""
    block = rows_per_block(n_columns)

    def part(start: int, stop: int) -> Array:
        total = term(slice(start, min(start + block, stop)))
        for first in range(start + block, stop, block):
            total += term(slice(first, min(first + block, stop)))
        return total

    step = max(block, -(-n_rows // SUMMED_PARTS))
    return sum(map_blas_ranges(part, n_rows, step=step, stage="fitting the global model"))  # type: ignore[return-value]


def centred_gram(X: Matrix, features: Features) -> tuple[Array, Array]:
    """The features' mean, and their Gram matrix about it."""
    n, width = X.shape[0], features.n_features
    # Summing about a rough mean avoids cancellation, and needs only one pass.
    origin = features(X[:: max(1, n // 100)]).mean(axis=0)

    def term(rows: slice) -> Array:
        values = features(X[rows])
        block = np.ones((len(values), width + 1))
        np.subtract(values, origin, out=block[:, :width])
        return block.T @ block

    moments = sum_blocks(term, n, width)
    offset = moments[width, :width] / n
    return origin + offset, moments[:width, :width] - n * np.outer(offset, offset)


def from_gram(X: Matrix, features: Features, centre: Array, gram: Array) -> Spectrum:
    squares, axes = descending_eigen(gram)
    return Spectrum(X, features, centre, axes, squares)


def from_kernel(X: Matrix, kernel: Features) -> Spectrum:
    """For a few rows, whose features are their inner products with every row of X."""
    matrix = kernel(X)
    centre = matrix.mean(axis=0)
    matrix -= centre
    matrix -= matrix.mean(axis=1, keepdims=True)
    squares, vectors = descending_eigen(matrix)
    kept = squares > SMALLEST_EIGENVALUE * squares[0]
    axes = vectors[:, kept] / np.sqrt(squares[kept])
    return Spectrum(X, kernel, centre, axes - axes.mean(axis=0), squares[kept])


def descending_eigen(matrix: Array) -> tuple[Array, Array]:
    with factorising(len(matrix)):
        values, vectors = scipy.linalg.eigh(matrix, driver="evd", check_finite=False)
    return values[::-1].clip(0), np.ascontiguousarray(vectors[:, ::-1])
