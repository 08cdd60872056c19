"""X as every stage expects it: finite floats, dense or as a canonical CSR array."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils import check_array

from sparsetc._runtime.containers import is_dask, refuse_other_than_matrix
from sparsetc._runtime.dense import any_rows
from sparsetc._runtime.errors import InputError, blaming_input
from sparsetc._runtime.notices import SparsetcWarning, warn
from sparsetc._runtime.prefetch import CACHE_LINE
from sparsetc._runtime.stored import NARROW_TYPES, StoredRows

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # an Array, StoredRows or a csr_array; SciPy ships no types

VALUES_PER_BLOCK = 1 << 21  # a float64 block of X then takes 16 MB
FLOAT32_EXACT_INTEGERS = 1 << 24
LARGEST_VALUE = 1e100  # sums of squares must stay finite


def rows_per_block(n_columns: int) -> int:
    return max(1, VALUES_PER_BLOCK // max(1, n_columns))


def row_blocks(X: Matrix) -> Iterator[slice]:
    """Ranges of rows that are small enough to convert to float64."""
    step = rows_per_block(X.shape[1])
    return (slice(start, start + step) for start in range(0, X.shape[0], step))


def sample_rows(n: int, size: int, seed: int = 0) -> Array:
    """At most `size` distinct rows, ascending."""
    if n <= size:
        return np.arange(n)
    return np.sort(np.random.default_rng(seed).choice(n, size, replace=False))


def is_mapped(X: Any) -> bool:
    while X is not None and not isinstance(X, np.memmap):
        X = getattr(X, "base", None)
    return X is not None


def as_matrix(X: Any, names: Any = None) -> Matrix:
    """Check X, and copy it only where its type or layout makes that necessary.

    `names` are for its columns in messages, unless it has its own.
    """
    if isinstance(X, StoredRows):
        return X
    X = X.compute() if is_dask(X) else X
    _warn_of_ticks(X, getattr(X, "columns", None))
    names = getattr(X, "columns", names)
    if names is not None and hasattr(X, "select_dtypes"):
        X = _frame_values(X)
    refuse_other_than_matrix(X)
    with blaming_input():
        X = check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")
    if X.dtype in NARROW_TYPES and not sp.issparse(X):
        _check_finite(X, names)
        return StoredRows(X if is_mapped(X) else np.ascontiguousarray(X))
    if X.dtype not in (np.float32, np.float64):
        X = X.astype(_exact_float_type(X))
    if sp.issparse(X):
        X = with_short_indices(sp.csr_array(X))
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    elif not is_mapped(X):
        X = np.ascontiguousarray(X)
    _check_finite(X, names)
    return X


def _warn_of_ticks(X: Any, names: Any) -> None:
    """The same times are other numbers at another resolution, which a later X may have."""
    dtypes = [getattr(X, "dtype", None)] if names is None else getattr(X, "dtypes", ())
    for column, dtype in enumerate(dtypes):
        if getattr(dtype, "kind", None) in ("m", "M"):
            where = "X" if names is None else f"column {list(names)[column]!r} of X"
            problem = f"{where} holds {dtype}, which is read as a count of those ticks"
            cure = "convert it to numbers in one unit, as with .dt.total_seconds()"
            return warn(SparsetcWarning(problem, cure))


def _frame_values(frame: Any) -> Any:
    for name, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        try:
            column.dropna().astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"column {name!r} of X is not numeric ({error}); encode it or drop it"
            ) from error
    if any(dtype == np.dtype(object) for dtype in frame.dtypes):
        return frame.to_numpy(dtype=float, na_value=np.nan)
    return frame


def _exact_float_type(X: Matrix) -> type:
    if X.dtype.itemsize <= 2 or (X.dtype.kind == "f" and X.dtype.itemsize == 4):
        return np.float32
    if X.dtype.kind in "iu" and max(int(X.max()), -int(X.min())) <= FLOAT32_EXACT_INTEGERS:
        return np.float32
    return np.float64


def _check_finite(X: Matrix, names: Any) -> None:
    if X.dtype.kind != "f":
        return
    values = X.data[:, None] if sp.issparse(X) else X
    limit = min(LARGEST_VALUE, float(np.finfo(X.dtype).max))
    for rows in row_blocks(values):
        block = values[rows]
        if _is_within(block, limit):
            continue
        row, column = np.argwhere(~(np.abs(block) <= limit))[0]
        value, row = block[row, column], row + rows.start
        if sp.issparse(X):
            row, column = np.searchsorted(X.indptr, row, side="right") - 1, X.indices[row]
        where = f"row {row}, column {column if names is None else repr(list(names)[column])}"
        if np.isfinite(value):
            raise InputError(f"{where} of X is {value:g}, too large to square; rescale or drop it")
        kind = "NaN" if np.isnan(value) else "infinity"
        raise InputError(f"{where} of X is {kind}; impute or drop it")


def _is_within(block: Array, limit: float) -> bool:
    if block.dtype == np.float16:  # NumPy compares these one by one, but their bits as vectors
        return bool((block.view(np.uint16) & 0x7FFF).max() <= np.float16(limit).view(np.uint16))
    return bool(-limit <= block.min() and block.max() <= limit)


def squared_norms(X: Matrix) -> Array:
    if isinstance(X, StoredRows):
        return np.concatenate([squared_norms(X[rows]) for rows in row_blocks(X)])
    if sp.issparse(X):
        squares = np.square(X.data, dtype=np.float64)
        return sp.csr_array((squares, X.indices, X.indptr), shape=X.shape).sum(axis=1)
    return np.einsum("ij,ij->i", X, X, dtype=np.float64)


def in_metric(X: Matrix, metric: str) -> Matrix:
    """The rows that the models see: scaled to unit length under cosine. Empty rows stay empty."""
    if metric != "cosine" or (isinstance(X, StoredRows) and X.scales is not None):
        return X
    norms = np.sqrt(squared_norms(X))
    norms[norms == 0] = 1
    if np.abs(norms - 1).max() <= 4 * np.finfo(X.dtype).eps:
        return X
    if sp.issparse(X):
        data = (X.data / np.repeat(norms, np.diff(X.indptr))).astype(X.dtype)
        return sp.csr_array((data, X.indices, X.indptr), shape=X.shape)
    if isinstance(X, StoredRows):
        return StoredRows(X.values, (1 / norms).astype(np.float32))
    unit = np.empty(X.shape, np.float32 if is_mapped(X) else X.dtype)
    return np.divide(X, norms[:, None], out=unit, casting="same_kind")


def rows_as_stored(X: Matrix, rows: Array) -> Matrix:
    """`X[rows]`, no wider than X is stored."""
    return X.taken(rows) if isinstance(X, StoredRows) else X[rows]


def stored_like(rows: Matrix, X: Matrix) -> Matrix:
    """`rows`, sparse if X is and dense if X is."""
    if sp.issparse(rows) == sp.issparse(X):
        return rows
    return sp.csr_array(rows[:]) if sp.issparse(X) else rows.toarray()


def column_means(X: Matrix) -> Array:
    if sp.issparse(X):
        return np.bincount(X.indices, X.data, X.shape[1]) / X.shape[0]
    if isinstance(X, StoredRows):
        return np.sum([X[rows].sum(axis=0, dtype=float) for rows in row_blocks(X)], axis=0) / len(X)
    return X.mean(axis=0, dtype=np.float64)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """They start on a cache line. A vector that straddles two takes twice as long to load."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def rounded_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def read_only(array: Array) -> Array:
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view


def for_kernels(X: Matrix) -> Any:
    """X as kernels take it. Always read-only, so that one compilation serves both kinds."""
    if sp.issparse(X):
        X = with_short_indices(X)
        return read_only(X.indptr), read_only(X.indices), read_only(X.data)
    return in_one_type(X)[0]


def in_one_type(*matrices: Matrix) -> list[Any]:
    """As `for_kernels`, for rows that a kernel compares. It is then compiled for few types.

    Sparse rows are rounded to the type of the first. Dense ones are neither rounded nor copied.
    """
    if sp.issparse(matrices[0]):
        return [for_kernels(_rounded(each, matrices[0].dtype)) for each in matrices]
    precision = np.result_type(*(each.dtype for each in matrices))
    parts = [(X.values, X.scales) if isinstance(X, StoredRows) else (X, None) for X in matrices]
    if all(values.dtype == precision and values.flags.c_contiguous for values, _ in parts):
        return [read_only(values) for values, _ in parts]
    return [any_rows(values, scales, precision) for values, scales in parts]


def _rounded(X: Matrix, dtype: Any) -> Matrix:
    if X.dtype == dtype:
        return X
    data = X.data.astype(np.float64).clip(np.finfo(dtype).min, np.finfo(dtype).max).astype(dtype)
    return sp.csr_array((data, X.indices, X.indptr), shape=X.shape)


def with_short_indices(X: Matrix) -> Matrix:
    """A CSR array whose indices are int32, if they can be."""
    if X.indices.dtype == X.indptr.dtype == np.int32 or max(X.nnz, *X.shape) >= 2**31:
        return X
    return sp.csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)


def widened(X: Matrix) -> Matrix:
    """X as an ordinary array, for code that is not ours. This copies narrow rows whole."""
    return X[:] if isinstance(X, StoredRows) else X
