"""What the models read from a `NeighborGraph`."""

from sparsetc._runtime.matrix import Array
from sparsetc.graph._graph import NeighborGraph, unchecked_graph


def first(graph: NeighborGraph, k: int) -> NeighborGraph:
    """Each row's k nearest, or as many as there are."""
    return unchecked_graph(graph.indices[:, :k], graph.distances[:, :k], graph.metric)


def squared(graph: NeighborGraph, distances: Array) -> Array:
    """Squared Euclidean distances between the rows as the models see them."""
    return 2 * distances if graph.metric == "cosine" else distances**2


def squared_radii(graph: NeighborGraph) -> Array:
    """The squared distance to each row's farthest listed neighbour; 0 if it has none."""
    radii, short = graph.distances[:, -1].copy(), graph.indices[:, -1] < 0
    radii[short] = graph.distances[short].max(axis=1, where=graph.indices[short] >= 0, initial=0.0)
    return squared(graph, radii)
