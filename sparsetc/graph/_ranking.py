"""Rank a few thousand rows by their distance from each query, as 8-bit codes estimate it.

A key is an estimate whose lowest bits are replaced by the row's position. No two keys are equal,
so a key's rank is the count of those below it, which needs no branches.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from sparsetc._runtime.dense import LANES, put, value_at, values_at
from sparsetc._runtime.jit import inner_kernel, intrinsic
from sparsetc._runtime.lanes import lane_min, not_above, nth_smallest, smaller, spread
from sparsetc._runtime.matrix import Array, aligned_zeros, rounded_up
from sparsetc._runtime.simd import as_vector
from sparsetc.graph._byte_products import BLOCK, VISITORS, block_products
from sparsetc.graph._codes import LENGTH, STEP, Workspace, encode, estimates, interleave
from sparsetc.graph._masks import CHUNK, bit_count, lowest_bit

MOST_CANDIDATES = 4096  # their positions take 12 bits of a key, and leave it a precision of 0.05%
LARGEST_KEY = 1e38
SMALLEST_KEY = 1e-37  # smaller floats are slow, and an estimate may even be negative


class Keys(NamedTuple):
    """Room for the keys of a block of queries, and for those that are being ranked."""

    values: Array
    taken: Array
    in_order: Array


def new_keys(n_candidates: int) -> Keys:
    values = aligned_zeros((BLOCK, rounded_up(n_candidates, CHUNK)), np.float32)
    return Keys(values, *np.zeros((2, 1, values.shape[1] + LANES), np.float32))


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


@intrinsic
def position_of(_: Any, key: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.zext(builder.bitcast(arguments[0], ir.IntType(32)), ir.IntType(64))
        return builder.and_(bits, bits.type(MOST_CANDIDATES - 1))

    return types.uint64(types.float32), generate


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
    for first in range(0, len(rows), BLOCK):
        count = min(BLOCK, len(rows) - first)
        encode(Q, rows[first:], count, origin, scale, work.visitors)
        fill_keys(work, count, len(candidates), LENGTH, keys.values)
        for slot in range(count):
            rank, last_rank = 0, first_rank + ranked.shape[1]
            while rank < last_rank:
                bound = bound_for(keys.values, slot, len(candidates), last_rank - rank)
                taken = take(keys, slot, len(candidates), bound)
                if rank + taken > first_rank:
                    sort_taken(keys, taken)
                    for place in range(max(first_rank, rank), min(last_rank, rank + taken)):
                        position = position_of(keys.in_order[0, place - rank])
                        ranked[first + slot, place - first_rank] = candidates[position]
                rank += taken


@inner_kernel
def fill_keys(work: Workspace, count: int, n_members: int, fact: int, values: Array) -> None:
    """A row of keys for each coded visitor: estimates if `fact` is LENGTH, and bounds if FLOOR."""
    own, theirs, products = work.visitors.facts, work.members.facts, work.products
    for start in range(0, n_members, BLOCK):
        for some in range(0, count, VISITORS):
            block_products(work.visitors.values, some, work.blocks, start // BLOCK, products)
            for visitor in range(VISITORS):
                slot = some + visitor
                step, length = value_at(own, STEP, slot), value_at(own, fact, slot)
                for lane in range(0, BLOCK, LANES):
                    rest = estimates(products, visitor, step, theirs, start, lane, fact)
                    put(values, slot, start + lane, _as_keys(rest + length, start + lane))
    for slot in range(count):
        for place in range(n_members, -(-n_members // CHUNK) * CHUNK):
            values[np.uint64(slot), np.uint64(place)] = np.inf


@inner_kernel
def bound_for(values: Array, slot: int, n_members: int, wanted: int) -> Any:
    """A bound that few more than `wanted` of the keys are within; or dozens, if more are wanted."""
    low = high = spread(np.float32(2 * LARGEST_KEY))
    for start in range(0, n_members, 2 * LANES):
        low = smaller(low, values_at(values, slot, start))
        high = smaller(high, values_at(values, slot, start + LANES))
    if wanted == 1:
        return lane_min(smaller(low, high))
    return nth_smallest(low, high, min(wanted, 2 * LANES) - 1)


@inner_kernel
def take(keys: Keys, slot: int, n_members: int, bound: Any) -> int:
    """Move the keys that are within the bound to `taken`. Returns their number."""
    values, row, count = keys.values, np.uint64(slot), np.uint64(0)
    for start in range(0, n_members, CHUNK):
        mask = np.uint64(0)
        for lane in range(0, CHUNK, LANES):
            mask |= not_above(values_at(values, slot, start + lane), bound) << np.uint64(lane)
        while mask:
            place = np.uint64(start + lowest_bit(mask))
            mask &= mask - np.uint64(1)
            keys.taken[0, count], values[row, place] = values[row, place], np.inf
            count += np.uint64(1)
    return np.intp(count)  # type: ignore[return-value]


@inner_kernel
def sort_taken(keys: Keys, count: int) -> None:
    """Into `in_order`."""
    taken = keys.taken
    for place in range(LANES):
        taken[0, np.uint64(count + place)] = np.inf
    for place in range(np.uint64(count)):
        rank = -1
        for start in range(0, count, LANES):
            rank += bit_count(not_above(values_at(taken, 0, start), taken[0, place]))
        keys.in_order[0, np.uint64(rank)] = taken[0, place]
