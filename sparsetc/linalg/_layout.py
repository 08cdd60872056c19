"""A sparse R laid out for iteration: rows in an order that keeps neighbours close in memory."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import progress
from sparsetc._runtime.grouping import inverse_of
from sparsetc._runtime.jit import kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc._runtime.threads import run_kernel
from sparsetc.linalg._aggregates import aggregate
from sparsetc.linalg._basis import CoarseSpace, coarse_space
from sparsetc.linalg._blocks import multiply, multiply_shifted


class Operator:
    """R in one precision: `outer @ matrix` if it is factored, and `outer` alone otherwise."""

    def __init__(self, matrix: Any, factored: bool) -> None:
        self.matrix, self.factored = matrix, factored

    @cached_property
    def outer(self) -> Any:
        return self.matrix.T.tocsr() if self.factored else self.matrix

    def apply(self, block: Array, shift: Array, spare: Array, out: Array) -> Array:
        """out = (R + diag(shift)) @ block. Returns each column's block · out."""
        source = multiply(self.matrix, block, spare) if self.factored else block
        return multiply_shifted(self.outer, source, shift, block, out)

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

    def __init__(self, matrix: Any, factored: bool) -> None:
        progress.report("ordering the rows")
        self.matrix, self.factored = matrix, factored
        self.aggregates = aggregate(matrix)
        self.order = self.aggregates.row_order()
        self.position = inverse_of(self.order)
        self._operators: dict[Any, Operator] = {}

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
        index_type = np.int32 if indptr[-1] < 2**31 else np.int64
        parts = (
            np.empty(indptr[-1], dtype),
            np.empty(indptr[-1], index_type),
            indptr.astype(index_type),
        )
        arguments = for_kernels(self.matrix), self.order, self.position, self.factored, *parts
        run_kernel(_reorder, len(counts), *arguments)
        return sp.csr_array(parts, shape=self.matrix.shape)


@kernel
def _reorder(
    start: int,
    stop: int,
    matrix: Any,
    order: Array,
    position: Array,
    from_identity: bool,
    new_values: Array,
    new_columns: Array,
    new_indptr: Array,
) -> None:
    indptr, columns, values = matrix
    sign = -1.0 if from_identity else 1.0
    for row in range(start, stop):
        place = new_indptr[row]
        if from_identity:
            new_columns[place], new_values[place] = row, 1.0
            place += 1
        for entry in range(indptr[order[row]], indptr[order[row] + 1]):
            new_columns[place], new_values[place] = position[columns[entry]], sign * values[entry]
            place += 1
