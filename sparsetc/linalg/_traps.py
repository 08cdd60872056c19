"""Traps: small groups of rows that other rows lean on, but that are only each other's neighbours.

Each gives (I − A)ᵀ(I − A) a null vector, the chance that a walk along A ends in it, whose faint
tail is all that meets the labels. With a negligible C_u, the exact solution adds enormous multiples
of these vectors to fit the labels a little better: it is less accurate, and CG takes thousands of
iterations to find it. A weak pull to zero on the trapped rows alone prevents both.
"""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.matrix import Array, for_kernels

LARGEST_SHARE = 0.05  # of all rows; a larger group is a cluster, not an accident
LARGEST_TRAP = 300
PULL = 0.1  # on a whole trap: about the energy of the few edges that lead into it


def trap_pulls(edges: Any) -> tuple[Array, Array]:
    """The trapped rows of a directed graph, and what to add to C_u on each."""
    n = edges.shape[0]
    limit = int(min(LARGEST_TRAP, LARGEST_SHARE * n))
    # On all rows, SciPy's search would take a twentieth of a large fit, on one core.
    (few, many), visitor = np.zeros((2, n), bool), np.full(n, -1, np.int32)
    _mark_reach(*for_kernels(edges)[:2], few, many, visitor, np.empty(limit + 1, np.intp))
    confined = np.flatnonzero(few)
    if len(confined) == 0:
        return confined, np.zeros(0)
    count, numbers = connected_components(edges[confined][:, confined], connection="strong")
    groups = np.full(n, count, np.int32)
    groups[confined] = numbers
    leaves, entered = np.zeros(count + 1, bool), np.zeros(count + 1, bool)
    # A confined row leads only to others, so every edge that matters ends in one.
    entries = np.flatnonzero(few[edges.indices])
    sources = groups[np.searchsorted(edges.indptr, entries, side="right") - 1]
    is_crossing = sources != (targets := groups[edges.indices[entries]])
    leaves[sources[is_crossing]] = entered[targets[is_crossing]] = True
    trapped = (entered & ~leaves)[numbers]
    return confined[trapped], PULL / np.bincount(numbers)[numbers[trapped]]


@inner_kernel
def _mark_reach(
    indptr: Array, indices: Array, few: Array, many: Array, visitor: Array, queue: Array
) -> None:
    """Mark the rows that lead, by any path, to `few` rows: fewer than the queue holds."""
    limit = len(queue) - 1
    for source in range(len(few)):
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
