"""Kernel ridge regression on the labelled rows, with leave-one-out in closed form."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self, cast

import numpy as np
import scipy.linalg

from sparsetc._runtime.grouping import grouped
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.saved import State, require, values_of
from sparsetc.linalg._direct import cholesky
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.predictors._base import Predictor, Withheld
from sparsetc.model.predictors._kernel_sums import KernelSums
from sparsetc.model.predictors._landmarks import SHAPES, Landmarks
from sparsetc.model.predictors._supervised import RowsOf, Supervised
from sparsetc.model.predictors._training import Training
from sparsetc.model.representations._representations import Points
from sparsetc.model.representations._transforms import Ranks, transform_from

KERNEL_ROWS = 1024
JITTER = 0.01  # on the landmarks' own kernel matrix, which near-copies make singular


class Kernel(NamedTuple):
    """One of `SHAPES`, and the ridge λ."""

    shape: str
    ridge: float


@dataclass(frozen=True, eq=False)
class KernelRidge(Supervised, kind="kernel-ridge"):
    """bias + Σ kernel(shape) @ coefficients[shape]. Ridge regression is the linear shape."""

    landmarks: Landmarks
    coefficients: dict[str, Array]
    bias: Array

    def evaluate(self, rows: Matrix) -> Array:
        points = self.landmarks.placed(rows)
        if isinstance(points, np.ndarray) and points.dtype == np.float32:
            return self.bias + sum(term(points) for term in self._terms)
        kernel = self.landmarks.between(points, None)
        return self.bias + sum(kernel(shape) @ part for shape, part in self.coefficients.items())

    @cached_property
    def _terms(self) -> list[Callable[[Array], Array]]:
        """The same sum, made quick for many dense rows."""
        points = self.landmarks.points
        return [
            (points.T.astype(float) @ part).astype(np.float32).__rmatmul__
            if shape == "linear"
            else KernelSums.of(points, part, shape)
            for shape, part in self.coefficients.items()
        ]

    def state(self) -> State:
        transform, points = values_of(self.landmarks.transform), self.landmarks.points
        fitted = {"coefficients": self.coefficients, "bias": self.bias}
        return {"transform": transform, "landmarks": points, **fitted}

    @classmethod
    def from_state(cls, state: State, space: Space, targets: Targets) -> Self:
        points, n_columns = state["landmarks"], space.X.shape[1]
        transform = transform_from(state["transform"], n_columns)
        if isinstance(transform, Ranks):
            is_as_wide = points.shape[1:] == transform.steps.shape[:1]
            require(points.dtype == np.int16 and is_as_wide, "kernel")
        else:
            require(points.dtype == transform.precision, "kernel")
        require(set(state["coefficients"]) <= set(SHAPES), "kernel")
        landmarks = Landmarks(transform, points)
        return cls(RowsOf(space), None, landmarks, state["coefficients"], state["bias"]).checked(
            targets
        )


def fit_kernel_ridge(
    training: Training, points: Points, kernels: dict[str, Kernel]
) -> dict[str, Predictor]:
    """A predictor for each of the kernels. They share their landmarks, and so their distances.

    Columns that are known on the same rows share their factorisations.
    """
    (source, transform), rows = points, training.sample.rows
    landmarks = Landmarks.of(transform, source[training.judged.rows])
    sample, fitted = training.sample, dict[str, Predictor]()
    responses, (centre, others) = sample.responses(), sample.baselines()
    seen = landmarks.placed(source[rows])
    is_exact = len(rows) == landmarks.points.shape[0]
    kernel = landmarks.between(seen if is_exact else landmarks.points, np.float64)
    for shape in dict.fromkeys(each.shape for each in kernels.values()):
        ridges = {name: each.ridge for name, each in kernels.items() if each.shape == shape}
        shapes = landmarks.points.shape[0], 1, len(rows)
        parts = {name: [np.zeros((size, len(centre))) for size in shapes] for name in ridges}
        among = kernel(shape)
        for known, columns in sample.patterns():
            wanted, is_all = responses[np.ix_(known, columns)], len(known) == len(rows)
            if is_exact:
                K = among if is_all else among[known][:, known]
                solutions = _exact(K, wanted, ridges.values(), sample.groups_at(known))
            else:
                blocks = partial(_kernel_blocks, landmarks, seen[known], shape)
                solutions = _on_landmarks(blocks, among, wanted, ridges.values())
            places = known if is_exact else np.arange(shapes[0]), [0], known
            for name, solution in zip(ridges, solutions, strict=True):
                for part, own, values in zip(parts[name], places, solution, strict=True):
                    part[np.ix_(own, columns)] = values
        for name, (coefficients, intercept, fits) in parts.items():
            withheld = Withheld(rows, (fits - others).astype(np.float32))
            bias = (intercept[0] - centre).astype(np.float32)
            fitted[name] = KernelRidge(
                source, withheld, landmarks, {shape: coefficients.astype(np.float32)}, bias
            )
    return fitted


def merge_kernels(terms: dict[str, tuple[float, Predictor]]) -> dict[str, tuple[float, Predictor]]:
    """The same weighted sum, in which kernels on the same landmarks have become one term."""
    merged, names = dict[str, tuple[float, Predictor]](), dict[int, str]()
    for name, (weight, each) in terms.items():
        if isinstance(each, KernelRidge):
            parts = {shape: weight * part for shape, part in each.coefficients.items()}
            bias, name = weight * each.bias, names.setdefault(id(each.landmarks), name)
            if name in merged:
                earlier = cast(KernelRidge, merged[name][1])
                for shape, part in earlier.coefficients.items():
                    parts[shape] = parts.get(shape, 0) + part
                bias = bias + earlier.bias
            weight, each = 1.0, KernelRidge(each.source, None, each.landmarks, parts, bias)
        merged[name] = weight, each
    return merged


def _exact(
    K: Array, targets: Array, ridges: Iterable[float], groups: Array | None = None
) -> Iterator[tuple[Array, Array, Array]]:
    """For each ridge: the coefficients, the unpenalised intercept, and the withheld fits."""
    for ridge in ridges:
        matrix = K.copy()
        matrix.flat[:: len(K) + 1] += ridge
        root = _inverse_root(matrix)
        loads, unit = root.T @ (root @ targets), root.T @ root.sum(axis=1)
        intercept = unit @ targets / unit.sum()
        coefficients = loads - np.outer(unit, intercept)
        stiffness = np.einsum("ij,ij->j", root, root) - unit**2 / unit.sum()
        # An only label leaves nothing to predict it from.
        fits = targets - coefficients / stiffness[:, None] if len(K) > 1 else 0 * targets
        for own in _larger_groups(groups):
            block = root[:, own].T @ root[:, own] - np.outer(unit[own], unit[own]) / unit.sum()
            is_all = len(own) == len(K)
            fits[own] = 0 if is_all else targets[own] - np.linalg.solve(block, coefficients[own])
        yield coefficients, intercept, fits


def _larger_groups(groups: Array | None) -> list[Array]:
    """The positions in each group of two or more."""
    if groups is None:
        return []
    starts, positions = grouped(groups)
    return [positions[starts[g] : starts[g + 1]] for g in np.flatnonzero(np.diff(starts) > 1)]


def _kernel_blocks(
    landmarks: Landmarks, points: Matrix, shape: str, centre: Array
) -> Iterator[tuple[slice, Array]]:
    """Blocks of the rows of K − `centre`, which is cheaper to compute twice than to hold."""
    for start in range(0, points.shape[0], KERNEL_ROWS):
        rows = slice(start, start + KERNEL_ROWS)
        values = landmarks.between(points[rows], np.float64)(shape)
        yield rows, np.subtract(values, centre, out=values)


def _on_landmarks(
    blocks: Callable[[Array], Iterator[tuple[slice, Array]]],
    among: Array,
    targets: Array,
    ridges: Iterable[float],
) -> Iterator[tuple[Array, Array, Array]]:
    """As `_exact`, for functions that are sums over the landmarks alone (Nyström).

    Each label is withheld alone: see `validated_by_groups`.
    """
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
    factor = cholesky(matrix.T, (0.0, 1e-12, 1e-9, 1e-6, 1e-3))
    return scipy.linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
