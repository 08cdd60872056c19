"""Drop the empty columns of very wide sparse data, since every column costs time and memory."""

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix, squared_norms

MOST_IDLE_COLUMNS = 1 << 20  # as many as a hashing vectoriser leaves; they cost tens of MB


def used_columns(X: Matrix) -> Array | None:
    """The columns that hold a value, or None unless it pays to drop the others."""
    if not sp.issparse(X) or X.shape[1] <= MOST_IDLE_COLUMNS:
        return None
    used = np.unique(X.indices)
    return used if X.shape[1] - len(used) > MOST_IDLE_COLUMNS else None


def narrowed(X: Matrix, kept: Array) -> Matrix:
    """The `kept` columns, and a last one with the length of the rest of each row.

    That keeps each new row's distances to the fitted rows, whose rest is empty.
    """
    X = sp.coo_array(X)
    inside = np.isin(X.col, kept, kind="sort")
    rest = sp.csr_array((X.data[~inside], (X.row[~inside], X.col[~inside])), X.shape)
    columns = np.searchsorted(kept, X.col[inside]).astype(X.row.dtype)
    known = sp.csr_array((X.data[inside], (X.row[inside], columns)), (X.shape[0], len(kept)))
    lengths = np.sqrt(squared_norms(rest)).astype(np.result_type(X.dtype, np.float32))
    return sp.hstack([known, sp.csr_array(lengths[:, None])], format="csr")
