"""Shrink a neighbour graph to a few regions, on which dense algebra is cheap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, dijkstra

from sparsetc._runtime.matrix import Array


@dataclass(frozen=True, eq=False)
class Regions:
    """`of_row` is −1 where no seed is connected. `links` sums the edges between two regions."""

    of_row: Array
    links: Array

    def totals(self, values: Array) -> Array:
        return np.bincount(self.of_row + 1, values, len(self.links) + 1)[1:]


def components_of(edges: Any) -> Array:
    return connected_components(edges, directed=False)[1]


def regions_around(seeds: Array, edges: Any) -> Regions:
    """Each row joins the seed that is fewest edges away."""
    *_, sources = dijkstra(
        edges, False, seeds, return_predecessors=True, unweighted=True, min_only=True
    )
    numbers = np.full(len(sources) + 1, -1, np.int32)
    numbers[seeds] = np.arange(len(seeds))
    of_row = numbers[np.maximum(sources, -1)]
    rows = np.flatnonzero(of_row >= 0)
    members = sp.csr_array((np.ones(len(rows)), (rows, of_row[rows])), (len(of_row), len(seeds)))
    links = (members.T @ (edges @ members)).toarray()
    np.fill_diagonal(links, 0)
    return Regions(of_row, links + links.T)
