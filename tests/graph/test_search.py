import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from sparsetc import TransductiveClassifier, neighbor_graph
from sparsetc.graph._index import nearest_rows
from tests.samples import clouds, digits, hide

ENGINES = ["exact", "cells", pytest.param("pynndescent", marks=pytest.mark.xdist_group("descent"))]


def true_distances(X, k, metric="euclidean", rows=slice(None)):
    distances = cdist(X[rows], X, metric)
    distances[np.arange(len(distances)), np.arange(len(X))[rows]] = np.inf
    return np.sort(distances, axis=1)[:, :k]


def recall(graph, X, rows=slice(0, 300)):
    radii = true_distances(X, graph.n_neighbors, graph.metric, rows)[:, -1:]
    return np.mean(graph.distances[rows] <= radii * (1 + 1e-6))


@given(
    st.integers(2, 80),
    st.integers(2, 12),
    st.integers(1, 90),
    st.sampled_from(["euclidean", "cosine"]),
    st.sampled_from([np.asarray, sp.csr_array]),
)
def test_exact_search_equals_all_pairs(n, d, k, metric, layout):
    X = np.random.default_rng(n * d).normal(size=(n, d))
    graph = neighbor_graph(layout(X), k, metric=metric)
    assert graph.indices.shape == (n, min(k, n - 1))
    np.testing.assert_allclose(graph.distances, true_distances(X, min(k, n - 1), metric), atol=1e-8)
    listed = np.take_along_axis(cdist(X, X, metric), graph.indices, axis=1)
    np.testing.assert_allclose(graph.distances, listed, atol=1e-8)


def test_tree_search_is_exact_even_with_many_copies():
    X = np.random.default_rng(0).normal(size=(12_000, 2))
    X[6000:] = X[0]
    graph = neighbor_graph(X, 5)
    rows = slice(5900, 6100)
    np.testing.assert_allclose(graph.distances[rows], true_distances(X, 5, rows=rows), atol=1e-8)
    assert not (graph.indices == np.arange(len(X))[:, None]).any()


@pytest.mark.parametrize("algorithm", ENGINES)
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e8)])
def test_recall_does_not_depend_on_units_or_origin(algorithm, scale, shift):
    X = clouds(4000, 8)[0] * scale + shift
    assert recall(neighbor_graph(X, 10, algorithm=algorithm, random_state=0), X) >= 0.95


@pytest.mark.parametrize("algorithm", ENGINES)
@pytest.mark.parametrize("distinct", [1, 40])
def test_copies_are_each_others_neighbours_but_never_their_own(algorithm, distinct):
    X = np.repeat(clouds(60)[0][:distinct], 1200 // distinct, axis=0)
    graph = neighbor_graph(X, 10, algorithm=algorithm, random_state=0)
    assert (graph.distances == 0).all()
    assert (graph.indices >= 0).all()
    assert not (graph.indices == np.arange(len(X))[:, None]).any()


@pytest.mark.parametrize("algorithm", ENGINES)
def test_seeded_search_repeats_and_labels_well(algorithm):
    X, truth = digits()
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    first, second = (neighbor_graph(X, 10, algorithm=algorithm, random_state=3) for _ in range(2))
    np.testing.assert_array_equal(first.indices, second.indices)
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    model = TransductiveClassifier().fit(X, hide(truth, 10), graph=first)
    assert np.mean(model.transduction_ == truth) > 0.93


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [*ENGINES, "approximate"])
def test_search_of_sparse_rows(algorithm):
    X = digits()[0].copy()
    X[5] = 0
    graph = neighbor_graph(
        sp.csr_array(X), 10, metric="cosine", algorithm=algorithm, random_state=0
    )
    exact = neighbor_graph(X, 10, metric="cosine", algorithm="exact")
    assert (graph.indices[5] == -1).all()
    assert np.mean(graph.distances <= exact.distances[:, -1:] + 1e-8) >= 0.95


def test_threads_do_not_change_the_graph():
    X = clouds(20_000, 8)[0]
    one, two = (neighbor_graph(X, 5, algorithm="cells", n_jobs=n, random_state=0) for n in (1, 2))
    np.testing.assert_array_equal(one.indices, two.indices)


def test_new_rows_among_some_members():
    X, Q = clouds(300)[0], clouds(40, seed=1)[0]
    members = np.arange(0, 300, 3)
    found = nearest_rows(X, Q, 4, "euclidean", members)
    np.testing.assert_array_equal(
        found.indices, members[cdist(Q, X[members]).argsort(axis=1)[:, :4]]
    )


def test_a_graph_too_large_for_memory_is_refused_with_the_estimate():
    with pytest.raises(
        MemoryError, match=r"1,000,000 rows with 999,999 neighbours needs about .* GB"
    ):
        neighbor_graph(np.zeros((1_000_000, 1), np.float32), 999_999)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors must be a positive integer"),
        ({"metric": "manhattan"}, "metric must be one of"),
        ({"algorithm": "fast"}, "algorithm must be one of"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": "seed"}, "random_state"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        neighbor_graph(clouds()[0], **arguments)
