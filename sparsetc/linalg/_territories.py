"""Divide a graph among some of its rows, each taking the rows that are fewest edges from it."""

from typing import Any

import numpy as np

from sparsetc._runtime.jit import kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc.linalg._aggregates import links_between
from sparsetc.linalg._layout import Layout


def borders(layout: Layout, rows: Array) -> Any:
    """For each two of `rows`, the number of edges between their territories."""
    edges = for_kernels(layout.walk), for_kernels(layout.operator(np.float32).outer)
    owners = _spread_owners(edges, layout.position[rows])
    return links_between(layout.walk, owners)[: len(rows)][:, : len(rows)]


@kernel
def _spread_owners(both_ways: Any, seeds: Array) -> Array:
    """Rows that no seed reaches get the owner len(seeds)."""
    n = len(both_ways[0][0]) - 1
    owners, queue = np.full(n, len(seeds), np.int32), np.empty(n, np.int32)
    for owner, seed in enumerate(seeds):
        owners[seed], queue[owner] = owner, seed
    head, tail = 0, len(seeds)
    while head < tail:
        row = queue[head]
        head += 1
        for indptr, indices, _ in both_ways:
            for other in indices[indptr[row] : indptr[row + 1]]:
                if owners[other] == len(seeds):
                    owners[other], queue[tail] = owners[row], other
                    tail += 1
    return owners
