"""Nested groups of neighbouring rows. They order the rows, and carry the coarse spaces."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import reverse_cuthill_mckee

from sparsetc._runtime.grouping import grouped, inverse_of, membership
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.threads import map_ranges
from sparsetc.linalg._blocks import ENTRIES_PER_TASK

STRONGEST_LINKS = 2  # merging along two links makes each level about a quarter of the last
FEWEST_GROUPS = 32


@dataclass(frozen=True)
class Aggregates:
    """`levels[0]` gives each row its group, `levels[1]` each of those groups its own, and so on."""

    levels: list[Array]
    links: Any  # between the first level's groups: symmetric, and counting edges

    def count(self, level: int) -> int:
        return int(self.levels[level].max()) + 1

    def of_groups(self, level: int) -> Array:
        """For each group of the first level, its group at `level`."""
        groups = np.arange(self.count(0))
        for parents in self.levels[1 : level + 1]:
            groups = parents[groups]
        return groups

    def row_order(self) -> Array:
        """An order in which each group, at every level, is one run of rows."""
        order = np.lexsort([self.of_groups(level) for level in range(len(self.levels))])
        return grouped(inverse_of(order)[self.levels[0]])[1].astype(np.int32)

    @cached_property
    def front(self) -> float:
        """About how many groups a cut across the graph meets, which sets a factor's cost."""
        position = inverse_of(reverse_cuthill_mckee(self.links, symmetric_mode=True))
        edges = self.links.tocoo()
        earliest = position.copy()
        np.minimum.at(earliest, edges.row, position[edges.col])
        return float(np.sqrt(np.mean((position - earliest + 1.0) ** 2)))


def aggregate(edges: Any) -> Aggregates:
    levels = [_groups(edges)]
    first_links = links = links_between(edges, levels[0])
    sizes = np.bincount(levels[0])
    while links.shape[0] > FEWEST_GROUPS:
        groups = _groups(_strongest(links, sizes))
        if groups.max() > 0.9 * len(groups):  # what is left is disconnected
            break
        levels.append(groups)
        links, sizes = links_between(links, groups, weighted=True), np.bincount(groups, sizes)
    return Aggregates(levels, first_links)


def _groups(edges: Any) -> Array:
    """pyamg's aggregates, with a group of its own for each row that it leaves out."""
    from pyamg.aggregation import standard_aggregation

    indices, indptr = (part.astype(np.int32, copy=False) for part in (edges.indices, edges.indptr))
    members = standard_aggregation(sp.csr_array((edges.data, indices, indptr), edges.shape))[0]
    members.eliminate_zeros()
    placed = np.diff(members.indptr) > 0
    groups = (members.shape[1] + np.cumsum(~placed)).astype(np.int32)
    groups[placed] = members.indices
    used = np.bincount(groups) > 0
    return (np.cumsum(used, dtype=np.int32) - 1)[groups]


def links_between(edges: Any, groups: Array, *, weighted: bool = False) -> Any:
    """For each two groups, the number of edges between them, or the sum of their weights."""
    members = membership(groups)
    n_groups = members.shape[0]

    def links_from(start: int, stop: int) -> Any:
        own = members[start:stop]
        rows = edges[own.indices]
        weights = rows.data if weighted else np.ones(rows.nnz, np.float32)
        shape = stop - start, n_groups
        listed = sp.csr_array((weights, groups.take(rows.indices), rows.indptr[own.indptr]), shape)
        # A product adds up the repeats in one pass, where `sum_duplicates` would sort.
        links = sp.eye_array(stop - start, dtype=np.float32, format="csr") @ listed
        links.data[links.indices == np.repeat(np.arange(start, stop), np.diff(links.indptr))] = 0
        return links

    step = -(-n_groups * ENTRIES_PER_TASK // max(edges.nnz, 1))
    links = sp.vstack(map_ranges(links_from, n_groups, step=step), "csr")
    return links + links.T


def _strongest(links: Any, sizes: Array) -> Any:
    """Each group's strongest links. Dividing by size keeps large groups from taking all."""
    strength = links.data / sizes[links.indices]
    counts = np.diff(links.indptr)
    kept = []
    for _ in range(STRONGEST_LINKS):
        peaks = np.maximum.reduceat(np.append(strength, 0.0), links.indptr[:-1])
        best = np.flatnonzero((strength == np.repeat(peaks, counts)) & (strength > 0))
        owners, first = np.unique(
            np.searchsorted(links.indptr, best, "right") - 1, return_index=True
        )
        kept.append((owners, links.indices[best[first]]))
        strength[best[first]] = 0
    rows, columns = np.concatenate(kept, axis=1)
    return sp.csr_array((np.ones(len(rows)), (rows, columns)), shape=links.shape)
