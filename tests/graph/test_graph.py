import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

from sparsetc import NeighborGraph, TransductiveClassifier, neighbor_graph
from sparsetc.regularizers import LocalLinear
from tests import reference
from tests.samples import NEIGHBORHOODS, clouds


@pytest.mark.parametrize("kind", NEIGHBORHOODS)
def test_neighbourhoods_are_taken_after_slicing(kind):
    X = clouds()[0]
    edges = neighbor_graph(X, 20).tocsr(6, neighborhood=kind)
    np.testing.assert_array_equal(edges.toarray() > 0, reference.neighborhoods(X, 6, kind))


def test_padding_self_edges_and_repeats_are_dropped():
    graph = NeighborGraph(
        [[0, 2, 1], [0, -1, 0], [2, 1, -1]], [[0, 2, 1], [1, -1, 1], [0, 1, np.nan]]
    )
    assert graph.indices.tolist() == [[1, 2], [0, -1], [1, -1]]
    assert graph.distances.tolist() == [[1, 2], [1, np.inf], [1, np.inf]]


def test_graphs_from_elsewhere_give_the_same_scores():
    X, y, _ = clouds()
    distances, indices = NearestNeighbors(n_neighbors=11).fit(X).kneighbors(X)
    expected = TransductiveClassifier().fit(X, y).scores_
    for graph in (
        NeighborGraph(indices, distances),
        NeighborGraph.from_sparse(kneighbors_graph(X, 10, mode="distance")),
    ):
        np.testing.assert_allclose(
            TransductiveClassifier().fit(X, y, graph).scores_, expected, atol=1e-9
        )


@pytest.mark.parametrize(
    ("indices", "distances", "message"),
    [
        ([[1], [0]], [[1.0], [-1.0]], "row 1 .* negative"),
        ([[1], [2]], [[1.0], [1.0]], "row 1 .* outside"),
        ([[1], [0]], [[1.0, 1.0], [1.0, 1.0]], "shape"),
        ([[1.0], [0.0]], [[1], [1]], "integers"),
    ],
)
def test_faulty_graphs_are_refused(indices, distances, message):
    with pytest.raises(ValueError, match=message):
        NeighborGraph(indices, distances)


def test_a_graph_that_does_not_suit_the_fit_is_refused():
    X, y, _ = clouds()
    with pytest.raises(ValueError, match="graph has 100 rows, but X has 150"):
        TransductiveClassifier().fit(X, y, neighbor_graph(X[:100]))
    with pytest.raises(ValueError, match="n_neighbors=30, but the graph holds only 20"):
        TransductiveClassifier(LocalLinear(30)).fit(X, y, neighbor_graph(X))
    with pytest.raises(TypeError, match="from_sparse"):
        TransductiveClassifier().fit(X, y, kneighbors_graph(X, 10))
