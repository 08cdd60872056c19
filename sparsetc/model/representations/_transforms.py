"""Transforms from the rows of X to the points that a supervised predictor sees."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix, column_means, sample_rows, squared_norms
from sparsetc._runtime.saved import State, require
from sparsetc.linalg._spectrum import descending_eigen
from sparsetc.regularizers._features import Columns, InnerProducts
from sparsetc.regularizers._ranks import quantile_steps, ranks_among

SAMPLED_VALUES, FEWEST_SAMPLED, MOST_SAMPLED = 4_000_000, 1500, 20_000
MOST_AXES, MOST_AXIS_VALUES = 256, 32_000_000  # the axes of hashed text must fit in memory too
SMALLEST_VARIANCE = 1e-10  # of the total; below it, an axis holds only rounding
MOST_FLOAT64_VALUES = 100_000  # float32 halves the time, which a smaller X does not notice
FARTHEST = 1e6  # radii; the squares of farther points could overflow float32


@dataclass(frozen=True, eq=False)
class Affine:
    """(rows − origin) × scale, and then onto `axes`. Without axes, sparse rows stay sparse."""

    origin: Array
    scale: float
    precision: str
    axes: Array | None = None

    def __call__(self, rows: Matrix) -> Matrix:
        if sp.issparse(rows):
            points = (rows * self.scale).astype(self.precision)
            return points if self.axes is None else points @ self.axes - self._placed_origin
        points = np.clip((rows[:] - self.origin) * self.scale, -FARTHEST, FARTHEST)
        points = points.astype(self.precision, copy=False)
        return points if self.axes is None else points @ self.axes

    @cached_property
    def _placed_origin(self) -> Array:
        assert self.axes is not None
        return (self.origin * self.scale).astype(self.precision) @ self.axes


@dataclass(frozen=True, eq=False)
class Ranks:
    """Each value's place among its column's quantiles, which no skew or unit changes."""

    steps: Array

    @classmethod
    def of(cls, X: Matrix) -> Self:
        return cls(quantile_steps(X))

    def __call__(self, rows: Matrix) -> Array:
        return ranks_among(Columns(rows)(rows), self.steps)


Transform = Affine | Ranks


def transform_from(state: State, n_columns: int) -> Transform:
    """The transform whose `values_of` were saved."""
    if "steps" not in state:
        require(state["precision"] in ("float32", "float64"), "transform")
        return Affine(state["origin"], float(state["scale"]), state["precision"], state["axes"])
    steps = state["steps"]
    require(steps.ndim == 2 and len(steps) == n_columns and steps.dtype == np.float64, "transform")
    return Ranks(steps)


@dataclass(frozen=True, eq=False)
class Principal:
    """The principal axes of a sample. `variances` are shares of the total, descending."""

    plain: Affine
    axes: Array
    variances: Array

    @classmethod
    def of(cls, X: Matrix) -> Self:
        n, d = X.shape
        is_wide = d > FEWEST_SAMPLED
        size = FEWEST_SAMPLED if is_wide else min(SAMPLED_VALUES // d, MOST_SAMPLED)
        sample = X[sample_rows(n, size)]
        origin = column_means(sample)
        if is_wide:
            gram = InnerProducts(sample)(sample)
            gram -= gram.mean(axis=0)
            gram -= gram.mean(axis=1, keepdims=True)
        else:
            centred = Columns(sample)(sample) - origin
            gram = centred.T @ centred
        squares, axes = descending_eigen(gram)
        total = squares.sum() or 1.0
        count = int(np.count_nonzero(squares > SMALLEST_VARIANCE * total))
        count = max(1, min(count, MOST_AXES, MOST_AXIS_VALUES // d))
        squares, axes = np.maximum(squares[:count], SMALLEST_VARIANCE * total), axes[:, :count]
        if is_wide:
            mixes = (axes - axes.mean(axis=0)) / np.sqrt(squares)
            axes = (sample if sp.issparse(sample) else sample - origin).T @ mixes
        precision = "float64" if n * d <= MOST_FLOAT64_VALUES else "float32"
        plain = Affine(origin, float(np.sqrt(sample.shape[0] / total)), precision)
        return cls(plain, axes.astype(precision), squares / total)

    def leading(self, count: int, whitening: float = 0.0, floor: float = 0.0) -> Affine:
        """The first axes, at a radius of 1. A `whitening` of ½ gives them equal variances.

        `floor` times the mean variance keeps faint axes from being blown up.
        """
        variances = self.variances[:count]
        gains = (variances + floor * variances.mean()) ** -whitening
        gains /= np.sqrt(variances @ gains**2)
        axes = np.ascontiguousarray(self.axes[:, :count] * gains, self.plain.precision)
        return replace(self.plain, axes=axes)


def softly_unit(points: Array, slack: float = 0.1) -> Array:
    """Points of radius about 1, scaled to unit length but for those near the origin.

    Smoothing pulls rows between clusters to the centre, where all would seem alike.
    """
    return points / np.sqrt(squared_norms(points) + slack).astype(np.float32)[:, None]
