"""Kernels that measure a pair of rows, and keep each query's nearest among those offered to it.

A distance is measured from the offsets, in float64. Each query's results are two sorted rows, `ids`
and `keys` (squared distances); ties go to the lower row number.
"""

from typing import Any

import numpy as np

from sparsetc._runtime.dense import (
    HALF,
    LANES,
    SIGNED,
    UNSIGNED,
    column_count,
    packed_as,
    packed_kind,
    value_at,
    values_at,
)
from sparsetc._runtime.jit import inlined_kernel, inner_kernel
from sparsetc._runtime.lanes import in_float64, lane_sum, spread
from sparsetc._runtime.matrix import Array

KEY_SPLITTER = 2.0**20 + 1


@inner_kernel
def offer(ids: Array, keys: Array, query: int, row: int, squared_distance: float) -> None:
    # Dropping the last 20 bits keeps ties tied when X is rescaled, or summed in another order.
    split = squared_distance * KEY_SPLITTER
    key = split - (split - squared_distance)
    own, one = np.uint64(query), np.uint64(1)
    place = np.uint64(ids.shape[1] - 1)
    if key > keys[own, place] or (key == keys[own, place] and row > ids[own, place]):
        return
    if is_listed(ids, query, row):
        return
    while place > 0:
        before, theirs = keys[own, place - one], ids[own, place - one]
        if not (key < before or (key == before and row < theirs)):
            break
        keys[own, place], ids[own, place] = before, theirs
        place -= one
    keys[own, place], ids[own, place] = key, row


@inlined_kernel
def is_listed(ids: Array, query: int, row: int) -> bool:
    listed = False
    for slot in range(np.uint64(ids.shape[1])):
        listed |= ids[np.uint64(query), slot] == np.int32(row)
    return listed


@inner_kernel
def dense_distance(Q: Any, query: int, X: Any, row: int) -> float:
    # Telling the kinds apart for each vector would triple the time.
    kind = packed_kind(X) if packed_kind(X) == packed_kind(Q) else -1
    if kind == HALF:
        return _distance(packed_as(Q, HALF), query, packed_as(X, HALF), row)
    if kind == SIGNED:
        return _distance(packed_as(Q, SIGNED), query, packed_as(X, SIGNED), row)
    if kind == UNSIGNED:
        return _distance(packed_as(Q, UNSIGNED), query, packed_as(X, UNSIGNED), row)
    return _distance(Q, query, X, row)


@inlined_kernel
def _distance(Q: Any, query: int, X: Any, row: int) -> float:
    squares, whole = spread(0.0), column_count(X) // LANES * LANES
    for column in range(0, whole, LANES):
        offsets = in_float64(values_at(Q, query, column)) - values_at(X, row, column)
        squares = squares + offsets * offsets
    total = lane_sum(squares)
    for column in range(whole, column_count(X)):
        offset = np.float64(value_at(Q, query, column)) - np.float64(value_at(X, row, column))
        total += offset * offset
    return total


@inner_kernel
def sparse_distance(Q: Any, query: int, X: Any, row: int) -> float:
    (q_indptr, q_columns, q_values), (indptr, columns, values) = Q, X
    a, a_end, b, b_end = q_indptr[query], q_indptr[query + 1], indptr[row], indptr[row + 1]
    total = 0.0
    while a < a_end or b < b_end:
        take_a = b == b_end or (a < a_end and q_columns[a] <= columns[b])
        take_b = a == a_end or (b < b_end and columns[b] <= q_columns[a])
        offset = 0.0
        if take_a:
            offset += q_values[a]
            a += 1
        if take_b:
            offset -= values[b]
            b += 1
        total += offset * offset
    return total


@inner_kernel
def rank_dense(
    X: Any, Q: Any, query_rows: Array, offers: Array, skip_self: bool, ids: Array, keys: Array
) -> None:
    """Measure and sort the candidates that another engine found; −1 is no candidate."""
    for query, own in enumerate(query_rows):
        for row in offers[query]:
            if row >= 0 and not (skip_self and row == own):
                offer(ids, keys, query, row, dense_distance(Q, own, X, row))


@inner_kernel
def rank_sparse(
    X: Any, Q: Any, query_rows: Array, offers: Array, skip_self: bool, ids: Array, keys: Array
) -> None:
    """As `rank_dense`."""
    for query, own in enumerate(query_rows):
        for row in offers[query]:
            if row >= 0 and not (skip_self and row == own):
                offer(ids, keys, query, row, sparse_distance(Q, own, X, row))
