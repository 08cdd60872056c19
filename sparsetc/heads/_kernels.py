"""Kernel ridge regression on the labelled rows, with leave-one-out in closed form."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from sparsetc._runtime.jit import inlined_kernel, summing_kernel
from sparsetc._runtime.matrix import Array, Matrix, squared_norms
from sparsetc.heads._head import Trained, shares_of_others
from sparsetc.heads._views import Affine, Ranks, View
from sparsetc.linalg._direct import cholesky
from sparsetc.regularizers._ranks import rank_distances

SHAPES = ("linear", "gaussian", "exponential")
GAUSSIAN_BANDWIDTH = 4.0  # twice the mean squared distance, at a radius of 1
KERNEL_ROWS = 1024
JITTER = 0.01  # on the landmarks' own kernel matrix, which near-copies make singular


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Points in a view; with no view, the rows are points already.

    Ranks are compared by ‖u − v‖₁ over its mean, and have the exponential shape alone.
    """

    view: View | None
    points: Matrix

    @classmethod
    def of(cls, view: View | None, rows: Matrix) -> Self:
        return cls(view, rows if view is None else view(rows))

    def kernels(self, rows: Matrix, dtype: Any = None) -> Callable[[str], Array]:
        """A function from a shape to the kernel values between the rows and the landmarks."""
        return self.between(rows if self.view is None else self.view(rows), dtype)

    def between(self, points: Matrix, dtype: Any) -> Callable[[str], Array]:
        """As `kernels`, for points that are in the view already."""
        if isinstance(self.view, Ranks):
            distances = rank_distances(points, self._by_column)
            values = _decayed(distances, np.float32(1 / self._mean_distance))
            return lambda _: values.astype(dtype or np.float32, copy=False)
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
        points = rows if self.view is None else self.view(rows)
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
        assert isinstance(self.view, Affine)
        return self.view.origin * self.view.scale

    @cached_property
    def _own_norms(self) -> Array:
        return self._norms(self.points)

    def _along_origin(self, points: Matrix) -> Array:
        return points @ self._origin

    def _norms(self, points: Matrix) -> Array:
        if not sp.issparse(points):
            return squared_norms(points)
        return squared_norms(points) - 2 * self._along_origin(points) + self._origin @ self._origin


@dataclass(frozen=True, eq=False)
class KernelHead:
    """bias + Σ kernel(shape) @ coefficients. Heads on the same landmarks add up to one."""

    landmarks: Landmarks
    coefficients: dict[str, Array]
    bias: Array

    def scores(self, rows: Matrix) -> Array:
        kernel = self.landmarks.kernels(rows)
        return self.bias + sum(kernel(shape) @ part for shape, part in self.coefficients.items())

    def times(self, factor: float) -> Self:
        parts = {shape: factor * part for shape, part in self.coefficients.items()}
        return replace(self, coefficients=parts, bias=factor * self.bias)

    def plus(self, other: Self) -> Self:
        parts = dict(self.coefficients)
        for shape, part in other.coefficients.items():
            parts[shape] = parts.get(shape, 0) + part
        return replace(self, coefficients=parts, bias=self.bias + other.bias)


def fit_kernels(
    landmarks: Landmarks, rows: Matrix, targets: Array, settings: list[tuple[str, float]]
) -> Iterator[Trained]:
    """A head for each shape and ridge. The rows are the landmarks' own, or more than those."""
    points = rows if landmarks.view is None else landmarks.view(rows)
    is_exact = len(targets) == landmarks.points.shape[0]
    kernel = landmarks.between(points if is_exact else landmarks.points, np.float64)
    for shape in dict.fromkeys(shape for shape, _ in settings):
        ridges = [ridge for own, ridge in settings if own == shape]
        if is_exact:
            solutions = _exact(kernel(shape), targets, ridges)
        else:
            blocks = partial(_kernel_blocks, landmarks, points, shape)
            solutions = _on_landmarks(blocks, kernel(shape), targets, ridges)
        for coefficients, intercept, withheld in solutions:
            bias = (intercept - targets.mean(axis=0)).astype(np.float32)
            head = KernelHead(landmarks, {shape: coefficients.astype(np.float32)}, bias)
            yield Trained(head, (withheld - shares_of_others(targets)).astype(np.float32))


def _exact(K: Array, targets: Array, ridges: list[float]) -> Iterator[tuple[Array, Array, Array]]:
    """Coefficients, intercept and leave-one-out fits. The intercept is not penalised."""
    for ridge in ridges:
        root = _inverse_root(K + ridge * np.eye(len(K)))
        loads, unit = root.T @ (root @ targets), root.T @ root.sum(axis=1)
        intercept = unit @ targets / unit.sum()
        coefficients = loads - np.outer(unit, intercept)
        stiffness = np.einsum("ij,ij->j", root, root) - unit**2 / unit.sum()
        yield coefficients, intercept, targets - coefficients / stiffness[:, None]


def _kernel_blocks(
    landmarks: Landmarks, points: Matrix, shape: str, centre: Array
) -> Iterator[tuple[slice, Array]]:
    """K less `centre`, which is cheaper to compute twice than to hold."""
    for start in range(0, points.shape[0], KERNEL_ROWS):
        rows = slice(start, start + KERNEL_ROWS)
        values = landmarks.between(points[rows], np.float64)(shape)
        yield rows, np.subtract(values, centre, out=values)


def _on_landmarks(
    blocks: Callable[[Array], Iterator[tuple[slice, Array]]],
    among: Array,
    targets: Array,
    ridges: list[float],
) -> Iterator[tuple[Array, Array, Array]]:
    """As `_exact`, for functions that are sums over the landmarks alone (Nyström)."""
    n, mean, centre = len(targets), targets.mean(axis=0), among.mean(axis=0)
    gram, moments, drift = np.zeros_like(among), np.zeros((len(among), len(mean))), 0 * centre
    for rows, K in blocks(centre):
        gram += K.T @ K
        moments += K.T @ (targets[rows] - mean)
        drift += K.sum(axis=0) / n
    gram -= np.outer(n * drift, drift)
    centre = centre + drift
    for ridge in ridges:
        matrix = ridge * among
        matrix += gram
        matrix.flat[:: len(matrix) + 1] += ridge * JITTER
        root = _inverse_root(matrix)
        del matrix
        coefficients, withheld = root.T @ (root @ moments), np.empty(targets.shape)
        for rows, K in blocks(centre):
            residuals = targets[rows] - mean - K @ coefficients
            whitened = scipy.linalg.blas.dtrmm(1.0, root, K.T, lower=True, overwrite_b=True)
            leverages = np.einsum("ij,ij->j", whitened, whitened) + 1 / n
            withheld[rows] = targets[rows] - residuals / (1 - leverages).clip(1e-6)[:, None]
        yield coefficients, mean - centre @ coefficients, withheld


def _inverse_root(matrix: Array) -> Array:
    """L⁻¹, where the matrix is L Lᵀ."""
    factor = cholesky(matrix, (0.0, 1e-12, 1e-9, 1e-6, 1e-3))
    return scipy.linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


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
