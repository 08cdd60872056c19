"""Transforms from the rows of X to the points that a supervised predictor sees."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix, column_means, sample_rows, squared_norms
from sparsetc._runtime.saved import State, are_below, require
from sparsetc.linalg._spectrum import descending_eigen
from sparsetc.regularizers._features import Columns, InnerProducts
from sparsetc.regularizers._ranks import SAMPLED_ROWS, quantile_steps, ranks_among

SAMPLED_VALUES, FEWEST_SAMPLED, MOST_SAMPLED = 4_000_000, 1500, 20_000
MOST_AXES, MOST_AXIS_VALUES = 256, 32_000_000  # the axes of hashed text must fit in memory too
SMALLEST_VARIANCE = 1e-10  # of the total; below it, an axis holds only rounding
MOST_FLOAT64_VALUES = 100_000  # float32 halves the time, which a smaller X does not notice
MOST_RANKED = 1024  # columns; ranking 2,000 rows of so many takes a tenth of a second
LARGEST_GAIN = 127  # times the largest rank, it still fits in 16 bits
FARTHEST = 1e6  # radii; the squares of farther points could overflow float32


@dataclass(frozen=True, eq=False)
class Affine:
    """(rows − origin) × scale, and then onto `axes`. Without axes, sparse rows stay sparse."""

    origin: Array
    scale: Any  # a number; for dense rows, it may be one for each column
    precision: str
    axes: Array | None = None

    def __call__(self, rows: Matrix) -> Matrix:
        if sp.issparse(rows):
            points = (rows * self.scale).astype(self.precision)
            return points if self.axes is None else points @ self.axes - self._placed_origin
        rows = rows[:]
        # Rounding the origin moves all rows alike, by less than their own rounding.
        dtype = np.result_type(rows.dtype, self.precision, self._range)
        with np.errstate(over="ignore"):
            points = np.subtract(rows, self.origin.astype(dtype), order="C")
            points *= np.asarray(self.scale, dtype)
        points = points.clip(-FARTHEST, FARTHEST, out=points).astype(self.precision, copy=False)
        return points if self.axes is None else points @ self.axes

    @cached_property
    def _range(self) -> type:
        """The narrower type that holds the origin and the scale."""
        sizes = np.abs(self.origin).max(), np.max(self.scale), 1 / np.min(self.scale)
        return np.float32 if max(sizes) < 1e30 else np.float64

    @cached_property
    def _placed_origin(self) -> Array:
        assert self.axes is not None
        return (self.origin * self.scale).astype(self.precision) @ self.axes


@dataclass(frozen=True, eq=False)
class Ranks:
    """Each value's place among its column's quantiles, which no skew or unit changes.

    It may take only some `columns`, and multiply each one's ranks by its whole number in `gains`.
    """

    steps: Array
    columns: Array | None = None
    gains: Array | None = None

    @classmethod
    def of(cls, X: Matrix, columns: Array | None = None, gains: Array | None = None) -> Self:
        """Without `columns`, of as many as are affordable."""
        n_rows, n_columns = X.shape
        width = X.nnz / n_rows if sp.issparse(X) else n_columns
        sample = X[sample_rows(n_rows, min(SAMPLED_ROWS, int(SAMPLED_VALUES / (width + 1)) + 200))]
        if columns is None and n_columns > MOST_RANKED:
            columns = varied_columns(sample, MOST_RANKED)
        return cls(quantile_steps(dense_columns(sample, columns)), columns, gains)

    def __call__(self, rows: Matrix) -> Array:
        ranks = ranks_among(dense_columns(rows, self.columns), self.steps)
        return ranks if self.gains is None else ranks * self.gains


def dense_columns(rows: Matrix, columns: Array | None) -> Array:
    """These columns, or all, as float64."""
    rows = rows if sp.issparse(rows) else rows[:]
    rows = rows if columns is None else rows[:, columns]
    return np.array(rows.toarray() if sp.issparse(rows) else rows, np.float64, order="C")


def varied_columns(rows: Matrix, most: int) -> Array:
    """At most so many columns, ascending: those in which the most rows differ from the median."""
    if sp.issparse(rows) and rows.shape[1] > (most := min(most, MOST_RANKED)):  # it is made dense
        columns, counts = np.unique(rows.indices, return_counts=True)
        columns = columns[np.argsort(-counts, kind="stable")[:most]]
        return np.sort(columns).astype(np.intp) if len(columns) else np.arange(1)
    if rows.shape[1] <= most:
        return np.arange(rows.shape[1])
    counts = np.count_nonzero(rows != np.median(rows, axis=0), axis=0)
    return np.sort(np.lexsort((-rows.var(axis=0), -counts))[:most])


Transform = Affine | Ranks


def affine_from(state: State) -> Affine:
    require(state["precision"] in ("float32", "float64"), "transform")
    return Affine(state["origin"], float(state["scale"]), state["precision"], state["axes"])


def transform_from(state: State, n_columns: int) -> Transform:
    """The transform whose `values_of` were saved."""
    if "steps" not in state:
        return affine_from(state)
    steps, columns, gains = state["steps"], state.get("columns"), state.get("gains")
    width = n_columns if columns is None else len(columns)
    require(steps.ndim == 2 and len(steps) == width and steps.dtype == np.float64, "transform")
    require(columns is None or (columns.ndim == 1 and are_below(columns, n_columns)), "transform")
    require(gains is None or (gains.shape == (width,) and gains.dtype == np.int16), "transform")
    return Ranks(steps, columns, gains)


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
