"""Kernels for α_i, the weights with which a row's neighbours predict it (eq. 14).

With G the Gram matrix of the offsets x_j − x_i, eq. 14 equals z / Σz where (G + λI) z = 1.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.dense import LANES, column_count, prefetch_values, put, value_at, values_at
from sparsetc._runtime.jit import kernel, summing_kernel
from sparsetc._runtime.lanes import in_float64
from sparsetc._runtime.matrix import Array, Matrix, for_kernels, in_one_type
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.threads import map_ranges, thread_count

LINEAR = 0.0  # the `bandwidth` of a model without a kernel
OWN_RADIUS = -1.0  # the `bandwidth` that stands for each row's largest squared offset
SMALLEST_RIDGE = 1e-14  # times trace(G): below it, G + λI is singular in float64
WORK_PER_TASK = 2e7


def local_weights(
    X: Matrix, Q: Matrix, edges: Any, reg: float, *, relative: bool, bandwidth: float = LINEAR
) -> Any:
    """Row i holds α for row i of Q, on the rows of X that the CSR array `edges` gives it."""
    degree = max(1, int(np.diff(edges.indptr).max()))
    require_memory(
        8 * degree * (degree + (0 if sp.issparse(X) else X.shape[1])) * thread_count(),
        f"the local model of a row with {degree:,} neighbours",
        "use fewer neighbours, or neighborhood='directed'",
    )
    alpha = np.empty(edges.nnz)
    settings = (float(reg), bool(relative), float(bandwidth))
    arguments = (*in_one_type(X, Q), *for_kernels(edges)[:2], settings, alpha)

    def fill(start: int, stop: int) -> None:
        if sp.issparse(X):
            _sparse_rows(start, stop, *arguments, np.zeros(X.shape[1], np.int32))
        else:
            _dense_rows(start, stop, *arguments)

    typical = max(1.0, edges.nnz / Q.shape[0])
    step = max(1, int(WORK_PER_TASK / (typical**2 * (typical + 16))))
    map_ranges(fill, Q.shape[0], step=step, stage="fitting local models")
    return sp.csr_array((alpha, edges.indices, edges.indptr), shape=edges.shape)


@kernel
def _widest(start: int, stop: int, indptr: Array) -> int:
    widest = 0
    for row in range(start, stop):
        widest = max(widest, indptr[row + 1] - indptr[row])
    return widest


@kernel
def _dense_rows(
    start: int,
    stop: int,
    X: Any,
    Q: Any,
    indptr: Array,
    indices: Array,
    settings: Any,
    alpha: Array,
) -> None:
    widest = _widest(start, stop, indptr)
    n_columns, whole = column_count(X), column_count(X) // LANES * LANES
    offsets, gram = np.empty((widest, n_columns)), np.empty((widest, widest))
    for row in range(start, stop):
        first, k = indptr[row], indptr[row + 1] - indptr[row]
        for j in range(k):
            neighbor = indices[first + j]
            prefetch_values(X, indices[min(first + k + j, len(indices) - 1)])
            for column in range(0, whole, LANES):
                theirs = in_float64(values_at(X, neighbor, column))
                put(offsets, j, column, theirs - values_at(Q, row, column))
            for column in range(whole, n_columns):
                value = np.float64(value_at(X, neighbor, column))
                offsets[j, column] = value - np.float64(value_at(Q, row, column))
        _solve_row(offsets, gram, settings, alpha[first : first + k])


@kernel
def _sparse_rows(
    start: int,
    stop: int,
    X: Any,
    Q: Any,
    indptr: Array,
    indices: Array,
    settings: Any,
    alpha: Array,
    slots: Array,
) -> None:
    """The offsets are laid out densely, on just the columns that the neighbourhood uses."""
    (x_indptr, x_columns, x_values), (q_indptr, q_columns, q_values) = X, Q
    widest = _widest(start, stop, indptr)
    gram = np.empty((widest, widest))
    for row in range(start, stop):
        neighbors = indices[indptr[row] : indptr[row + 1]]
        own = slice(q_indptr[row], q_indptr[row + 1])
        used = _number_columns(q_columns[own], slots, 0)
        for neighbor in neighbors:
            used = _number_columns(
                x_columns[x_indptr[neighbor] : x_indptr[neighbor + 1]], slots, used
            )
        offsets = np.zeros((len(neighbors), used))
        for j, neighbor in enumerate(neighbors):
            for entry in range(own.start, own.stop):
                offsets[j, slots[q_columns[entry]] - 1] -= q_values[entry]
            for entry in range(x_indptr[neighbor], x_indptr[neighbor + 1]):
                offsets[j, slots[x_columns[entry]] - 1] += x_values[entry]
        for column in q_columns[own]:
            slots[column] = 0
        for neighbor in neighbors:
            for column in x_columns[x_indptr[neighbor] : x_indptr[neighbor + 1]]:
                slots[column] = 0
        _solve_row(offsets, gram, settings, alpha[indptr[row] : indptr[row + 1]])


@kernel
def _number_columns(columns: Array, slots: Array, used: int) -> int:
    for column in columns:
        if slots[column] == 0:
            used += 1
            slots[column] = used
    return used


@summing_kernel
def _solve_row(offsets: Array, gram: Array, settings: Any, alpha: Array) -> None:
    reg, relative, bandwidth = settings
    k = len(alpha)
    for i in range(k):
        for j in range(i + 1):
            total = 0.0
            for column in range(offsets.shape[1]):
                total += offsets[i, column] * offsets[j, column]
            gram[i, j] = total
    if bandwidth != LINEAR:
        _to_gaussian(gram, k, bandwidth)
    trace = 0.0
    for i in range(k):
        trace += gram[i, i]
    if trace == 0:  # every neighbour is a copy of the row
        alpha[:] = 1.0 / max(k, 1)
        return
    _solve_for_ones(gram, max(reg * trace / k if relative else reg, SMALLEST_RIDGE * trace), alpha)
    total = alpha.sum()
    for i in range(k):
        alpha[i] /= total


@kernel
def _to_gaussian(gram: Array, k: int, bandwidth: float) -> None:
    """G_jk = K(j,k) − K(i,j) − K(i,k) + K(i,i): the offsets' Gram matrix in feature space."""
    if bandwidth == OWN_RADIUS:
        bandwidth = 1e-300
        for i in range(k):
            bandwidth = max(bandwidth, gram[i, i])
    for i in range(k):
        for j in range(i):
            gram[i, j] = np.expm1(-max(gram[i, i] + gram[j, j] - 2 * gram[i, j], 0.0) / bandwidth)
    for i in range(k):
        gram[i, i] = -2 * np.expm1(-gram[i, i] / bandwidth)
        for j in range(i):
            gram[i, j] += 0.5 * (gram[i, i] + gram[j, j])


@kernel
def _solve_for_ones(gram: Array, ridge: float, z: Array) -> None:
    """Solve (G + ridge I) z = 1 by Cholesky, in G's lower triangle. Pivots are kept inverted."""
    k = len(z)
    for i in range(k):
        pivot, rest = gram[i, i] + ridge, 1.0
        for j in range(i):
            total = gram[i, j]
            for m in range(j):
                total -= gram[i, m] * gram[j, m]
            gram[i, j] = total = total * gram[j, j]
            pivot -= total * total
            rest -= total * z[j]
        gram[i, i] = 1.0 / np.sqrt(max(pivot, ridge))  # only rounding takes it below the ridge
        z[i] = rest * gram[i, i]
    for i in range(k - 1, -1, -1):
        z[i] *= gram[i, i]
        for j in range(i):
            z[j] -= gram[i, j] * z[i]
