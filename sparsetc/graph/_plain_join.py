"""Offer a cell's rows to a few visitors without codes, which take longer to make than to use."""

from typing import Any

import numpy as np

from sparsetc._runtime.dense import LANES, column_count, prefetch_values, put, values_at
from sparsetc._runtime.jit import inlined_kernel, inner_kernel
from sparsetc._runtime.lanes import difference, lane_sum
from sparsetc._runtime.matrix import Array
from sparsetc.graph._join import Lists, offer_locked
from sparsetc.graph._offers import dense_distance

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
            for slot in range(0, len(batch), 4):
                distances = _four_distances(wide, slot, X, row, whole)
                for lane, visitor in enumerate(batch[slot : slot + 4]):
                    least = distances[lane] * (1 - ROUNDING)
                    if not keys[visitor, keys.shape[1] - 1] < least < np.inf:
                        distance = dense_distance(Q, visitor, X, row)
                        offer_locked(ids, keys, lists.locks, visitor, row, distance)


@inlined_kernel
def _four_distances(Q: Array, first: int, X: Any, row: int, n_columns: int) -> Any:
    """Squared distances over the first columns. Four sums do not wait for each other."""
    values = values_at(X, row, 0)
    a, b = _squares(Q, first, 0, values), _squares(Q, first + 1, 0, values)
    c, d = _squares(Q, first + 2, 0, values), _squares(Q, first + 3, 0, values)
    for column in range(LANES, n_columns, LANES):
        values = values_at(X, row, column)
        a, b = a + _squares(Q, first, column, values), b + _squares(Q, first + 1, column, values)
        c = c + _squares(Q, first + 2, column, values)
        d = d + _squares(Q, first + 3, column, values)
    return lane_sum(a), lane_sum(b), lane_sum(c), lane_sum(d)


@inlined_kernel
def _squares(Q: Array, query: int, column: int, values: Any) -> Any:
    offsets = difference(values_at(Q, query, column), values)
    return offsets * offsets
