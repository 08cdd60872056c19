"""Traps: small groups of rows that other rows lean on, but that are only each other's neighbours.

Each gives (I − A)ᵀ(I − A) a null vector, the chance that a walk along A ends in it, whose faint
tail is all that meets the labels. With a negligible C_u, the exact solution adds enormous multiples
of these vectors to fit the labels a little better: it is less accurate, and CG takes thousands of
iterations to find it. A weak pull to zero on the trapped rows alone prevents both.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from sparsetc._runtime.jit import kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc._runtime.threads import run_kernel

LARGEST_SHARE = 0.05  # of all rows; a larger group is a cluster, not an accident
LARGEST_TRAP = 300
PULL = 0.1  # on a whole trap: about the energy of the few edges that lead into it


def trap_pulls(edges: Any) -> tuple[Array, Array]:
    """The trapped rows of a directed graph, and what to add to C_u on each."""
    # SciPy reads no weights, but would convert and sort any that are not float64.
    pattern = sp.csr_array((np.zeros(edges.nnz), edges.indices, edges.indptr), edges.shape)
    count, groups = connected_components(pattern, connection="strong")
    leaves, entered = np.zeros(count, bool), np.zeros(count, bool)
    run_kernel(_mark_crossings, len(groups), for_kernels(edges), groups, leaves, entered)
    sizes = np.bincount(groups)
    small = sizes <= min(LARGEST_TRAP, LARGEST_SHARE * len(groups))
    rows = np.flatnonzero((entered & ~leaves & small)[groups])
    return rows, PULL / sizes[groups[rows]]


@kernel
def _mark_crossings(
    start: int, stop: int, edges: Any, groups: Array, leaves: Array, entered: Array
) -> None:
    indptr, indices, _ = edges
    for row in range(start, stop):
        for other in indices[indptr[row] : indptr[row + 1]]:
            if groups[other] != groups[row]:
                leaves[groups[row]] = entered[groups[other]] = True
