"""The degree-2 expansion φ(x) = [1, √2 x_i, x_i², √2 x_i x_j], for which φ(x)ᵀφ(z) = (xᵀz + 1)².

With u = [1, x], its terms are the upper triangle of u uᵀ, row by row.
"""

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.jit import kernel
from sparsetc._runtime.matrix import Array, Matrix


def count_terms(n_values: Array | int) -> Array | int:
    return (n_values + 1) * (n_values + 2) // 2


def count_nonzero_terms(X: Matrix) -> int:
    per_row = np.diff(X.indptr) if sp.issparse(X) else np.count_nonzero(X, axis=1)
    return int(np.sum(count_terms(per_row.astype(float))))


def expand(X: Matrix) -> Matrix:
    """φ of each row, in float32; sparse if X is."""
    n, width = X.shape
    if not sp.issparse(X):
        terms = np.empty((n, int(count_terms(width))), np.float32)
        _expand_dense(np.hstack([np.ones((n, 1)), X]), terms)
        return terms
    indptr = np.append(0, np.cumsum(count_terms(np.diff(X.indptr).astype(np.int64))))
    indices, data = np.empty(indptr[-1], np.int64), np.empty(indptr[-1], np.float32)
    U = sp.hstack([sp.csr_array(np.ones((n, 1))), X], format="csr")
    U.sort_indices()
    _expand_sparse(
        U.indptr.astype(np.int64), U.indices.astype(np.int64), U.data, width + 1, indices, data
    )
    return sp.csr_array((data, indices, indptr), shape=(n, count_terms(width)))


@kernel
def _expand_dense(U: Array, terms: Array) -> None:
    for row in range(len(U)):
        term = 0
        for i in range(U.shape[1]):
            for j in range(i, U.shape[1]):
                terms[row, term] = U[row, i] * U[row, j] * (1.0 if i == j else np.sqrt(2.0))
                term += 1


@kernel
def _expand_sparse(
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
