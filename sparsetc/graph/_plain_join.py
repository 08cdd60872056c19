"""Offer a cell's rows to a few visitors without codes, which take longer to make than to use."""

from typing import Any

import numpy as np

from sparsetc._runtime.dense import LANES, column_count, prefetch_values, put, values_at
from sparsetc._runtime.jit import inlined_kernel, inner_kernel
from sparsetc._runtime.lanes import difference, lane_sum
from sparsetc._runtime.matrix import Array
from sparsetc.graph._join import Lists, offer_locked
from sparsetc.graph._scan import dense_distance

FEW_VISITORS = 16  # coding a row, twice, takes as long as comparing it with about this many
ROUNDING = 1e-3  # of a float32 sum of squares, even over 100,000 columns


@inner_kernel
def join_plainly(
    X: Any, members: Array, Q: Any, visitors: Array, lists: Lists, wide: Array
) -> None:
    """`wide` is room for FEW_VISITORS rows of Q, which has at least LANES columns."""
    ids, keys, whole = lists.ids, lists.keys, column_count(X) // LANES * LANES
    for first in range(0, len(visitors), FEW_VISITORS):
        batch = visitors[first : first + FEW_VISITORS]
        for slot, visitor in enumerate(batch):
            for column in range(0, whole, LANES):
                put(wide, slot, column, values_at(Q, visitor, column))
        for place, row in enumerate(members):
            prefetch_values(X, members[min(place + 2, len(members) - 1)])
            for slot, visitor in enumerate(batch):
                least = _partial_distance(wide, slot, X, row, whole) * (1 - ROUNDING)
                if not keys[visitor, keys.shape[1] - 1] < least < np.inf:
                    distance = dense_distance(Q, visitor, X, row)
                    offer_locked(ids, keys, lists.locks, visitor, row, distance)


@inlined_kernel
def _partial_distance(Q: Array, query: int, X: Any, row: int, n_columns: int) -> float:
    """The squared distance over the first columns, in the rows' own precision."""
    offsets = difference(values_at(Q, query, 0), values_at(X, row, 0))
    squares = offsets * offsets
    for column in range(LANES, n_columns, LANES):
        offsets = difference(values_at(Q, query, column), values_at(X, row, column))
        squares = squares + offsets * offsets
    return lane_sum(squares)
