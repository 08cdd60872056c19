"""Rank a few thousand rows by their distance from each query, as 8-bit codes estimate it.

A key is an estimate whose lowest bits are replaced by the row's position. No two keys are equal,
so a key's rank is the count of those below it, which needs no branches.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from sparsetc._runtime.dense import LANES, put, values_at
from sparsetc._runtime.jit import inner_kernel, intrinsic
from sparsetc._runtime.lanes import lane_max, lane_min, not_above, smaller, spread
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.simd import as_vector
from sparsetc.graph._byte_products import BLOCK, VISITORS, block_products
from sparsetc.graph._codes import LENGTH, STEP, Workspace, encode, estimates, interleave
from sparsetc.graph._masks import lowest_bit

MOST_CANDIDATES = 4096  # their positions take 12 bits of a key, and leave it a precision of 0.05%
LARGEST_KEY = 1e38
SMALLEST_KEY = 1e-37  # smaller floats are slow, and an estimate may even be negative


class Keys(NamedTuple):
    """Room for the keys of a block of queries, and for those that are being ranked."""

    values: Array
    bits: Array
    nearest: Array


def new_keys(n_candidates: int) -> Keys:
    values = np.empty((BLOCK, -(-n_candidates // BLOCK) * BLOCK), np.float32)
    return Keys(values, values.view(np.int32), np.empty(values.shape[1] + LANES, np.int32))


@intrinsic
def _as_keys(_: Any, values: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        estimate, words = arguments[0], ir.VectorType(ir.IntType(32), LANES)
        for bound, within in ((LARGEST_KEY, "<"), (SMALLEST_KEY, ">")):
            bounds = as_vector(context, builder, ir.DoubleType()(bound), types.float64, values)
            inside = builder.fcmp_ordered(within, estimate, bounds)
            estimate = builder.select(inside, estimate, bounds)
        start = builder.trunc(arguments[1], words.element)
        start = builder.insert_element(words(None), start, words.element(0))
        places = builder.shuffle_vector(start, start, words(None))
        places = builder.add(places, words(list(range(LANES))))
        high = builder.and_(builder.bitcast(estimate, words), words([-MOST_CANDIDATES] * LANES))
        return builder.bitcast(builder.or_(high, places), estimate.type)

    return values(values, types.intp), generate


@inner_kernel
def rank_rows(
    X: Any,
    candidates: Array,
    Q: Any,
    rows: Array,
    origin: Array,
    scale: float,
    first_rank: int,
    work: Workspace,
    keys: Keys,
    ranked: Array,
) -> None:
    """Set ranked[i] to the `candidates` of X nearest to `rows[i]` of Q, from `first_rank` on."""
    encode(X, candidates, len(candidates), origin, scale, work.members)
    interleave(work.members, len(candidates), work.blocks)
    own, theirs = work.visitors.facts, work.members.facts
    for first in range(0, len(rows), BLOCK):
        count = min(BLOCK, len(rows) - first)
        encode(Q, rows[first:], count, origin, scale, work.visitors)
        for start in range(0, len(candidates), BLOCK):
            for some in range(0, count, VISITORS):
                block_products(
                    work.visitors.values, some, work.blocks, start // BLOCK, work.products
                )
                for visitor in range(VISITORS):
                    slot = some + visitor
                    step, length = own[STEP, slot], own[LENGTH, slot]
                    for lane in range(0, BLOCK, LANES):
                        rest = estimates(work.products, visitor, step, theirs, start, lane, LENGTH)
                        put(keys.values, slot, start + lane, _as_keys(rest + length, start + lane))
        for slot in range(count):
            _select(keys, slot, candidates, first_rank, ranked[first + slot])


@inner_kernel
def _select(keys: Keys, slot: int, candidates: Array, first_rank: int, ranked: Array) -> None:
    """Take out the nearest keys, some dozens at a time, until enough ranks are known."""
    values, nearest, last_rank = keys.values, keys.nearest, first_rank + len(ranked)
    width = -(-len(candidates) // LANES) * LANES
    for place in range(len(candidates), width):
        values[slot, place] = np.inf
    taken = 0
    while taken < last_rank:
        least = spread(np.float32(2 * LARGEST_KEY))
        for start in range(0, width, LANES):
            least = smaller(least, values_at(values, slot, start))
        bound = lane_min(least) if last_rank == 1 else lane_max(least)
        count = 0
        for start in range(0, width, LANES):
            mask = not_above(values_at(values, slot, start), bound)
            while mask:
                near = np.uint64(start + lowest_bit(mask))
                mask &= mask - np.uint64(1)
                nearest[np.uint64(count)], values[slot, near] = keys.bits[slot, near], np.inf
                count += 1
        if taken + count > first_rank:
            for place in range(count):
                key, below = nearest[place], np.int32(0)
                for other in range(np.uint64(count)):
                    below = np.int32(below + np.int32(nearest[other] < key))
                if first_rank <= taken + below < last_rank:
                    ranked[taken + below - first_rank] = candidates[key & (MOST_CANDIDATES - 1)]
        taken += count
