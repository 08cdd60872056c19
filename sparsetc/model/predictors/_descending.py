"""Take rows down trees whose nodes lie in flat arrays."""

from typing import Any

import numpy as np

from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.matrix import Array, for_kernels, read_only


def leaves_of(values: Array, roots: Array, columns: Array, cuts: Array, children: Array) -> Array:
    """For each tree, the leaf of each row.

    Node i is a leaf if `columns[i]` is −1. Otherwise it leads to `children[i]`, or to the node
    after that one where the value is above `cuts[i]`.
    """
    leaves = np.empty((len(roots), len(values)), np.uint32)
    nodes = map(read_only, (roots.astype(np.intp), columns, cuts, children))
    _find_leaves(values, *nodes, np.empty(len(values), np.uint32), leaves)
    return leaves


def summed_votes(leaves: Array, counted: Array, votes: Any) -> Array:
    """For each row, the sum of the CSR array `votes` over its leaves that are `counted`."""
    sums = np.zeros((leaves.shape[1], votes.shape[1]), np.float32)
    _add_votes(leaves, counted, for_kernels(votes), sums)
    return sums


@inner_kernel
def descend(values: Array, root: int, nodes: Any, moving: Array, leaves: Array) -> None:
    """All rows go down a level at a time, with no branch that could be mispredicted."""
    columns, cuts, children = nodes
    for first in range(len(values)):
        moving[first], leaves[first] = first, root
    count = np.uint64(len(values) if columns[root] >= 0 else 0)
    while count:
        still = np.uint64(0)
        for turn in range(count):
            row = moving[turn]
            node = leaves[row]
            child = np.uint32(children[node] + (values[row, np.uint32(columns[node])] > cuts[node]))
            leaves[row], moving[still] = child, row
            still += np.uint64(columns[child] >= 0)
        count = still


@inner_kernel
def _find_leaves(
    values: Array,
    roots: Array,
    columns: Array,
    cuts: Array,
    children: Array,
    moving: Array,
    leaves: Array,
) -> None:
    for tree in range(len(roots)):
        descend(values, roots[tree], (columns, cuts, children), moving, leaves[tree])


@inner_kernel
def _add_votes(leaves: Array, counted: Array, votes: Any, sums: Array) -> None:
    starts, labels, shares = votes
    for tree in range(len(leaves)):
        for row in range(leaves.shape[1]):
            if counted[tree, row]:
                leaf = np.uint64(leaves[tree, row])
                for entry in range(np.uint64(starts[leaf]), np.uint64(starts[leaf + np.uint64(1)])):
                    sums[row, np.uint32(labels[entry])] += shares[entry]
