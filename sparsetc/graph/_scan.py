"""Kernels that keep each query's nearest rows among the candidates offered to it.

Inner products are fast but cancel, so they only rule candidates out, with a margin for their
rounding. Whatever passes is measured again from its offsets, in float64. Each query's results are
two sorted rows, `ids` and `keys` (squared distances); ties go to the lower row number.
"""

from typing import Any

import numpy as np

from sparsetc._runtime.dense import LANES, column_count, prefetch_values, put, value_at, values_at
from sparsetc._runtime.jit import inner_kernel, kernel
from sparsetc._runtime.lanes import difference, in_float64, lane_sum, spread
from sparsetc._runtime.matrix import Array
from sparsetc.graph._masks import CHUNK, lowest_bit, passing

MEMBERS_PER_TILE = 512  # a tile of products then stays in the second-level cache
QUERIES_PER_TILE = 128
ROWS_AHEAD = 6
FLOAT32_EPS = 1.2e-7
FLOAT64_MARGIN = 1e-12
KEY_SPLITTER = 2.0**20 + 1


@inner_kernel
def offer(ids: Array, keys: Array, query: int, row: int, squared_distance: float) -> None:
    # Dropping the last 20 bits keeps ties tied when X is rescaled, or summed in another order.
    split = squared_distance * KEY_SPLITTER
    key = split - (split - squared_distance)
    place = last = ids.shape[1] - 1
    if key > keys[query, last] or (key == keys[query, last] and row > ids[query, last]):
        return
    for listed in range(ids.shape[1]):
        if ids[query, listed] == row:
            return
    while place > 0 and (
        key < keys[query, place - 1]
        or (key == keys[query, place - 1] and row < ids[query, place - 1])
    ):
        keys[query, place] = keys[query, place - 1]
        ids[query, place] = ids[query, place - 1]
        place -= 1
    keys[query, place] = key
    ids[query, place] = row


@inner_kernel
def dense_distance(Q: Any, query: int, X: Any, row: int) -> float:
    squares, whole = spread(0.0), column_count(X) // LANES * LANES
    for column in range(0, whole, LANES):
        offsets = in_float64(values_at(Q, query, column)) - values_at(X, row, column)
        squares = squares + offsets * offsets
    total = lane_sum(squares)
    for column in range(whole, column_count(X)):
        offset = np.float64(value_at(Q, query, column)) - np.float64(value_at(X, row, column))
        total += offset * offset
    return total


@kernel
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
def _place(X: Any, row: int, centre: Array, scale: float, tile: Array, slot: int) -> float:
    """Write a row into a float32 tile, in the tile's own frame. Returns its squared length."""
    squares, whole = spread(0.0), column_count(X) // LANES * LANES
    for column in range(0, whole, LANES):
        values = difference(values_at(X, row, column), values_at(centre, 0, column)) * scale
        put(tile, slot, column, values)
        squares = squares + values * values
    length = lane_sum(squares)
    for column in range(whole, column_count(X)):
        value = (value_at(X, row, column) - centre[0, column]) * scale
        tile[slot, column] = value
        length += value * value
    return length


@kernel
def _load_members(X: Any, rows: Array, centre: Array, shrink: float, tile: Array) -> float:
    """Centre and scale a tile on its own rows. The last column holds −|x|²/2."""
    centre[:] = 0.0
    sample = rows[:: max(1, len(rows) // 16)]
    for row in sample:
        prefetch_values(X, row)
    for row in sample:
        for column in range(column_count(X)):
            centre[0, column] += value_at(X, row, column)
    for column in range(column_count(X)):
        centre[0, column] /= len(sample)
    widest = 0.0
    for row in sample:
        widest = max(widest, _place(X, row, centre, 1.0, tile, 0))
    scale = 1.0 / np.sqrt(widest) if widest > 0 else 1.0
    for slot, row in enumerate(rows):
        prefetch_values(X, rows[min(slot + ROWS_AHEAD, len(rows) - 1)])
        tile[slot, column_count(X)] = -0.5 * shrink * _place(X, row, centre, scale, tile, slot)
    return scale


@inner_kernel
def _first_floor(products: Array, start: int, count: int, wanted: int, peaks: Array) -> Any:
    """A value that `wanted` of the products reach, and few more; −∞ if there are too few."""
    if count < 2 * len(peaks) or 3 * wanted > 2 * len(peaks):
        return np.float32(-np.inf)
    lanes = np.uint64(len(peaks))
    peaks[:] = -np.inf
    for first in range(np.uint64(start), np.uint64(start + count - len(peaks) + 1), lanes):
        for lane in range(lanes):
            value = products[first + lane]
            peaks[lane] = (
                value if (value > peaks[lane]) & (value < np.float32(np.inf)) else peaks[lane]
            )
    best = np.float32(-np.inf)
    for lane in range(lanes):
        peak, higher = peaks[lane], np.int32(0)
        for other in range(lanes):
            higher = np.int32(higher + np.int32(peaks[other] >= peak))
        best = max(best, peak if higher >= wanted else best)
    return best


@kernel
def scan_dense(
    X: Any,
    members: Array,
    Q: Any,
    query_rows: Array,
    queries: Array,
    skip_self: bool,
    ids: Array,
    keys: Array,
) -> None:
    """Offer the rows `members` of X to `queries`, which are positions in `query_rows`."""
    n_columns, last = column_count(X), ids.shape[1] - 1
    shrink = 1.0 - (n_columns + 8) * FLOAT32_EPS
    centre = np.empty((1, n_columns))
    member_tile = np.empty((min(MEMBERS_PER_TILE, len(members)), n_columns + 1), np.float32)
    query_tile = np.ones((min(QUERIES_PER_TILE, len(queries)), n_columns + 1), np.float32)
    lengths = np.empty(QUERIES_PER_TILE)
    products = np.empty(len(query_tile) * len(member_tile) + CHUNK, np.float32)
    peaks = np.empty(32 if last < 16 else 64, np.float32)
    for first_member in range(0, len(members), MEMBERS_PER_TILE):
        # Nothing beats exact copies, and without this a million copies would take n² steps.
        queries = np.array([query for query in queries if keys[query, last] > 0])
        if len(queries) == 0:
            return
        rows = members[first_member : first_member + MEMBERS_PER_TILE]
        scale = _load_members(X, rows, centre, shrink, member_tile)
        longest = -2.0 * member_tile[: len(rows), n_columns].min()
        for first_query in range(0, len(queries), QUERIES_PER_TILE):
            batch = queries[first_query : first_query + QUERIES_PER_TILE]
            for slot, query in enumerate(batch):
                prefetch_values(Q, query_rows[batch[min(slot + ROWS_AHEAD, len(batch) - 1)]])
                lengths[slot] = shrink * _place(
                    Q, query_rows[query], centre, scale, query_tile, slot
                )
            used = products[: len(batch) * len(rows)].reshape(len(batch), len(rows))
            np.dot(query_tile[: len(batch)], member_tile[: len(rows)].T, used)
            for slot, query in enumerate(batch):
                own, start = query_rows[query], slot * len(rows)
                floor = np.float32(0.5 * (lengths[slot] - keys[query, last] * scale * scale))
                if keys[query, last] == np.inf:  # or most of the tile would enter the list in turn
                    floor = _first_floor(products, start, len(rows), last + 1 + skip_self, peaks)
                    floor = np.float32(floor - 2 * (1 - shrink) * (lengths[slot] + longest))
                for first in range(0, len(rows), CHUNK):
                    mask = passing(products, start + first, floor)
                    while mask and first + lowest_bit(mask) < len(rows):
                        member = first + lowest_bit(mask)
                        mask &= mask - np.uint64(1)
                        row, product = rows[member], products[start + member]
                        if (skip_self and row == own) or -np.inf < product < floor:
                            continue
                        offer(ids, keys, query, row, dense_distance(Q, own, X, row))
                        reach = keys[query, last] * scale * scale
                        floor = max(floor, np.float32(0.5 * (lengths[slot] - reach)))


@kernel
def scan_sparse(
    X: Any,
    members: Array,
    by_column: Any,
    member_lengths: Array,
    Q: Any,
    query_rows: Array,
    skip_self: bool,
    ids: Array,
    keys: Array,
) -> None:
    """Offer every member to every query. `by_column` is the members' transpose, as CSR."""
    (q_indptr, q_columns, q_values), (column_starts, holders, values) = Q, by_column
    last = ids.shape[1] - 1
    halves = -0.5 * (1 - FLOAT64_MARGIN) * member_lengths
    products = np.empty(len(members))
    for query, own in enumerate(query_rows):
        products[:] = halves
        length = 0.0
        for entry in range(q_indptr[own], q_indptr[own + 1]):
            column, value = q_columns[entry], np.float64(q_values[entry])
            length += (1 - FLOAT64_MARGIN) * value * value
            for other in range(column_starts[column], column_starts[column + 1]):
                products[np.uint64(holders[np.uint64(other)])] += value * values[np.uint64(other)]
        floor = -np.inf
        for member in range(len(members)):
            if products[member] >= floor and not (skip_self and members[member] == own):
                row = members[member]
                offer(ids, keys, query, row, sparse_distance(Q, own, X, row))
                if keys[query, last] == 0:
                    break
                floor = 0.5 * (length - keys[query, last])


@kernel
def rank_dense(
    X: Any, Q: Any, query_rows: Array, offers: Array, skip_self: bool, ids: Array, keys: Array
) -> None:
    """Measure and sort the candidates that another engine found; −1 is no candidate."""
    for query, own in enumerate(query_rows):
        for row in offers[query]:
            if row >= 0 and not (skip_self and row == own):
                offer(ids, keys, query, row, dense_distance(Q, own, X, row))


@kernel
def rank_sparse(
    X: Any, Q: Any, query_rows: Array, offers: Array, skip_self: bool, ids: Array, keys: Array
) -> None:
    """As `rank_dense`."""
    for query, own in enumerate(query_rows):
        for row in offers[query]:
            if row >= 0 and not (skip_self and row == own):
                offer(ids, keys, query, row, sparse_distance(Q, own, X, row))
