"""8-bit codes of rows, as offsets from a nearby origin, and the distances that they estimate.

Codes are made afresh for each origin, and each row has its own step, so their error follows the
size of the neighbourhood: neither far-off data nor an outlier costs any precision.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsetc._runtime.dense import LANES, column_count, prefetch_values, put, value_at, values_at
from sparsetc._runtime.jit import inlined_kernel, inner_kernel
from sparsetc._runtime.lanes import difference, lane_max, lane_sum, larger, spread
from sparsetc._runtime.matrix import Array, aligned_zeros, rounded_up
from sparsetc.graph._byte_products import (
    BLOCK,
    GROUP,
    LARGEST_CODE,
    LARGEST_SQUARE,
    ROUNDER,
    VISITORS,
    ZERO_POINT,
    put_codes,
)
from sparsetc.graph._scan import UNDERFLOW

# The rows of `Codes.facts`. FLOOR is the squared length, less the row's part of the margin.
STEP, LENGTH, FLOOR, LIMIT = range(4)
# Rounding moves an estimate by √(2/3) |a| |b| step/|a|, as a standard deviation. The margin is four
# of those, which loses fewer than one in 10,000 of the pairs that lie right on a limit.
MARGIN = 4 * (2 / 3) ** 0.5 / 2
PAIRS_HELD = 256  # they wait while their lists are fetched
ROWS_AHEAD = 4  # enough rows in flight to hide the wait for memory
ROWS_AT_ONCE = 8  # their offsets are written before any is read, which lets the stores drain


class Codes(NamedTuple):
    """Room for some coded rows. `words` is `values`, GROUP bytes at a time."""

    values: Array
    words: Array
    facts: Array
    offsets: Array


class Workspace(NamedTuple):
    """What one thread needs. A pair is a visitor, a member, and whose list it is meant for."""

    members: Codes
    visitors: Codes
    blocks: Array
    products: Array
    pairs: Array


def new_workspace(n_members: int, n_columns: int) -> Workspace:
    return Workspace(
        _new_codes(n_members, n_columns),
        _new_codes(BLOCK, n_columns),
        aligned_zeros((-(-n_members // BLOCK), BLOCK * (-(-n_columns // GROUP) + 1)), np.uint32),
        aligned_zeros((VISITORS, BLOCK), np.float32),
        np.empty((PAIRS_HELD + BLOCK * BLOCK, 3), np.int32),
    )


def _new_codes(n_rows: int, n_columns: int) -> Codes:
    n_rows, width = rounded_up(n_rows, BLOCK), rounded_up(n_columns, LANES)
    values = aligned_zeros((n_rows, width), np.uint8)
    facts = aligned_zeros((LIMIT + 1, n_rows), np.float32)
    return Codes(
        values, values.view(np.uint32), facts, aligned_zeros((ROWS_AT_ONCE, width), np.float32)
    )


@inner_kernel
def encode(X: Any, rows: Array, count: int, origin: Array, scale: float, codes: Codes) -> None:
    """Code the first `count` of `rows`, less origin[0] and times `scale`. The next are fetched."""
    n_columns, offsets = column_count(X), codes.offsets
    for first in range(0, count, ROWS_AT_ONCE):
        size = min(ROWS_AT_ONCE, count - first)
        for slot in range(size):
            row = rows[first + slot]
            prefetch_values(X, rows[min(first + slot + ROWS_AHEAD, len(rows) - 1)])
            if n_columns < LANES:
                for column in range(n_columns):
                    offsets[slot, column] = (value_at(X, row, column) - origin[0, column]) * scale
                continue
            for start in range(0, n_columns, LANES):
                column = min(start, n_columns - LANES)  # the last vector overlaps the one before
                offset = difference(values_at(X, row, column), values_at(origin, 0, column))
                put(offsets, slot, column, offset * scale)
        _quantise(codes, first, size, n_columns)


@inner_kernel
def _quantise(codes: Codes, first: int, size: int, n_columns: int) -> None:
    offsets, facts, zero = codes.offsets, codes.facts, np.float32(0)
    # Rounding adds about 1/12 to each square. What is left keeps all but a few rows within int16.
    room = np.float32(max(0.97 * LARGEST_SQUARE - n_columns / 12, LARGEST_SQUARE / 2))
    for slot in range(size):
        squares, peaks = spread(zero), spread(zero)
        for column in range(0, offsets.shape[1], LANES):
            offset = values_at(offsets, slot, column)
            squares, peaks = squares + offset * offset, larger(peaks, offset * offset)
        length, peak = lane_sum(squares), lane_max(peaks)
        facts[LENGTH, first + slot] = length
        facts[STEP, first + slot] = np.sqrt(min(room / length, np.float32(LARGEST_CODE**2) / peak))
    for slot in range(size):
        place = first + slot
        length, gain = facts[LENGTH, place], facts[STEP, place]
        if not UNDERFLOW < length < np.inf:  # no estimate: whatever may be near it is measured
            facts[STEP, place], facts[FLOOR, place] = 0, -UNDERFLOW if length < 1 else -np.inf
            continue
        while True:
            squares, products = spread(zero), spread(zero)
            for column in range(0, offsets.shape[1], LANES):
                offset = values_at(offsets, slot, column)
                rounded = offset * gain + np.float32(ROUNDER)
                put_codes(codes.values, place, column, rounded)
                code = rounded - np.float32(ROUNDER)
                squares, products = squares + code * code, products + code * offset
            if lane_sum(squares) <= LARGEST_SQUARE:
                break
            gain *= np.float32(0.95)
        # This step makes a row's product with itself exact. With 1/gain, rows of only a few
        # distinct values, which all round the same way, would have errors that add up.
        product = lane_sum(products)
        step = length / product if product > 0 else zero
        margin = np.float32(MARGIN) * step * np.sqrt(length) + np.float32(n_columns / 12) * step**2
        facts[STEP, place], facts[FLOOR, place] = step, length - margin if step > 0 else -np.inf


@inner_kernel
def interleave(codes: Codes, count: int, blocks: Array) -> None:
    """Lay out the first `count` coded rows as members: signed, and with their zero points."""
    n_groups = blocks.shape[1] // BLOCK - 1
    for member in range(np.uint64(count)):
        block, lane = member // np.uint64(BLOCK), member % np.uint64(BLOCK)
        for group in range(np.uint64(n_groups)):
            word = codes.words[member, group]  # less ZERO_POINT in each byte, with no borrow
            blocks[block, group * np.uint64(BLOCK) + lane] = (word + 0x40404040) ^ 0x80808080
        total = np.int32(-ZERO_POINT * GROUP * n_groups)
        for column in range(np.uint64(GROUP * n_groups)):
            total = np.int32(total + np.int32(codes.values[member, column]))
        blocks[block, np.uint64(n_groups * BLOCK) + lane] = (ZERO_POINT * total) << 16


@inlined_kernel
def estimates(
    products: Array, visitor: int, step: Any, members: Array, first: int, lane: int, fact: int
) -> Any:
    """For LANES members, their `fact` less twice their product with a visitor of this `step`."""
    scaled = values_at(products, visitor, lane) * values_at(members, STEP, first + lane)
    return values_at(members, fact, first + lane) - scaled * (step + step)
