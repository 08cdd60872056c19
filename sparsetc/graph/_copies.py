"""Copies of rows, as their neighbour graph shows them."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from sparsetc._runtime.matrix import Array
from sparsetc.graph._graph import NeighborGraph
from sparsetc.graph._lists import squared


def copy_groups(graph: NeighborGraph, within: float = 0.0) -> Array:
    """A number for each row, which it shares with the rows that are at most this far from it."""
    rows, places = np.nonzero(squared(graph, graph.distances) <= within**2)
    pairs = np.ones(len(rows), bool), (rows, graph.indices[rows, places])
    return connected_components(sp.csr_array(pairs, (len(graph.indices),) * 2), directed=False)[1]


def among_copies(graph: NeighborGraph, k: int) -> Array:
    """Which rows have only copies of themselves for their k nearest."""
    return graph.distances[:, min(k, graph.n_neighbors) - 1] == 0
