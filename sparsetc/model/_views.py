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


def checked_views(views: Any, n_columns: int, names: Any) -> dict[str, Array]:
    """Each view's columns, by place. `names` are those of X's columns, if it has any."""
    if not isinstance(views, Mapping) or not views:
        raise InputError(
            "views must be None, or a non-empty dict from each view's name to its columns, as in "
            f"{{'body': slice(0, 384), 'account': [384, 385]}}; got {quoted(views)}"
        )
    if not all(isinstance(name, str) and name for name in views):
        raise InputError(f"each view's name must be a text, got {quoted(list(views))}")
    places = {} if names is None else {name: place for place, name in enumerate(names)}
    return {name: _columns(name, given, n_columns, places) for name, given in views.items()}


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
