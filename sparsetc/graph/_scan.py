"""Kernels that offer every member to every query.

Inner products are fast but cancel, so they only rule members out, with a margin for their rounding.
Whatever passes is measured.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsetc._runtime.dense import LANES, column_count, prefetch_values, put, value_at, values_at
from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.lanes import lane_sum, larger, not_above, smaller, spread
from sparsetc._runtime.matrix import Array, aligned_zeros
from sparsetc._runtime.strips import ROWS_AT_ONCE, strip_products
from sparsetc.graph._masks import lowest_bit
from sparsetc.graph._offers import dense_distance, offer, sparse_distance

MEMBERS_PER_TILE = 80 * ROWS_AT_ONCE  # their products then stay in the first-level cache
ROWS_AHEAD = 6
FLOAT32_EPS = 1.2e-7
FLOAT64_MARGIN = 1e-12
UNDERFLOW = 1e-30  # squared lengths are scaled to about 1, and those below this may be lost


class Tiles(NamedTuple):
    """Room for some members and for a strip of queries, as offsets from the first member.

    A member's last column is |x|²/2 and a query is (−q, 1), so that their product is half their
    squared distance, less |q|²/2.
    """

    members: Array
    queries: Array
    strip: Array
    products: Array
    limits: Array


def new_tiles(n_columns: int) -> Tiles:
    rows = (MEMBERS_PER_TILE, n_columns + 1), (LANES, n_columns + 1)
    strips = (n_columns + 1, LANES), (MEMBERS_PER_TILE + 1, LANES), (1, LANES)
    return Tiles(*(aligned_zeros(shape, np.float32) for shape in (*rows, *strips)))


@inner_kernel
def scan_dense(
    X: Any,
    members: Array,
    Q: Any,
    query_rows: Array,
    skip_self: bool,
    tiles: Tiles,
    ids: Array,
    keys: Array,
) -> None:
    """Offer the rows `members` of X to the rows `query_rows` of Q, which have a list each."""
    tile, queries, strip, products, limits = tiles
    d, last = column_count(X), ids.shape[1] - 1
    slack = (d + 8) * FLOAT32_EPS
    for start in range(0, len(members), MEMBERS_PER_TILE):
        count, origin = min(MEMBERS_PER_TILE, len(members) - start), members[start]
        typical = dense_distance(X, origin, X, members[start + count // 2])
        scale, longest = 1 / np.sqrt(typical) if typical > 0 else 1.0, 0.0
        for slot in range(count):
            prefetch_values(X, members[min(start + slot + ROWS_AHEAD, len(members) - 1)])
            length = _place(X, members[start + slot], X, origin, scale, tile, slot)
            tile[slot, d], longest = 0.5 * (1 - slack) * length, max(longest, length)
        is_done = True
        for first in range(0, len(query_rows), LANES):
            width, waiting, is_short = min(LANES, len(query_rows) - first), 0, False
            for lane in range(width):
                # Nothing beats exact copies. Without this, a million would take n² steps.
                if keys[first + lane, last] > 0:
                    waiting |= 1 << lane
                is_short |= keys[first + lane, last] == np.inf
                length = _place(Q, query_rows[first + lane], X, origin, scale, queries, lane)
                queries[lane, d], strip[d, lane] = (1 - slack) * length - UNDERFLOW, 1
                limits[0, lane] = (keys[first + lane, last] * scale * scale - queries[lane, d]) / 2
                for column in range(np.uint64(d)):
                    strip[column, np.uint64(lane)] = -queries[np.uint64(lane), column]
            if not waiting:
                continue
            is_done = False
            strip_products(tile, count, strip, products)
            if is_short:  # or most of the tile would enter the list in turn
                put(products, count, 0, _enough(products, count, last + 1 + skip_self))
                for lane in range(width):
                    margin = 2 * slack * (queries[lane, d] + longest) + 2 * UNDERFLOW
                    limits[0, lane] = min(limits[0, lane], products[count, lane] + margin)
            for slot in range(count):
                mask = (
                    np.int64(not_above(_finite(products, slot), values_at(limits, 0, 0))) & waiting
                )
                while mask:
                    lane = lowest_bit(mask)
                    mask &= mask - 1
                    query, own, row = first + lane, query_rows[first + lane], members[start + slot]
                    if not (skip_self and row == own):
                        offer(ids, keys, query, row, dense_distance(Q, own, X, row))
                        limit = (keys[query, last] * scale * scale - queries[lane, d]) / 2
                        limits[0, lane] = min(limits[0, lane], limit)
        if is_done:
            return


@inner_kernel
def _place(Q: Any, row: int, X: Any, origin: int, scale: float, tile: Array, slot: int) -> float:
    """Write (Q[row] − X[origin]) × scale into a float32 tile. Returns its squared length."""
    squares, whole = (
        spread(value_at(X, origin, 0) * np.float32(0)),
        column_count(X) // LANES * LANES,
    )
    for column in range(0, whole, LANES):
        values = (values_at(Q, row, column) - values_at(X, origin, column)) * scale
        put(tile, slot, column, values)
        squares = squares + values * values
    length = np.float64(lane_sum(squares))
    for column in range(whole, column_count(X)):
        value = (value_at(Q, row, column) - value_at(X, origin, column)) * scale
        tile[slot, column] = value
        length += value * value
    return length


@inner_kernel
def _finite(products: Array, slot: int) -> Any:
    """A row of products, with NaN for those that overflowed, which rule nothing out."""
    values = values_at(products, slot, 0)
    return values + (values - values)


@inner_kernel
def _enough(products: Array, count: int, wanted: int) -> Any:
    """For each query, a value that `wanted` of its products are not above: one in each group."""
    most = spread(np.float32(-np.inf))
    for group in range(wanted):
        least = spread(np.float32(np.inf))
        for slot in range(group, count, wanted):
            least = smaller(_finite(products, slot), least)
        most = larger(most, least)
    return most


@inner_kernel
def scan_sparse(
    X: Any,
    members: Array,
    by_column: Any,
    halves: Array,
    Q: Any,
    query_rows: Array,
    skip_self: bool,
    products: Array,
    ids: Array,
    keys: Array,
) -> None:
    """Offer every member to every query. `by_column` is the members' transpose, as CSR.

    `halves` holds each member's −|x|²/2, and `products` is room for as many.
    """
    (q_indptr, q_columns, q_values), (column_starts, holders, values) = Q, by_column
    last = ids.shape[1] - 1
    for query, own in enumerate(query_rows):
        for member in range(len(members)):
            products[member] = (1 - FLOAT64_MARGIN) * halves[member]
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
