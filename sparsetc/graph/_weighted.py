"""`WeightedGraph`: edges that the user has, such as links, follows or citations."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.jit import kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc._runtime.threads import run_kernel
from sparsetc.graph._graph import NeighborGraph, unchecked_graph

USUAL_WEIGHTS = (1e-3, 1e3)  # for the largest; the models' constants presume about 1
LEAST_WEIGHT = 1e-12  # a reciprocal of a degree must fit float32 with room to spare


class WeightedGraph:
    """An undirected graph whose weights are similarities. Its memory follows its edges.

    Parameters
    ----------
    adjacency : sparse matrix or array of shape (n_nodes, n_nodes)
        Repeated entries add up, and an edge that is given both ways has the larger of its two
        weights. Self-loops are dropped, and zero is no edge. A negative weight is an error. If the
        largest weight is below 0.001 or above 1,000, all are divided by it.

    Attributes
    ----------
    adjacency : SciPy CSR array of float32
        Symmetric, with an empty diagonal.

    Examples
    --------
    >>> WeightedGraph([[9, 2, 0], [0, 0, 1], [0, 3, 0]]).adjacency.toarray().tolist()
    [[0.0, 2.0, 0.0], [2.0, 0.0, 3.0], [0.0, 3.0, 0.0]]
    """

    def __init__(self, adjacency: Any) -> None:
        entries = _entries(adjacency)
        self.adjacency = both_ways(
            one_way(entries.row, entries.col, entries.data, entries.shape[0])
        )

    def __repr__(self) -> str:
        n_nodes, n_edges = self.adjacency.shape[0], self.adjacency.nnz // 2
        return f"WeightedGraph(n_nodes={n_nodes}, n_edges={n_edges})"


def unchecked_network(adjacency: Any) -> WeightedGraph:
    network = WeightedGraph.__new__(WeightedGraph)
    network.adjacency = adjacency
    return network


def check_nodes(network: WeightedGraph, X: Any) -> None:
    if X is not None and np.shape(X)[0] != (n_nodes := network.adjacency.shape[0]):
        raise InputError(f"the graph has {n_nodes:,} nodes, but X has {np.shape(X)[0]:,} rows")


def one_way(sources: Array, targets: Array, weights: Array, n_nodes: int) -> Any:
    """The directed edges, with repeats added up and without self-loops."""
    kept = (sources != targets) & (weights > 0)
    weights = weights[kept]
    largest = float(weights.max(initial=0))
    if largest and not USUAL_WEIGHTS[0] <= largest <= USUAL_WEIGHTS[1]:
        weights = weights / largest
    ends = sources[kept].astype(np.int32), targets[kept].astype(np.int32)
    weights = weights.astype(np.float32).clip(LEAST_WEIGHT)
    return sp.csr_array((weights, ends), (n_nodes, n_nodes))


def both_ways(edges: Any) -> Any:
    if edges.nnz == 0:
        raise InputError("the graph has no edge between two different nodes")
    return edges.maximum(edges.T)


def strongest_lists(network: WeightedGraph, k: int) -> NeighborGraph:
    """Each node's k strongest edges, all at a distance of 1, for work that reads short lists."""
    adjacency = network.adjacency
    n = adjacency.shape[0]
    indices = np.full((n, min(k, n - 1)), -1, np.int32)
    run_kernel(_strongest, n, for_kernels(adjacency), adjacency.sum(axis=1).astype(float), indices)
    distances = np.where(indices < 0, np.float32(np.inf), np.float32(1))
    return unchecked_graph(indices, distances, "euclidean")


def _entries(adjacency: Any) -> Any:
    if hasattr(adjacency, "adjacency") and not isinstance(adjacency, WeightedGraph):
        raise TypeError("WeightedGraph takes a matrix; pass networkx.to_scipy_sparse_array(G)")
    matrix = adjacency if sp.issparse(adjacency) else np.asarray(adjacency)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"adjacency must be a square matrix of real numbers, got the shape {matrix.shape} and "
            f"the type {matrix.dtype}; for a list of edges, pass "
            "scipy.sparse.coo_array((weights, (sources, targets)), shape=(n, n))"
        )
    entries = sp.coo_array(matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix)
    if (faulty := ~(entries.data >= 0) | np.isinf(entries.data)).any():
        first = faulty.argmax()
        raise InputError(
            f"the edge from {entries.row[first]} to {entries.col[first]} has the weight "
            f"{entries.data[first]}; weights are similarities, which are finite and not negative"
        )
    return entries


@kernel
def _strongest(start: int, stop: int, matrix: Any, degrees: Array, lists: Array) -> None:
    indptr, columns, weights = matrix
    keys = np.empty(lists.shape[1])
    for row in range(start, stop):
        keys[:] = 0
        for entry in range(indptr[row], indptr[row + 1]):
            # An edge to a hub says less than one to a node that has few.
            key, place = weights[entry] / np.sqrt(degrees[columns[entry]]), len(keys) - 1
            if key > keys[place]:
                while place > 0 and key > keys[place - 1]:
                    keys[place], lists[row, place] = keys[place - 1], lists[row, place - 1]
                    place -= 1
                keys[place], lists[row, place] = key, columns[entry]
