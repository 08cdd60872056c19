"""Smooth basis functions, one for each group of rows.

R acts like a fourth-order operator, so a group's indicator is far too rough for a coarse space. It
is smoothed with the local models themselves, keeping each row's few largest entries.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc._runtime.threads import map_ranges, per_thread
from sparsetc.linalg._aggregates import Aggregates

DAMPING = 0.75
SMALLEST_ENTRY = 0.01
COARSE_PER_ROOT = 2  # times √n; a space four times as large saved no iterations
MOST_COARSE = 4000
# Passes, and entries in a row. More of either save steps, but cost as much as they save.
FACTORED_FINE, ASSEMBLED_FINE = (2, 4), (1, 3)
COARSE_WIDTH, ASSEMBLED_COARSE_WIDTH = 4, 2
SAMPLED_ROWS, LONGEST_STRIDE = 100, 32  # for each large group
# A flat graph's modes are far smoother, and its groups have few links.
FLAT_PASSES, FLAT_WIDTH = 6, 8
FLAT_FRONT = 5.0  # times √groups; a plane has about 3, and the groups' factor then stays sparse


@dataclass(frozen=True)
class CoarseSpace:
    """`basis` takes the small groups to the rows, and `coarse` takes the large groups to those.

    A flat graph needs no large groups, and its `coarse` is None. Otherwise, one row in `strides`
    is enough to estimate the large groups' system.
    """

    basis: Any
    coarse: Any = None
    strides: Any = None


def coarse_space(walk: Any, aggregates: Aggregates, order: Array, factored: bool) -> CoarseSpace:
    small = aggregates.levels[0][order]
    if aggregates.front <= FLAT_FRONT * np.sqrt(aggregates.count(0)):
        basis = smooth_basis(walk, small, FLAT_PASSES if factored else 2, FLAT_WIDTH)
        return CoarseSpace(basis)
    most = int(min(COARSE_PER_ROOT * np.sqrt(len(order)), MOST_COARSE))
    counts = [aggregates.count(level) for level in range(len(aggregates.levels))]
    level = next((level for level, count in enumerate(counts) if count <= most), len(counts) - 1)
    basis = smooth_basis(walk, small, *(FACTORED_FINE if factored else ASSEMBLED_FINE))
    large = _largest(aggregates.of_groups(level), most)
    shape = (level, COARSE_WIDTH) if factored else (min(level, 1), ASSEMBLED_COARSE_WIDTH)
    coarse = smooth_basis(aggregates.links, large, *shape)
    sizes = np.bincount(large[small] + 1)
    sizes[0] = 0  # the rows in no group
    strides = np.clip(sizes // SAMPLED_ROWS, 1, LONGEST_STRIDE).astype(np.uint8)[large + 1][small]
    return CoarseSpace(basis, coarse, strides)


def _largest(groups: Array, most: int) -> Array:
    """Only the `most` largest groups. Aggregation cannot merge a graph's many small components."""
    sizes = np.bincount(groups)
    if len(sizes) <= most:
        return groups
    numbers = np.full(len(sizes), -1, np.int32)
    numbers[np.sort(np.argsort(-sizes, kind="stable")[:most])] = np.arange(most)
    return numbers[groups]


def smooth_basis(walk: Any, groups: Array, passes: int, width: int) -> Any:
    """Rows sum to 1 over `walk`'s off-diagonal weights. A group of −1 has no basis function."""
    n, n_groups = len(groups), int(groups.max()) + 1
    # Rows in no group share a last column while smoothing, so that the others fade towards them.
    columns, values = np.full((n, width), -1, np.int32), np.zeros((n, width), np.float32)
    columns[:, 0], values[:, 0] = np.where(groups < 0, n_groups, groups), 1.0
    spare = np.empty_like(columns), np.empty_like(values)
    links = for_kernels(walk)
    room = per_thread(
        lambda: (np.zeros(n_groups + 1, np.float32), *np.zeros((2, n_groups + 2), np.uint32))
    )

    def smooth(start: int, stop: int) -> None:
        _smooth(start, stop, links, columns, values, *spare, *room())

    for _ in range(passes):
        map_ranges(smooth, n)
        (columns, values), spare = spare, (columns, values)
    kept = (columns >= 0) & (columns < n_groups)
    indptr = np.append(0, np.cumsum(kept.sum(axis=1))).astype(walk.indptr.dtype)
    return sp.csr_array((values[kept], columns[kept], indptr), shape=(n, n_groups))


@inner_kernel
def _smooth(
    start: int,
    stop: int,
    walk: Any,
    columns: Array,
    values: Array,
    new_columns: Array,
    new_values: Array,
    totals: Array,
    seen: Array,
    touched: Array,
) -> None:
    indptr, indices, weights = walk
    width = columns.shape[1]
    for row in range(start, stop):
        entries = range(np.uint64(indptr[row]), np.uint64(indptr[row + 1]))
        mass = spread = 0.0
        for entry in entries:
            if indices[entry] != row:
                mass += weights[entry]
                spread += abs(weights[entry])
        # Large weights of both signs would amplify rough parts, so they get a shorter step.
        step = DAMPING * min(1.0, 2 * abs(mass) / spread) if mass != 0 else 0.0
        count = np.uint64(0)
        for entry in range(entries.start, entries.stop + np.uint64(1)):
            source, weight = np.uint64(row), np.float32(1 - step)
            if entry < entries.stop:
                if indices[entry] == row or step == 0:
                    continue
                source, weight = np.uint64(indices[entry]), np.float32(step / mass * weights[entry])
            for slot in range(width):
                if columns[source, slot] < 0:
                    break
                group = np.uint32(columns[source, slot])
                touched[count] = group
                count += np.uint64(seen[group] == 0)
                seen[group] = 1
                totals[group] += weight * values[source, slot]
        _keep_largest(totals, seen, touched, count, new_columns, new_values, np.uint64(row))


@inner_kernel
def _keep_largest(
    totals: Array, seen: Array, touched: Array, count: int, columns: Array, values: Array, row: int
) -> None:
    """Write a row, rescaled to sum to 1, and clear `totals` and `seen`."""
    width, used = columns.shape[1], 0
    for index in range(count):
        group = touched[index]
        value, totals[group], seen[group] = totals[group], 0.0, 0
        if value < SMALLEST_ENTRY or (used == width and value <= values[row, width - 1]):
            continue
        place = min(used, width - 1)
        while place > 0 and values[row, place - 1] < value:
            values[row, place], columns[row, place] = (
                values[row, place - 1],
                columns[row, place - 1],
            )
            place -= 1
        values[row, place], columns[row, place] = value, group
        used = min(used + 1, width)
    total = np.float32(0)
    for slot in range(used):
        total += values[row, slot]
    for slot in range(width):
        if slot < used:
            values[row, slot] /= total
        else:
            columns[row, slot] = -1
