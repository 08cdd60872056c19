"""Fill empty lists from one cell. There is no limit to go by yet, so the codes must rank it."""

from typing import Any

import numpy as np

from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.prefetch import prefetch_list
from sparsetc.graph._byte_products import BLOCK
from sparsetc.graph._codes import FLOOR, Workspace, encode, interleave
from sparsetc.graph._offers import dense_distance, offer
from sparsetc.graph._ranking import (
    LARGEST_KEY,
    SMALLEST_KEY,
    Keys,
    bound_for,
    fill_keys,
    position_of,
    sort_taken,
    take,
)

KEY_ROUNDING = 1.001  # a key's lowest bits are a position


@inner_kernel
def seed_cell(
    X: Any,
    members: Array,
    Q: Any,
    visitors: Array,
    skip_self: bool,
    origin: Array,
    scale: float,
    work: Workspace,
    room: Keys,
    ids: Array,
    keys: Array,
) -> None:
    """Measure the members, lowest bound first, until no other can enter the visitor's list."""
    n_members, last = len(members), ids.shape[1] - 1
    encode(X, members, n_members, origin, scale, work.members)
    interleave(work.members, n_members, work.blocks)
    for first in range(0, len(visitors), BLOCK):
        count = min(BLOCK, len(visitors) - first)
        encode(Q, visitors[first:], count, origin, scale, work.visitors)
        fill_keys(work, count, n_members, FLOOR, room.values)
        for slot in range(count):
            prefetch_list(ids, keys, visitors[min(first + slot + 2, len(visitors) - 1)])
            visitor = np.intp(visitors[first + slot])
            limit: Any = np.float64(np.float32(2 * LARGEST_KEY))
            while True:
                bound = limit
                if keys[visitor, last] == np.inf:
                    bound = np.float64(bound_for(room.values, slot, n_members, last + 2))
                taken = take(room, slot, n_members, np.float32(bound))
                is_sorted = taken <= BLOCK  # more are near-copies, whose keys say nothing
                if is_sorted:
                    sort_taken(room, taken)
                for place in range(taken):
                    key = room.in_order[0, place] if is_sorted else room.taken[0, place]
                    row = np.intp(members[position_of(key)])
                    if key > limit or (skip_self and row == visitor):
                        continue
                    offer(ids, keys, visitor, row, dense_distance(Q, visitor, X, row))
                    reach = keys[visitor, last] * scale * scale + SMALLEST_KEY
                    # Nothing beats exact copies.
                    limit = min(limit, KEY_ROUNDING * reach) if keys[visitor, last] > 0 else 0.0
                if limit <= bound:
                    break
