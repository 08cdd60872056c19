"""Kernels for α_i, the weights with which a row's neighbours predict it (eq. 14).

With G the Gram matrix of the offsets x_j − x_i, eq. 14 equals z / Σz where (G + λI) z = 1.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.dense import LANES, column_count, prefetch_values, put, value_at, values_at
from sparsetc._runtime.jit import inner_kernel, kernel
from sparsetc._runtime.lanes import in_float64, lane_sum, spread
from sparsetc._runtime.matrix import (
    Array,
    Matrix,
    aligned_zeros,
    for_kernels,
    in_one_type,
    rounded_up,
)
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.threads import map_ranges, per_thread, thread_count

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

    shapes = (degree + 2, rounded_up(X.shape[1], LANES)), (degree, degree + 1)
    room = per_thread(lambda: [aligned_zeros(shape, np.float64) for shape in shapes])

    def fill(start: int, stop: int) -> None:
        if sp.issparse(X):
            _sparse_rows(
                start, stop, *arguments, np.zeros(X.shape[1], np.int32), np.empty(shapes[1])
            )
        else:
            _dense_rows(start, stop, *arguments, *room())

    typical = max(1.0, edges.nnz / Q.shape[0])
    step = max(1, int(WORK_PER_TASK / (typical**2 * (typical + 16))))
    map_ranges(fill, Q.shape[0], step=step, stage="fitting local models")
    return sp.csr_array((alpha, edges.indices, edges.indptr), shape=edges.shape)


@inner_kernel
def _dense_rows(
    start: int,
    stop: int,
    X: Any,
    Q: Any,
    indptr: Array,
    indices: Array,
    settings: Any,
    alpha: Array,
    offsets: Array,
    gram: Array,
) -> None:
    """The last row of `offsets` holds the row itself."""
    n_columns, whole, own = column_count(X), column_count(X) // LANES * LANES, len(offsets) - 1
    for row in range(start, stop):
        first, k = indptr[row], indptr[row + 1] - indptr[row]
        for column in range(0, whole, LANES):
            put(offsets, own, column, values_at(Q, row, column))
        for j in range(k):
            neighbor = indices[first + j]
            prefetch_values(X, indices[min(first + k + j, len(indices) - 1)])
            for column in range(0, whole, LANES):
                theirs = in_float64(values_at(X, neighbor, column))
                put(offsets, j, column, theirs - values_at(offsets, own, column))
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
    gram: Array,
) -> None:
    """The offsets are laid out densely, on just the columns that the neighbourhood uses."""
    (x_indptr, x_columns, x_values), (q_indptr, q_columns, q_values) = X, Q
    for row in range(start, stop):
        neighbors = indices[indptr[row] : indptr[row + 1]]
        own = slice(q_indptr[row], q_indptr[row + 1])
        used = _number_columns(q_columns[own], slots, 0)
        for neighbor in neighbors:
            used = _number_columns(
                x_columns[x_indptr[neighbor] : x_indptr[neighbor + 1]], slots, used
            )
        offsets = np.zeros((len(neighbors) + 1, -(-used // LANES) * LANES))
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


@inner_kernel
def _number_columns(columns: Array, slots: Array, used: int) -> int:
    for column in columns:
        if slots[column] == 0:
            used += 1
            slots[column] = used
    return used


@inner_kernel
def _solve_row(offsets: Array, gram: Array, settings: Any, alpha: Array) -> None:
    """`offsets` has a spare row, and zeros up to a whole vector. `gram` has a spare column."""
    reg, relative, bandwidth = settings
    k = len(alpha)
    for i in range(k):
        for j in range(0, i + 1, 2):
            even = odd = spread(0.0)
            for column in range(0, offsets.shape[1], LANES):
                own = values_at(offsets, i, column)
                even = even + own * values_at(offsets, j, column)
                odd = odd + own * values_at(offsets, j + 1, column)
            gram[i, j], gram[i, j + 1] = lane_sum(even), lane_sum(odd)
    if bandwidth != LINEAR:
        _to_gaussian(gram, k, bandwidth)
    trace = 0.0
    for i in range(k):
        trace += gram[i, i]
    if trace == 0:  # every neighbour is a copy of the row
        for i in range(k):
            alpha[i] = 1.0 / k
        return
    _solve_for_ones(gram, max(reg * trace / k if relative else reg, SMALLEST_RIDGE * trace), alpha)
    total = 0.0
    for i in range(k):
        total += alpha[i]
    for i in range(k):
        alpha[i] /= total


@inner_kernel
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


@inner_kernel
def _solve_for_ones(gram: Array, ridge: float, z: Array) -> None:
    """Solve (G + ridge I) z = 1 by Cholesky, in G's lower triangle. Pivots are kept inverted."""
    k = len(z)
    for i in range(np.uint64(k)):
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
        for j in range(np.uint64(i)):
            z[j] -= gram[np.uint64(i), j] * z[np.uint64(i)]
