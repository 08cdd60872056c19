"""Divide a graph among some of its rows, each taking the rows that are fewest edges from it."""

from typing import Any

import numpy as np

from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc.linalg._aggregates import links_between
from sparsetc.linalg._layout import Layout


def borders(layout: Layout, rows: Array) -> Any:
    """For each two of `rows`, the number of edges between their territories."""
    edges = for_kernels(layout.walk), for_kernels(layout.operator(np.float32).outer)
    owners, queue = np.full((2, len(layout.order)), len(rows), np.int32)
    queue[: len(rows)] = seeds = layout.position[rows]
    owners[seeds] = np.arange(len(rows))
    _spread_owners(edges, 1 + layout.factored, len(rows), owners, queue)
    return links_between(layout.walk, owners)[: len(rows)][:, : len(rows)]


@inner_kernel
def _spread_owners(edges: Any, n_ways: int, n_seeds: int, owners: Array, queue: Array) -> None:
    """A breadth-first search. Rows that no seed reaches keep the owner `n_seeds`."""
    head, tail = 0, n_seeds
    while head < tail:
        row = queue[head]
        head += 1
        for way in range(n_ways):
            indptr, indices, _ = edges[way]
            for entry in range(indptr[row], indptr[row + 1]):
                other = indices[entry]
                if owners[other] == n_seeds:
                    owners[other], queue[tail] = owners[row], other
                    tail += 1
