import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from sparsetc import TransductiveClassifier, load, neighbor_graph, save
from sparsetc.graph import _cell_search, _engines, _sparse_cells
from sparsetc.graph._index import Index
from sparsetc.graph._recall import at_recall
from tests.graph.test_search import recall
from tests.samples import clouds, hide


@pytest.fixture
def approximate(monkeypatch):
    monkeypatch.setattr(_engines, "CHEAP_SCAN", 0)


def blobs(n, seed=0):
    generator, truth = np.random.default_rng(seed), np.arange(n) % 40
    centres = np.random.default_rng(9).normal(size=(40, 32))
    return (centres[truth] + 0.7 * generator.normal(size=(n, 32))).astype(np.float32), truth % 3


@pytest.mark.slow
def test_the_search_stops_soon_after_the_recall_that_was_asked_for():
    X = np.random.default_rng(0).normal(size=(40_000, 32)).astype(np.float32)
    reached = [
        recall(neighbor_graph(X, 10, algorithm="cells", recall=wanted, random_state=0), X)
        for wanted in (0.5, 0.9, 0.99)
    ]
    assert 0.5 <= reached[0] < 0.8
    assert 0.9 <= reached[1] < 0.98
    assert reached[2] >= 0.99


def test_a_recall_of_one_is_exact():
    X = clouds(3000, 16)[0]
    assert recall(neighbor_graph(X, 10, algorithm="cells", recall=1), X) == 1


@pytest.mark.parametrize("value", [0, 95, "high", None, True])
def test_a_recall_that_is_no_share_is_named(value):
    with pytest.raises(ValueError, match="recall must be a share"):
        neighbor_graph(clouds()[0], recall=value)


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_new_rows_find_their_neighbours_whoever_comes_with_them(approximate, layout):
    X, Q = blobs(20_000)[0], blobs(300, seed=1)[0]
    index = Index(layout(X), "euclidean", 0)
    index.graph(10, at_recall(0.95), "cells")
    assert index.arrangement is not None
    found, distances = index.query(layout(Q), 10), cdist(Q, X)
    assert np.mean(found.distances <= np.sort(distances)[:, 9:10] * (1 + 1e-6)) >= 0.95
    listed = np.take_along_axis(distances, found.indices, axis=1)
    np.testing.assert_allclose(found.distances, listed, rtol=1e-6)
    np.testing.assert_array_equal(index.query(layout(Q[7:8]), 10).indices, found.indices[7:8])


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array, np.float16])
def test_a_fitted_or_loaded_model_never_clusters_again(approximate, monkeypatch, tmp_path, layout):
    (X, truth), (Q, wanted) = blobs(20_000), blobs(300, seed=1)
    y = np.where(np.arange(len(X)) < 400, truth, -1)
    model = TransductiveClassifier(random_state=0).fit(layout(X), y)
    save(model, tmp_path / "model")
    monkeypatch.delattr(_cell_search, "train_centres")
    monkeypatch.delattr(_sparse_cells, "_cluster")
    monkeypatch.delattr("sparsetc.graph._index.search_exact")
    assert np.mean(model.predict(Q) == wanted) > 0.95
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.decision_function(Q), model.decision_function(Q))


def test_a_model_on_a_given_graph_clusters_once(approximate, monkeypatch):
    X, truth = blobs(20_000)
    graph = neighbor_graph(X, 10, random_state=0)
    model = TransductiveClassifier(random_state=0).fit(X, hide(truth, 200), graph)
    first = model.predict(X[:50])
    monkeypatch.delattr(_cell_search, "train_centres")
    np.testing.assert_array_equal(model.predict(X[:50]), first)
