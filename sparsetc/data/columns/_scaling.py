"""Fill in missing numbers and standardise columns, a block of rows at a time."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike
from sklearn.utils.sparsefuncs import mean_variance_axis

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, Matrix, column_means, row_blocks, sample_rows
from sparsetc._runtime.options import option
from sparsetc.data._batch import Batch

MEDIAN_SAMPLE_ROWS = 2000  # the median of so many lies within about two percentiles
ROUNDING = 1e-12  # a spread this small beside the mean is the noise of a constant column


def count_gaps(X: Matrix, batch: Batch, impute: bool, numbers: Array | None = None) -> Array:
    """Each column's number of NaNs. Raises an error for infinity, and for NaN unless `impute`.

    `numbers` are the columns' own in the file, where those differ.
    """
    gaps = np.zeros(X.shape[1], int)
    sparse = sp.issparse(X)
    values = X.data[:, None] if sparse else X
    for rows in row_blocks(values) if X.dtype.kind == "f" else ():
        block = values[rows]
        if np.isfinite(block).all():
            continue
        faulty = np.isinf(block) if impute else ~np.isfinite(block)
        if faulty.any():
            raise _not_finite(X, batch, numbers, *(np.argwhere(faulty)[0] + (rows.start, 0)))
        missing = np.isnan(block)
        np.add.at(gaps, X.indices[rows][missing[:, 0]] if sparse else missing.nonzero()[1], 1)
    return gaps


def _not_finite(
    X: Matrix, batch: Batch, numbers: Array | None, row: int, column: int
) -> InputError:
    if sp.issparse(X):
        row, column = int(np.searchsorted(X.indptr, row, side="right")) - 1, X.indices[row]
    if np.isnan(X[row, column]):
        fault = f"has a missing value (NaN); fill it in, or add {option('impute')}"
    else:
        fault = f"is infinite; correct it, or make it NaN and add {option('impute')}"
    path, row = batch.path, row if batch.file_rows is None else batch.file_rows[row]
    own = [column] if numbers is None else numbers[column : column + 1]
    where = ", ".join([path, f"row {row}", *(f"column {number}" for number in own)])
    return InputError(f"{where} (counting from 0) {fault}", path=path, option="impute")


def column_medians(X: Array, gaps: Array) -> Array:
    """Each column's median: exact where it has gaps, and otherwise from a sample."""
    medians = np.median(X[sample_rows(len(X), MEDIAN_SAMPLE_ROWS)].astype(float), axis=0)
    for column in np.flatnonzero(gaps):
        medians[column] = np.nanmedian(X[:, column].astype(float)) if gaps[column] < len(X) else 0.0
    return medians


def filled(X: Matrix, fill: Array | None) -> Matrix:
    """X with `fill` in its gaps, or zero if there is none. Changed in place where that can be."""
    if sp.issparse(X):
        gaps = np.isnan(X.data)
        X.data[gaps] = 0 if fill is None else fill[X.indices[gaps]]
        return X
    X = _writable(X, X.dtype.type)
    for rows in row_blocks(X):
        np.copyto(X[rows], 0.0 if fill is None else fill, where=np.isnan(X[rows]))
    return X


def standardisation(X: Matrix) -> tuple[Array, Array]:
    """Each column's offset and scale. Sparse columns get no offset, which changes no distance."""
    if sp.issparse(X):
        means, variances = mean_variance_axis(X.astype(float, copy=False), axis=0)
    else:
        means = column_means(X)
        variances = sum(np.square(X[rows] - means).sum(axis=0) for rows in row_blocks(X)) / len(X)
    spreads = np.sqrt(variances)
    scale = np.where(spreads > ROUNDING * np.abs(means), spreads, 1.0)
    return np.zeros_like(means) if sp.issparse(X) else means, scale


def standardised(X: Matrix, offset: Array, scale: Array) -> Matrix:
    """(X − offset) / scale, in place where that can be."""
    if sp.issparse(X) and not offset.any():
        return sp.csr_array((X.data / scale[X.indices], X.indices, X.indptr), shape=X.shape)
    X = _writable(X.toarray() if sp.issparse(X) else X, np.result_type(X.dtype, np.float32))
    for rows in row_blocks(X):
        X[rows] = (X[rows] - offset) / scale
    return X


def _writable(X: Array, dtype: DTypeLike) -> Array:
    return np.require(X, dtype, ["C", "W", "E"])
