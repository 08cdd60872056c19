"""Nested groups of neighbouring rows. They order the rows, and carry the coarse spaces."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import reverse_cuthill_mckee

from sparsetc._runtime.grouping import grouped, inverse_of
from sparsetc._runtime.jit import kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc._runtime.prefetch import prefetch_row
from sparsetc._runtime.threads import run_kernel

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
    n_groups = int(groups.max()) + 1
    starts, members = grouped(groups)
    arguments = for_kernels(edges), weighted, groups, starts, members
    parts = run_kernel(_count_links, n_groups, *arguments, step=max(2048, n_groups // 16))
    counts, columns, values = (np.concatenate(part) for part in zip(*parts, strict=True))
    indptr = np.append(0, np.cumsum(counts)).astype(np.int32)
    links = sp.csr_array((values, columns, indptr), shape=(n_groups, n_groups))
    return links + links.T


@kernel
def _count_links(
    start: int, stop: int, edges: Any, weighted: bool, groups: Array, starts: Array, members: Array
) -> Any:
    indptr, indices, weights = edges
    capacity = 0
    for row in members[starts[start] : starts[stop]]:
        capacity += indptr[row + 1] - indptr[row]
    counts = np.zeros(stop - start, np.int32)
    columns, values = np.empty(capacity, np.int32), np.empty(capacity)
    slots = np.full(len(starts), -1)
    used = 0
    for group in range(start, stop):
        first = used
        for place in range(starts[group], starts[group + 1]):
            prefetch_row(indptr, members[min(place + 8, len(members) - 1)])
            prefetch_row(indices, indptr[members[min(place + 4, len(members) - 1)]])
            row = members[place]
            for entry in range(indptr[row], indptr[row + 1]):
                other = groups[indices[entry]]
                if other == group:
                    continue
                if slots[other] < first:
                    slots[other], columns[used], values[used] = used, other, 0.0
                    used += 1
                values[slots[other]] += weights[entry] if weighted else 1.0
        counts[group - start] = used - first
    return counts, columns[:used].copy(), values[:used].copy()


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
