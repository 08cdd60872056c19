"""Rows that are visited a part at a time: a Dask collection's, or those of a large array."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import cluster, progress
from sparsetc._runtime.containers import is_dask
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, Matrix, as_matrix, rows_as_stored, rows_per_block
from sparsetc._runtime.stored import StoredRows

T = TypeVar("T")


class LazyRows:
    """`starts` has each part's first row, and then the number of rows."""

    def __init__(self, X: Any) -> None:
        self.matrix = None if is_dask(X) else as_matrix(X)
        if self.matrix is not None:
            n_rows, self.n_columns = self.matrix.shape
            self.starts = np.array([0, n_rows])
            return
        import dask

        cluster.active_client()  # refuses workers that could not run our tasks
        if X.ndim != 2:
            raise InputError(f"X must have rows and columns, but has {X.ndim} dimensions")
        is_frame = hasattr(X, "columns")
        self.parts = list(X.to_delayed() if is_frame else X.rechunk({1: -1}).to_delayed().ravel())
        lengths = [np.nan] if is_frame else X.chunks[0]
        if np.isnan(lengths).any():
            lengths = dask.compute(*(part.shape[0] for part in self.parts))
        self.starts, self.n_columns = np.cumsum([0, *lengths]), X.shape[1]

    @property
    def n_rows(self) -> int:
        return int(self.starts[-1])

    @property
    def row_bytes(self) -> float:
        X = self.matrix
        return 12 * X.nnz / self.n_rows if X is not None and sp.issparse(X) else 8 * self.n_columns

    def taken(self, rows: Array) -> Matrix:
        """For ascending rows."""
        if self.matrix is not None:
            return rows_as_stored(self.matrix, rows)
        import dask

        own = np.split(rows, np.searchsorted(rows, self.starts[1:-1]))
        tasks = [
            dask.delayed(_taken)(part, int(start), wanted - start)
            for part, start, wanted in zip(self.parts, self.starts, own, strict=False)
            if len(wanted)
        ]
        parts = dask.compute(*tasks)
        return sp.vstack(parts, "csr") if sp.issparse(parts[0]) else np.concatenate(parts)

    def mapped(self, task: Callable[[Any, Matrix], T], shared: object) -> list[T]:
        """`task(shared, rows)` for consecutive pieces, each on the worker that holds its part."""
        if self.matrix is not None:
            return _in_pieces(partial(task, shared), self.matrix)
        import dask

        model = dask.delayed(shared, traverse=False)
        if cluster.active_client():
            model = dask.delayed(cluster.unpacked)(*cluster.packed(shared))
        tasks = [
            dask.delayed(_on_part)(task, model, part, int(start))
            for part, start, stop in zip(self.parts, self.starts, self.starts[1:], strict=False)
            if stop > start
        ]
        with cluster.sending_model():
            return [piece for pieces in dask.compute(*tasks) for piece in pieces]


def _checked(part: Any, start: int) -> Matrix:
    try:
        return as_matrix(part)
    except InputError as error:
        raise InputError(f"in the part that begins at row {start:,}, {error}") from error


def _taken(part: Any, start: int, rows: Array) -> Matrix:
    X = _checked(part, start)
    return X.values[rows] if isinstance(X, StoredRows) else X[rows]


def _on_part(task: Callable[[Any, Matrix], T], shared: object, part: Any, start: int) -> list[T]:
    with cluster.on_worker():
        return _in_pieces(partial(task, shared), _checked(part, start))


def _in_pieces(task: Callable[[Matrix], T], X: Matrix) -> list[T]:
    n_rows, results = X.shape[0], []
    step = rows_per_block(max(32, X.nnz // n_rows if sp.issparse(X) else X.shape[1] // 4))
    for start in range(0, n_rows, step):
        progress.report("labelling the other rows", f"{start / n_rows:.0%}")
        with progress.hidden():
            results.append(task(rows_as_stored(X, np.arange(start, min(start + step, n_rows)))))
    return results
