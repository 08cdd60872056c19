"""Weakly connected components. SciPy would transpose the graph first, which costs more."""

from typing import Any

import numpy as np

from sparsetc._runtime.jit import inlined_kernel, inner_kernel
from sparsetc._runtime.matrix import Array, for_kernels


def components(edges: Any) -> Array:
    """For each row of a CSR array, the number of its component."""
    parents = np.arange(edges.shape[0], dtype=np.int32)
    _union_find(*for_kernels(edges)[:2], parents)
    return parents


@inlined_kernel
def _root(parents: Array, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@inner_kernel
def _union_find(indptr: Array, indices: Array, parents: Array) -> None:
    for row in range(len(parents)):
        own = _root(parents, row)
        for entry in range(indptr[row], indptr[row + 1]):
            other = indices[entry]
            if parents[other] != own:
                theirs = _root(parents, np.int64(other))
                parents[max(own, theirs)] = min(own, theirs)
                own = min(own, theirs)
    # A parent always comes before its child, so it has its number by then.
    count = 0
    for row in range(len(parents)):
        is_root = parents[row] == row
        parents[row] = count if is_root else parents[parents[row]]
        count += is_root
