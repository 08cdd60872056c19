"""Shrink a neighbour graph to a few regions, on which dense algebra is cheap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra

from sparsetc._runtime.matrix import Array
from sparsetc.graph._graph import NeighborGraph
from sparsetc.graph._lists import first

N_NEIGHBORS = 10  # of a wider graph too, so that a region means the same for every model


@dataclass(frozen=True, eq=False)
class Regions:
    """`links` counts the edges between two regions. A row cut off from every seed is in −1."""

    of_row: Array
    links: Array

    def totals(self, values: Array) -> Array:
        return np.bincount(self.of_row + 1, values, len(self.links) + 1)[1:]


def unit_edges(graph: NeighborGraph) -> Any:
    edges = first(graph, N_NEIGHBORS).tocsr()
    edges.data = np.ones(edges.nnz)
    return edges


def regions_around(seeds: Array, edges: Any) -> Regions:
    """Each row joins the seed that is fewest edges away."""
    *_, sources = dijkstra(edges, False, seeds, return_predecessors=True, min_only=True)
    numbers = np.full(len(sources) + 1, -1, np.int32)
    numbers[seeds] = np.arange(len(seeds))
    of_row = numbers[np.maximum(sources, -1)]
    rows = np.flatnonzero(of_row >= 0)
    members = sp.csr_array((np.ones(len(rows)), (rows, of_row[rows])), (len(of_row), len(seeds)))
    links = (members.T @ (edges @ members)).toarray()
    np.fill_diagonal(links, 0)
    return Regions(of_row, links + links.T)
