"""Views: sets of columns, each of which describes a row by itself."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array, Matrix, as_matrix, row_blocks, sample_rows
from sparsetc._runtime.stored import StoredRows
from sparsetc.model.representations._transforms import Affine, Principal

JOINT = "all together"  # the view that is added, unless one of the user's has all their columns
JOINT_AXES, JOINT_SAMPLE = 64, 2000  # for each view in it; more would double the time of a fit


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
    return {name: _columns(name, given, n_columns, places) for name, given in views.items()}


def joined_views(columns: dict[str, Array]) -> list[str]:
    """The views that make up the joint one: those within no other, if there are several.

    Apart, a view that knows only half of the answer learns the other half from noise.
    """
    widest = list[str]()
    for view in sorted(columns, key=lambda view: -len(columns[view])):
        if not any(np.isin(columns[view], columns[other]).all() for other in widest):
            widest.append(view)
    return [view for view in columns if view in widest] if len(widest) > 1 else []


def view_widths(columns: dict[str, Array]) -> list[int]:
    """The columns of each view, and of any joint one."""
    joint = sum(min(len(columns[view]), JOINT_AXES) for view in joined_views(columns))
    return [*map(len, columns.values()), *[joint] * (joint > 0)]


def summary_of(rows: Matrix) -> Affine:
    """From a view to its part of the joint one: its columns or first axes, at a radius of 1."""
    principal = Principal.of(rows[sample_rows(rows.shape[0], JOINT_SAMPLE)])
    if rows.shape[1] > JOINT_AXES:
        return principal.leading(JOINT_AXES)
    return replace(principal.plain, axes=np.eye(rows.shape[1], dtype=principal.plain.precision))


def joint_rows(rows: dict[str, Matrix], summaries: dict[str, Affine]) -> Array:
    parts = [
        np.vstack([summary(rows[view][block]) for block in row_blocks(rows[view])])
        for view, summary in summaries.items()
    ]
    return np.hstack(parts, dtype=np.float32)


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
