"""The Gaussian weights W of eq. 5, which both Laplacians and Poisson learning are built on."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.checks import check_bandwidth, is_auto
from sparsetc._runtime.matrix import Array
from sparsetc.graph._graph import NeighborGraph, check_graph, edges_of, narrowed
from sparsetc.graph._lists import squared, squared_radii
from sparsetc.graph._weighted import WeightedGraph, check_nodes
from sparsetc.linalg._sparse import SparseForm
from sparsetc.regularizers._base import GraphRegularizer

AUTO_DECAY = 4.0  # the farthest neighbour's weight is e⁻⁴, as is usual in graph learning
SMALLEST_WEIGHT = 1e-150  # a product of two degrees must not underflow


class AffinityForm(SparseForm):
    def __init__(self, matrix: Any, degrees: Array) -> None:
        super().__init__(sp.csr_array(matrix), factored=False)
        self.degrees = degrees


class AffinityModel(GraphRegularizer):
    def __init__(
        self, n_neighbors: int = 10, *, bandwidth: float | str = "auto", neighborhood: str = "union"
    ) -> None:
        self.n_neighbors = n_neighbors
        self.bandwidth = bandwidth
        self.neighborhood = neighborhood

    def check_parameters(self) -> None:
        super().check_parameters()
        check_bandwidth(self.bandwidth)

    def _affinities(self, X: Any, graph: NeighborGraph | WeightedGraph) -> Any:
        """W, which is symmetric."""
        self.check_parameters()
        if isinstance(graph, WeightedGraph):
            check_nodes(graph, X)
            return graph.adjacency.astype(np.float64)
        check_graph(graph, None if X is None else np.shape(X)[0])
        nearest = narrowed(graph, self.n_neighbors)
        W = self._one_way(nearest, len(nearest.indices))
        W.sort_indices()
        if self.neighborhood == "directed":
            return (W + W.T) / 2
        return W.maximum(W.T) if self.neighborhood == "union" else W.minimum(W.T)

    def _one_way(self, lists: NeighborGraph, n_columns: int, *, rescale: bool = False) -> Any:
        """Each row's weights on its own list. `rescale` makes the largest 1, for far-off rows."""
        edges = edges_of(lists, n_columns)
        counts = np.diff(edges.indptr)
        squares = squared(lists, edges.data)
        if rescale:
            squares = squares - np.repeat(squared(lists, lists.distances[:, 0]), counts)
        if is_auto(self.bandwidth):
            radii = squared_radii(lists)
            squares /= np.repeat(np.where(radii > 0, radii, 1.0) / AUTO_DECAY, counts)
        else:
            squares /= float(self.bandwidth)
        edges.data = np.exp(-squares)
        edges.data[edges.data < SMALLEST_WEIGHT] = 0
        edges.eliminate_zeros()
        return edges


def inverse_or_zero(values: Array) -> Any:
    """A diagonal matrix."""
    return sp.diags_array(np.divide(1, values, out=np.zeros(len(values)), where=values > 0))
