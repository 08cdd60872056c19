"""Scale by feature or by row, keeping sparsity."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import MaxAbsScaler, normalize
from sklearn.utils.sparsefuncs import min_max_axis

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, Matrix, row_blocks

SCALINGS = ("feature", "row", None)
# A column this many times its range from zero, such as a date, would be scaled to a near constant.
FAR_FROM_ZERO = 10
LARGEST_UNSCALED = 1e15  # its square must fit the solver's float32 rows


def check_scaling(scaling: Any) -> None:
    if not isinstance(scaling, str | None) or scaling not in SCALINGS:
        raise InputError(f"scaling must be 'feature', 'row' or None; got {scaling!r}")


def fit_scaling(X: Matrix, scaling: str | None) -> tuple[Array, Array]:
    """Each column's offset and scale. Only columns without zeros get an offset."""
    if scaling != "feature":
        return np.zeros(X.shape[1]), np.ones(X.shape[1])
    extremes = np.array(_extremes(X), float)
    middle, extent = extremes.mean(axis=0), extremes[1] - extremes[0]
    offset = np.where(np.abs(middle) > FAR_FROM_ZERO * extent, middle, 0.0)
    largest = MaxAbsScaler().fit(extremes - offset).max_abs_
    return offset, np.where(largest > 0, largest, 1.0)


def apply_scaling(X: Matrix, scaling: str | None, offset: Array, scale: Array) -> Matrix:
    if scaling == "row":
        return normalize(X.astype(float, copy=False))
    if scaling is None:
        if (largest := max(X.max(), -X.min())) > LARGEST_UNSCALED:
            raise InputError(
                f"X holds {largest:g}, too large to use unscaled; use scaling='feature'"
            )
        return X
    if not sp.issparse(X):
        rows = np.empty(X.shape, X.dtype)
        for block in row_blocks(X):
            rows[block] = (X[block] - offset) / scale
        return rows
    if offset.any():
        X = X - sp.csr_array(np.ones((X.shape[0], 1))) @ sp.csr_array(offset[None])
        X.sort_indices()
    return sp.csr_array((X.data / scale[X.indices], X.indices, X.indptr), shape=X.shape)


def scaled(X: Matrix, scaling: str | None) -> Matrix:
    return apply_scaling(X, scaling, *fit_scaling(X, scaling))


def _extremes(X: Matrix) -> tuple[Array, Array]:
    return min_max_axis(X, axis=0) if sp.issparse(X) else (X.min(axis=0), X.max(axis=0))
