"""Traps: small groups of rows that other rows lean on, but that are only each other's neighbours.

Each gives (I − A)ᵀ(I − A) a null vector, the chance that a walk along A ends in it, whose faint
tail is all that meets the labels. With a negligible C_u, the exact solution adds enormous multiples
of these vectors to fit the labels a little better: it is less accurate, and CG takes thousands of
iterations to find it. A weak pull to zero on the trapped rows alone prevents both.
"""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from sparsetc._runtime.jit import kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc._runtime.threads import run_kernel

LARGEST_SHARE = 0.05  # of all rows; a larger group is a cluster, not an accident
LARGEST_TRAP = 300
PULL = 0.1  # on a whole trap: about the energy of the few edges that lead into it


def trap_pulls(edges: Any) -> tuple[Array, Array]:
    """The trapped rows of a directed graph, and what to add to C_u on each."""
    n = edges.shape[0]
    limit = int(min(LARGEST_TRAP, LARGEST_SHARE * n))
    # On all rows, SciPy's search would take a twentieth of a large fit, on one core.
    confined = np.flatnonzero(_reaches_few(*for_kernels(edges)[:2], limit))
    if len(confined) == 0:
        return confined, np.zeros(0)
    count, numbers = connected_components(edges[confined][:, confined], connection="strong")
    groups = np.full(n, count, np.int32)
    groups[confined] = numbers
    leaves, entered = np.zeros(count + 1, bool), np.zeros(count + 1, bool)
    run_kernel(_mark_crossings, n, for_kernels(edges), groups, leaves, entered)
    trapped = (entered & ~leaves)[numbers]
    return confined[trapped], PULL / np.bincount(numbers)[numbers[trapped]]


@kernel
def _reaches_few(indptr: Array, indices: Array, limit: int) -> Array:
    """Which rows lead, by any path, to at most `limit` rows, themselves included."""
    n = len(indptr) - 1
    few, many = np.zeros(n, np.bool_), np.zeros(n, np.bool_)
    visitor, queue = np.full(n, -1, np.int32), np.empty(limit + 1, np.int64)
    for source in range(n):
        if few[source]:
            continue
        queue[0], visitor[source], head, size = source, source, 0, 1
        many[source] = limit == 0
        while head < size and not many[source]:
            for entry in range(indptr[queue[head]], indptr[queue[head] + 1]):
                other = indices[entry]
                if visitor[other] == source:
                    continue
                if many[other] or size == limit:
                    many[source] = True
                    break
                queue[size], visitor[other] = other, source
                size += 1
            head += 1
        if not many[source]:
            for place in range(size):
                few[queue[place]] = True
    return few


@kernel
def _mark_crossings(
    start: int, stop: int, edges: Any, groups: Array, leaves: Array, entered: Array
) -> None:
    indptr, indices, _ = edges
    for row in range(start, stop):
        for other in indices[indptr[row] : indptr[row + 1]]:
            if groups[other] != groups[row]:
                leaves[groups[row]] = entered[groups[other]] = True
