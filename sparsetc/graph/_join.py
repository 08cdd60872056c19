"""Offer two sets of rows to each other's lists: codes rule pairs out, and the rest are measured.

A pair is offered if its estimate is within a limit that was fixed before the round began. A list
keeps the nearest of whatever it is offered, in any order, so threads do not change the result.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsetc._runtime.dense import LANES, column_count, value_at, values_at
from sparsetc._runtime.jit import inlined_kernel, inner_kernel
from sparsetc._runtime.lanes import larger, not_above
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.prefetch import prefetch_list
from sparsetc.graph._byte_products import BLOCK, VISITORS, block_products
from sparsetc.graph._codes import (
    FLOOR,
    LIMIT,
    PAIRS_HELD,
    STEP,
    Codes,
    Workspace,
    encode,
    estimates,
    interleave,
)
from sparsetc.graph._locks import try_lock, unlock
from sparsetc.graph._masks import lowest_bit
from sparsetc.graph._offers import dense_distance, is_listed, offer
from sparsetc.graph._task import Found

MOST_MEMBERS = 2048  # coded at once; a larger cell is taken in parts
TO_VISITOR, TO_MEMBER = 1, 2


class Lists(NamedTuple):
    """A list for each row of Q. `limits` are their last keys, in the codes' units."""

    ids: Array
    keys: Array
    limits: Array
    locks: Array


def lists_of(found: Found, scale: float) -> Lists:
    ids, keys = found
    with np.errstate(over="ignore"):
        limits = (keys[:, -1] * scale * scale).astype(np.float32)
    limits[keys[:, -1] == 0] = -np.inf  # nothing beats exact copies
    return Lists(ids, keys, limits, np.zeros(len(ids), np.uint8))


@inner_kernel
def join_cell(
    X: Any,
    members: Array,
    Q: Any,
    visitors: Array,
    both_ways: bool,
    origin: Array,
    scale: float,
    lists: Lists,
    work: Workspace,
) -> int:
    """Offer the members to the visitors and, if Q is X, `both_ways`. Returns the pairs measured."""
    held = measured = 0
    for first_member in range(0, len(members), MOST_MEMBERS):
        rows = members[first_member : first_member + MOST_MEMBERS]
        encode(X, rows, len(rows), origin, scale, work.members)
        interleave(work.members, len(rows), work.blocks)
        for slot in range(len(rows)):
            work.members.facts[LIMIT, slot] = lists.limits[rows[slot]] if both_ways else -np.inf
        for first in range(0, len(visitors), BLOCK):
            batch, facts = visitors[first : first + BLOCK], work.visitors.facts
            for slot in range(len(batch)):
                facts[LIMIT, slot] = lists.limits[batch[slot]]
            encode(Q, visitors[first:], len(batch), origin, scale, work.visitors)
            for block in range(-(-len(rows) // BLOCK)):
                held = _collect(work.visitors, batch, rows, block, False, lists, work, held)
                if held >= PAIRS_HELD:
                    measured += _settle(X, Q, both_ways, lists, work.pairs, held)
                    held = 0
    return measured + _settle(X, Q, both_ways, lists, work.pairs, held)


@inner_kernel
def join_group(
    X: Any, rows: Array, origin: Array, scale: float, lists: Lists, work: Workspace
) -> int:
    """Offer the rows, which fit one block, to each other."""
    count = len(rows)
    for column in range(column_count(X)):
        origin[0, column] = value_at(X, rows[0], column)
    for slot in range(count):
        work.members.facts[LIMIT, slot] = lists.limits[rows[slot]]
    encode(X, rows, count, origin, scale, work.members)
    interleave(work.members, count, work.blocks)
    held = _collect(work.members, rows, rows, 0, True, lists, work, 0)
    return _settle(X, X, True, lists, work.pairs, held)


@inner_kernel
def _collect(
    codes: Codes,
    visitors: Array,
    members: Array,
    block: int,
    same_rows: bool,
    lists: Lists,
    work: Workspace,
    held: int,
) -> int:
    """Add the pairs of the visitors and one block of members that may enter a list."""
    own, theirs, start = codes.facts, work.members.facts, block * BLOCK
    one = np.uint64(1)
    present = (one << np.uint64(min(BLOCK, len(members) - start))) - one
    for first in range(0, len(visitors), VISITORS):
        block_products(codes.values, first, work.blocks, block, work.products)
        for slot in range(first, min(first + VISITORS, len(visitors))):
            step, floor, limit = own[STEP, slot], own[FLOOR, slot], own[LIMIT, slot]
            low = estimates(work.products, slot - first, step, theirs, start, 0, FLOOR) + floor
            high = estimates(work.products, slot - first, step, theirs, start, LANES, FLOOR) + floor
            lows, highs = values_at(theirs, LIMIT, start), values_at(theirs, LIMIT, start + LANES)
            mask = _mask(low, high, larger(lows, limit), larger(highs, limit)) & present
            if same_rows:
                mask &= (one << np.uint64(slot)) - one
            if not mask:
                continue
            to_visitor, to_member = _mask(low, high, limit, limit), _mask(low, high, lows, highs)
            visitor = visitors[slot]
            if mask & to_visitor:
                prefetch_list(lists.ids, lists.keys, visitor)
            while mask:
                lane = np.uint64(lowest_bit(mask))
                mask &= mask - one
                member = members[np.uint64(start) + lane]
                sides = (to_visitor >> lane & one) | (to_member >> lane & one) << one
                work.pairs[held, 0], work.pairs[held, 1] = visitor, member
                work.pairs[held, 2] = sides
                held += 1
                if sides > one:
                    prefetch_list(lists.ids, lists.keys, member)
    return held


@inlined_kernel
def _mask(low: Any, high: Any, low_limits: Any, high_limits: Any) -> Any:
    return not_above(low, low_limits) | not_above(high, high_limits) << np.uint64(LANES)


@inner_kernel
def _settle(X: Any, Q: Any, both_ways: bool, lists: Lists, pairs: Array, held: int) -> int:
    """Measure the held pairs that are not yet listed, and offer them. Returns their number."""
    ids, keys, locks, measured = lists.ids, lists.keys, lists.locks, 0
    for pair in range(held):
        visitor, member, sides = np.intp(pairs[pair, 0]), np.intp(pairs[pair, 1]), pairs[pair, 2]
        # Without the lock a row that is being moved may be missed, which `offer` then notices.
        to_visitor = sides & TO_VISITOR and not is_listed(ids, visitor, member)
        to_member = both_ways and sides & TO_MEMBER and not is_listed(ids, member, visitor)
        if not (to_visitor or to_member) or (both_ways and visitor == member):
            continue
        distance = dense_distance(Q, visitor, X, member)
        measured += 1
        if to_visitor:
            offer_locked(ids, keys, locks, visitor, member, distance)
        if to_member:
            offer_locked(ids, keys, locks, member, visitor, distance)
    return measured


@inlined_kernel
def offer_locked(
    ids: Array, keys: Array, locks: Array, query: int, row: int, distance: float
) -> None:
    # The last key only falls, so a stale one is safe. The slack is for `offer`'s rounding.
    if distance <= keys[query, keys.shape[1] - 1] * (1 + 1e-9):
        while not try_lock(locks, query):
            pass
        offer(ids, keys, query, row, distance)
        unlock(locks, query)
