"""The degree-2 expansion φ(x) = [1, √2 x_i, x_i², √2 x_i x_j], for which φ(x)ᵀφ(z) = (xᵀz + 1)².

With u = [1, x], its terms are the upper triangle of u uᵀ, row by row.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.jit import kernel
from sparsetc._runtime.matrix import Array, Matrix


def count_terms(n_values: Any) -> Any:
    """The terms that so many values give; for a number, or for each of an array."""
    return (n_values + 1) * (n_values + 2) // 2


def count_nonzero_terms(X: Matrix) -> int:
    per_row = np.diff(X.indptr) if sp.issparse(X) else np.count_nonzero(X, axis=1)
    return int(count_terms(per_row.astype(float)).sum())


def expand_dense(X: Matrix) -> Array:
    """φ of each row, in float32."""
    n, width = X.shape
    terms = np.empty((n, count_terms(width)), np.float32)
    U = np.ones((n, width + 1))
    U[:, 1:] = X.toarray() if sp.issparse(X) else X
    _fill_dense(U, terms)
    return terms


def expand_sparse(X: Matrix) -> Matrix:
    """φ of each row, as a float32 CSR array."""
    n, width = X.shape
    U = sp.hstack([sp.csr_array(np.ones((n, 1))), sp.csr_array(X)], format="csr")
    U.sort_indices()
    starts, columns = U.indptr.astype(np.int64), U.indices.astype(np.int64)
    indptr = np.append(0, np.cumsum(count_terms(np.diff(starts) - 1)))
    indices, data = np.empty(indptr[-1], np.int64), np.empty(indptr[-1], np.float32)
    _fill_sparse(starts, columns, U.data.astype(float), width + 1, indices, data)
    return sp.csr_array((data, indices, indptr), shape=(n, count_terms(width)))


@kernel
def _fill_dense(U: Array, terms: Array) -> None:
    for row in range(len(U)):
        term = 0
        for i in range(U.shape[1]):
            for j in range(i, U.shape[1]):
                terms[row, term] = U[row, i] * U[row, j] * (1.0 if i == j else np.sqrt(2.0))
                term += 1


@kernel
def _fill_sparse(
    indptr: Array, columns: Array, values: Array, width: int, terms: Array, data: Array
) -> None:
    entry = 0
    for row in range(len(indptr) - 1):
        for a in range(indptr[row], indptr[row + 1]):
            i = columns[a]
            for b in range(a, indptr[row + 1]):
                terms[entry] = i * width - i * (i + 1) // 2 + columns[b]
                data[entry] = values[a] * values[b] * (1.0 if a == b else np.sqrt(2.0))
                entry += 1
