"""Offer sparse queries the rows of their cells, a tile of 64 rows at a time.

A tile is dense in the columns that it uses, so each entry of a query is one vector multiply-add.
As in `_scan`, the float32 products only rule rows out.
"""

from typing import Any

import numpy as np

from sparsetc._runtime.jit import inner_kernel, kernel
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.simd import load, store
from sparsetc.graph._masks import CHUNK, lowest_bit, passing
from sparsetc.graph._offers import offer, sparse_distance
from sparsetc.graph._scan import FLOAT32_EPS, UNDERFLOW

LANES = (0,) * CHUNK
NO_ROW = -1e30
UNUSED, LENGTHS = 0, 1  # a tile's first slots: zeros for the columns that it lacks, and −|x|²/2


@inner_kernel
def _load_tile(X: Any, rows: Array, scale: float, shrink: float, slots: Array, tile: Array) -> None:
    indptr, columns, values = X
    tile[LENGTHS] = NO_ROW
    used = LENGTHS + 1
    for lane, row in enumerate(rows):
        length = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            column, value = columns[entry], np.float64(values[entry]) * scale
            if slots[column] == UNUSED:
                slots[column], tile[used] = used, 0.0
                used += 1
            tile[slots[column], lane] = value
            length += value * value
        tile[LENGTHS, lane] = -0.5 * shrink * length


@inner_kernel
def _forget_tile(X: Any, rows: Array, slots: Array) -> None:
    indptr, columns, _ = X
    for row in rows:
        for entry in range(indptr[row], indptr[row + 1]):
            slots[columns[entry]] = UNUSED


@kernel
def _packed(X: Any, rows: Array, scale: float) -> Any:
    """The rows side by side in float32, and their squared lengths."""
    indptr, columns, values = X
    starts = np.zeros(len(rows) + 1, np.uint64)
    for place, row in enumerate(rows):
        starts[place + 1] = starts[place] + np.uint64(indptr[row + 1] - indptr[row])
    new_columns, new_values = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32)
    lengths, used = np.zeros(len(rows)), 0
    for place, row in enumerate(rows):
        for entry in range(indptr[row], indptr[row + 1]):
            value = np.float64(values[entry]) * scale
            new_columns[used], new_values[used] = columns[entry], value
            lengths[place] += value * value
            used += 1
    return starts, new_columns, new_values, lengths


@kernel
def scan_sparse_cells(
    X: Any,
    n_columns: int,
    longest_row: int,
    scale: float,
    cells: Any,
    Q: Any,
    query_rows: Array,
    visits: Any,
    skip_self: bool,
    lanes: Any,
    ids: Array,
    keys: Array,
) -> int:
    """`cells` groups rows of X by cell, and `visits` positions in `query_rows`, as `grouped` does.

    Returns how many pairs passed the products, and were measured.
    """
    (cell_starts, members), (visit_starts, visitors) = cells, visits
    last, measured = ids.shape[1] - 1, 0
    shrink = 1.0 - (longest_row + 8) * FLOAT32_EPS
    slots = np.full(n_columns, UNUSED, np.uint32)
    tile = np.empty((LENGTHS + 1 + min(n_columns, CHUNK * longest_row), CHUNK), np.float32)
    tile[UNUSED] = 0.0
    products = np.empty(CHUNK, np.float32)
    for cell in range(len(cell_starts) - 1):
        queries = visitors[visit_starts[cell] : visit_starts[cell + 1]]
        starts, columns, values, lengths = _packed(Q, query_rows[queries], scale)
        halves = 0.5 * shrink * lengths - UNDERFLOW
        floors = (halves - 0.5 * keys[queries, last] * scale * scale).astype(np.float32)
        # Nothing beats exact copies, and without this a million copies would take n² steps.
        waiting = np.flatnonzero(keys[queries, last] > 0)
        n_waiting = len(waiting)
        for first in range(cell_starts[cell], cell_starts[cell + 1], CHUNK):
            if n_waiting == 0:
                break
            rows = members[first : min(first + CHUNK, cell_starts[cell + 1])]
            _load_tile(X, rows, scale, shrink, slots, tile)
            for place in range(n_waiting - 1, -1, -1):
                visitor = np.uint64(waiting[place])
                total = load(tile, LENGTHS, lanes)
                for entry in range(starts[visitor], starts[visitor + np.uint64(1)]):
                    total = total + values[entry] * load(tile, slots[columns[entry]], lanes)
                store(products, 0, total)
                mask = passing(products, 0, floors[visitor])
                if not mask:
                    continue
                query = queries[visitor]
                while mask and lowest_bit(mask) < len(rows):
                    lane, own = lowest_bit(mask), query_rows[query]
                    mask &= mask - np.uint64(1)
                    if not ((skip_self and rows[lane] == own) or products[lane] < floors[visitor]):
                        offer(ids, keys, query, rows[lane], sparse_distance(Q, own, X, rows[lane]))
                        floors[visitor] = halves[visitor] - 0.5 * keys[query, last] * scale * scale
                        measured += 1
                if keys[query, last] == 0:
                    n_waiting -= 1
                    waiting[place] = waiting[n_waiting]
            _forget_tile(X, rows, slots)
    return measured
