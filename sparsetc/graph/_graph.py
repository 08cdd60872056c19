"""`NeighborGraph`: each row's nearest rows, and the neighbourhoods made from them."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.checks import check_choice, check_count
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.notices import SparsetcWarning, warn

METRICS = ("euclidean", "cosine")
NEIGHBORHOODS = ("directed", "mutual", "union")
COSINE_ROUNDING = 1e-6  # 1 − cos, computed in float32, falls this far below zero for copies


class NeighborGraph:
    """Each row's nearest other rows.

    `neighbor_graph` makes one. Call this class for neighbours that were searched elsewhere.

    Parameters
    ----------
    indices : integer array of shape (n_rows, k)
        In any order. Padding (-1), repeats and each row's own number are dropped.
    distances : array of shape (n_rows, k)
        Euclidean distances (not their squares), or 1 - cosine.
    metric : {"euclidean", "cosine"}

    Attributes
    ----------
    indices, distances : arrays of shape (n_rows, k)
        Nearest first. A row with fewer than k neighbours ends in -1 and infinity.
    metric : str

    Examples
    --------
    >>> NeighborGraph([[0, 1], [1, 0]], [[0.0, 2.0], [0.0, 2.0]]).indices.tolist()
    [[1], [0]]
    """

    indices: Array
    distances: Array
    metric: str
    n_searched: int

    def __init__(self, indices: Any, distances: Any, metric: str = "euclidean") -> None:
        self.metric = check_choice("metric", metric, METRICS)
        self.indices, self.distances = _cleaned(np.asarray(indices), np.asarray(distances), metric)
        # A search for k that counted each row as its own neighbour still serves n_neighbors=k.
        self.n_searched = np.shape(indices)[1]

    @classmethod
    def from_sparse(cls, matrix: Any, metric: str = "euclidean") -> Self:
        """From a square sparse matrix whose stored entries are distances, not similarities.

        scikit-learn's ``kneighbors_graph(X, k, mode="distance")`` is one.
        """
        if not sp.issparse(matrix) or matrix.shape != (matrix.shape[0],) * 2:
            raise InputError(
                "from_sparse needs a square SciPy sparse matrix of distances, got "
                f"{type(matrix).__name__} of shape {np.shape(matrix)}"
            )
        matrix = sp.csr_array(matrix)
        counts = np.diff(matrix.indptr)
        shape = (len(counts), int(counts.max(initial=1)))
        require_memory(
            48 * shape[0] * shape[1],
            f"a graph of {shape[0]:,} rows with up to {shape[1]:,} neighbours",
            "keep only each row's nearest neighbours",
        )
        stored = np.arange(shape[1]) < counts[:, None]
        indices, distances = np.full(shape, -1), np.full(shape, np.inf)
        indices[stored], distances[stored] = matrix.indices, matrix.data
        return cls(indices, distances, metric)

    @property
    def n_neighbors(self) -> int:
        return self.indices.shape[1]

    def tocsr(self, n_neighbors: int | None = None, *, neighborhood: str = "directed") -> Any:
        """The distances to each row's `n_neighbors` nearest rows, as a SciPy CSR array.

        "mutual" keeps the edges that run both ways, and "union" adds each edge's reverse. The
        distance between two copies is a stored zero.
        """
        check_choice("neighborhood", neighborhood, NEIGHBORHOODS)
        n = len(self.indices)
        edges = edges_of(self if n_neighbors is None else narrowed(self, n_neighbors), n)
        if neighborhood == "directed":
            return edges
        # SciPy's arithmetic drops zeros, so it works on the entries' numbers, not on distances.
        numbers = sp.csr_array(
            (np.arange(1, edges.nnz + 1), edges.indices.copy(), edges.indptr), (n, n)
        )
        numbers.sort_indices()
        joined = (numbers.minimum if neighborhood == "mutual" else numbers.maximum)(numbers.T)
        return sp.csr_array((edges.data[joined.data - 1], joined.indices, joined.indptr), (n, n))

    def __repr__(self) -> str:
        sizes = f"n_rows={len(self.indices)}, n_neighbors={self.n_neighbors}"
        return f"NeighborGraph({sizes}, metric={self.metric!r})"


def unchecked_graph(indices: Array, distances: Array, metric: str) -> NeighborGraph:
    """A graph of lists that are already clean. They may be those of new rows."""
    graph = NeighborGraph.__new__(NeighborGraph)
    graph.indices, graph.distances, graph.metric = indices, distances, metric
    graph.n_searched = indices.shape[1]
    return graph


def narrowed(graph: NeighborGraph, n_neighbors: int) -> NeighborGraph:
    """Each row's `n_neighbors` nearest, which the graph must have been searched for."""
    k = min(check_count("n_neighbors", n_neighbors), len(graph.indices) - 1)
    if k > graph.n_searched:
        raise InputError(
            f"n_neighbors={n_neighbors}, but the graph holds only {graph.n_neighbors} "
            "neighbours per row, not counting the row itself; search for more, or ask for fewer"
        )
    return unchecked_graph(graph.indices[:, :k], graph.distances[:, :k], graph.metric)


def edges_of(graph: NeighborGraph, n_columns: int) -> Any:
    """The lists as a CSR array. For new rows' neighbours it is not square."""
    return weighted_edges(graph.indices, graph.distances, n_columns)


def weighted_edges(lists: Array, weights: Array, n_columns: int) -> Any:
    """A new CSR array with a weight for each listed row. Padding is left out."""
    indptr = np.arange(len(lists) + 1) * lists.shape[1]
    if lists.min(initial=0) < 0:
        present = lists >= 0
        parts, indptr[1:] = (weights[present], lists[present]), np.cumsum(present.sum(axis=1))
    else:
        parts = weights.flatten(), lists.flatten()
    indptr = indptr.astype(np.int32 if lists.size < 2**31 else np.int64)
    return sp.csr_array((*parts, indptr), shape=(len(lists), n_columns))


def check_graph(graph: Any, n_rows: int | None = None) -> NeighborGraph:
    if not isinstance(graph, NeighborGraph):
        raise TypeError(
            f"graph must be a NeighborGraph, got {type(graph).__name__}; make one with "
            "neighbor_graph(X), NeighborGraph(indices, distances) or NeighborGraph.from_sparse. "
            "For similarities, the classifiers take WeightedGraph(adjacency)"
        )
    if n_rows is not None and len(graph.indices) != n_rows:
        raise InputError(f"the graph has {len(graph.indices):,} rows, but X has {n_rows:,}")
    return graph


def _cleaned(indices: Array, distances: Array, metric: str) -> tuple[Array, Array]:
    if indices.ndim != 2 or indices.shape != distances.shape or indices.size == 0:
        raise InputError(
            "indices and distances must both have the shape (n_rows, k), got "
            f"{indices.shape} and {distances.shape}"
        )
    if indices.dtype.kind not in "iu":
        raise InputError(f"indices must be integers, got {indices.dtype}; pass indices first")
    n = len(indices)
    _refuse((indices < -1) | (indices >= n), indices, f"an index outside the graph's {n} rows")
    indices, distances = indices.astype(np.int32), distances.astype(np.float64)
    own = indices == np.arange(n)[:, None]
    dropped = (indices == -1) | own
    _warn_of_similarities(distances[own], distances[~dropped])
    lowest = -COSINE_ROUNDING if metric == "cosine" else 0.0
    invalid = ~dropped & ~((distances >= lowest) & np.isfinite(distances))
    _refuse(invalid, distances, "a distance that is negative or not finite")

    by_index = np.argsort(indices, axis=1, kind="stable")
    repeated = np.zeros_like(dropped)
    in_order = np.take_along_axis(indices, by_index, axis=1)
    np.put_along_axis(repeated, by_index[:, 1:], in_order[:, 1:] == in_order[:, :-1], axis=1)
    dropped |= repeated
    indices[dropped], distances[dropped] = -1, np.inf

    width = max(1, int((~dropped).sum(axis=1).max()))
    order = np.argsort(distances, axis=1, kind="stable")[:, :width]
    return np.take_along_axis(indices, order, 1), np.take_along_axis(distances, order, 1).clip(0)


def _warn_of_similarities(own: Array, others: Array) -> None:
    """A row is nearest to itself. This needs no X, unlike the check that a fit makes."""
    if len(own) and len(others) and np.median(own) > others.mean():
        problem = "the graph's rows are farther from themselves than from their neighbours"
        warn(SparsetcWarning(problem, "pass distances, not similarities"))


def _refuse(faulty: Array, values: Array, fault: str) -> None:
    if faulty.any():
        row, column = np.argwhere(faulty)[0]
        raise InputError(f"row {row} of the graph has {fault}: {values[row, column]}")
