"""Views: sets of columns, each of which describes a row by itself."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array, Matrix, as_matrix
from sparsetc._runtime.stored import StoredRows
from sparsetc.regularizers._features import total_variance

JOINT = "all together"  # the view that is added, unless one of the user's has all their columns


def checked_views(views: Any, n_columns: int, names: Any) -> dict[str, Array]:
    """Each view's columns, by place. `names` are those of X's columns, if it has any."""
    if not isinstance(views, Mapping) or not views:
        raise InputError(
            "views must be None, or a non-empty dict from each view's name to its columns, as in "
            f"{{'body': slice(0, 384), 'account': [384, 385]}}; got {quoted(views)}"
        )
    if not all(isinstance(name, str) and name not in ("", JOINT) for name in views):
        got = quoted(list(views))
        raise InputError(f"each view's name must be a text other than {JOINT!r}, got {got}")
    places = {} if names is None else {name: place for place, name in enumerate(names)}
    found = {name: _columns(name, given, n_columns, places) for name, given in views.items()}
    # Apart, a view that knows only half of the answer learns the other half from noise.
    union = np.unique(np.concatenate(list(found.values())))
    return found if len(union) in map(len, found.values()) else found | {JOINT: union}


def joint_gains(rows: dict[str, Matrix], columns: dict[str, Array]) -> Array:
    """For each joint column, what gives the widest view that has it a radius of 1."""
    gains = np.ones(len(columns[JOINT]))
    for view in sorted(columns.keys() - {JOINT}, key=lambda view: (len(columns[view]), view)):
        places = np.searchsorted(columns[JOINT], columns[view])
        gains[places] = max(total_variance(rows[view]), 0) ** 0.5 or 1.0
    return 1 / gains


def rescaled(rows: Matrix, gains: Array) -> Matrix:
    """The rows, times a gain for each column."""
    if sp.issparse(rows):
        values = (rows.data * gains[rows.indices]).astype(rows.dtype)
        return sp.csr_array((values, rows.indices, rows.indptr), rows.shape)
    return rows[:] * gains.astype(rows.dtype)


def view_rows(X: Any, columns: Array) -> Matrix:
    """These columns of the user's X, checked. Its others may hold anything."""
    if isinstance(X, StoredRows):
        return StoredRows(np.ascontiguousarray(X.values[:, columns]))
    if hasattr(X, "column_names"):
        return as_matrix(X.select(columns.tolist()))
    if hasattr(X, "columns"):
        return as_matrix(_safe_indexing(X, columns.tolist(), axis=1))
    if not isinstance(X, np.ndarray):
        X = as_matrix(X)
        return (
            view_rows(X, columns)
            if not sp.issparse(X)
            else as_matrix(X[:, columns], columns.tolist())
        )
    # `take` keeps the rows contiguous, and a copy is no longer mapped.
    taken = np.take(np.asarray(X) if isinstance(X, np.memmap) else X, columns, axis=1)
    return as_matrix(taken, columns.tolist())


def _columns(view: str, given: Any, n_columns: int, places: dict[str, int]) -> Array:
    def refusal(fault: str) -> InputError:
        return InputError(f"the view {quoted(view)} {fault}", option="views")

    def place_of(column: Any) -> int:
        if isinstance(column, str):
            if column not in places:
                lack = "which X lacks" if places else "but X's columns have no names"
                raise refusal(f"names the column {quoted(column)}, {lack}")
            return places[column]
        if isinstance(column, bool) or not isinstance(column, Integral):
            raise refusal(f"takes columns by place or by name, got {quoted(column)}")
        if not -n_columns <= int(column) < n_columns:
            raise refusal(f"has the column {column}, but X has only {n_columns:,}")
        return int(column) % n_columns

    if isinstance(given, slice):
        start, stop = None if given.start is None else place_of(given.start), given.stop
        if isinstance(stop, str):
            stop = place_of(stop) + 1  # a slice of names includes its end, as in pandas
        elif stop is not None and stop != n_columns:
            stop = place_of(stop)
        columns = np.arange(n_columns)[start : stop : given.step]
    elif np.ndim(given) == 0:
        columns = np.array([place_of(given)])
    elif np.asarray(given).dtype == bool and len(given) == n_columns:
        columns = np.flatnonzero(given)
    else:
        columns = np.array([place_of(column) for column in given], np.intp)
    if len(columns) == 0:
        raise refusal("has no column")
    if len(np.unique(columns)) < len(columns):
        raise refusal("has a column twice")
    return columns
