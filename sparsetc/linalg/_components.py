"""Weakly connected components. SciPy would transpose the graph first, which costs more."""

from typing import Any

import numpy as np

from sparsetc._runtime.jit import kernel
from sparsetc._runtime.matrix import Array, for_kernels


def components(edges: Any) -> Array:
    """For each row of a CSR array, the number of its component."""
    return _union_find(*for_kernels(edges)[:2])


@kernel
def _root(parents: Array, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@kernel
def _union_find(indptr: Array, indices: Array) -> Array:
    parents = np.arange(len(indptr) - 1, dtype=np.int32)
    for row in range(len(parents)):
        own = _root(parents, row)
        for other in indices[indptr[row] : indptr[row + 1]]:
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
    return parents
