"""A sparse R laid out for iteration: rows in an order that keeps neighbours close in memory."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import progress
from sparsetc._runtime.grouping import inverse_of
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.threads import map_ranges
from sparsetc.linalg._aggregates import Aggregates, aggregate
from sparsetc.linalg._basis import CoarseSpace, coarse_space
from sparsetc.linalg._components import components


class Operator:
    """R in one precision: `outer @ matrix` if it is factored, and `outer` alone otherwise."""

    def __init__(self, matrix: Any, factored: bool) -> None:
        self.matrix, self.factored = matrix, factored

    @cached_property
    def outer(self) -> Any:
        return self.matrix.T.tocsr() if self.factored else self.matrix

    def rows(self, rows: Array) -> Any:
        chosen = self.outer[rows]
        return chosen @ self.matrix if self.factored else chosen

    def diagonal(self) -> Array:
        if not self.factored:
            return self.outer.diagonal().astype(np.float64)
        squares = np.square(self.outer.data)
        return np.add.reduceat(squares, self.outer.indptr[:-1]).astype(np.float64)


class Layout:
    """All that iteration needs and that labels do not change. Row i here is row `order[i]`."""

    def __init__(self, matrix: Any, factored: bool, order: Array | None = None) -> None:
        progress.report("ordering the rows")
        self.matrix, self.factored = matrix, factored
        self.order = self.aggregates.row_order() if order is None else order
        self.position = inverse_of(self.order)
        self._operators: dict[Any, Operator] = {}

    @cached_property
    def aggregates(self) -> Aggregates:
        return aggregate(self.matrix)

    def operator(self, dtype: Any) -> Operator:
        if dtype not in self._operators:
            self._operators[dtype] = Operator(self._reordered(dtype), self.factored)
        return self._operators[dtype]

    @property
    def walk(self) -> Any:
        """I − A or R: each row's links, with their weights."""
        return self.operator(np.float32).matrix

    @cached_property
    def diagonal(self) -> Array:
        return self.operator(np.float32).diagonal()

    @cached_property
    def components(self) -> Array:
        """For each row in the original order. They are found far faster in this one."""
        return components(self.walk)[self.position]

    @cached_property
    def band(self) -> float:
        """About how many rows a cut across the graph meets."""
        return self.aggregates.front * len(self.order) / self.aggregates.count(0)

    @cached_property
    def coarse_space(self) -> CoarseSpace:
        progress.report("building the coarse space")
        return coarse_space(self.walk, self.aggregates, self.order, self.factored)

    def _reordered(self, dtype: Any) -> Any:
        counts = np.diff(self.matrix.indptr)[self.order] + int(self.factored)
        indptr = np.append(0, np.cumsum(counts))
        indptr = indptr.astype(np.int32 if indptr[-1] < 2**31 else np.int64)
        values, columns = np.empty(indptr[-1], dtype), np.empty(indptr[-1], indptr.dtype)

        def fill(start: int, stop: int) -> None:
            rows, entries = self.matrix[self.order[start:stop]], slice(indptr[start], indptr[stop])
            data, indices = rows.data.astype(dtype, copy=False), self.position.take(rows.indices)
            if self.factored:
                data = np.insert(-data, rows.indptr[:-1], 1)
                indices = np.insert(indices, rows.indptr[:-1], np.arange(start, stop))
            values[entries], columns[entries] = data, indices

        map_ranges(fill, len(counts))
        return sp.csr_array((values, columns, indptr), shape=self.matrix.shape)
