"""Input that is valid, and yet not what the user meant."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import cross_val_predict

from sparsetc import AutoClassifier, NeighborGraph, TransductiveClassifier, neighbor_graph
from sparsetc._runtime import notices
from sparsetc.estimators._base import learner_of
from tests.samples import clouds

X, Y, TRUTH = clouds(300, gap=4)


@pytest.mark.parametrize("per_class", [5, 40])
@pytest.mark.parametrize("placeholder", ["Unknown", "todo", 0, 999])
def test_a_placeholder_is_reported_with_the_option_that_settles_it(placeholder, per_class):
    names = ["a", "b", "c"] if isinstance(placeholder, str) else [1, 2, 3]
    y = np.array([*names, placeholder])[clouds(300, gap=4, per_class=per_class)[1]]
    with pytest.warns(notices.PlaceholderWarning, match=f"unlabeled={placeholder!r}") as caught:
        TransductiveClassifier().fit(X, y)
    assert pickle.loads(pickle.dumps(caught[0].message)).n_rows == 300 - 3 * per_class
    assert TransductiveClassifier(unlabeled=placeholder).fit(X, y).classes_.tolist() == names
    assert len(TransductiveClassifier(unlabeled=None).fit(X, y).classes_) == 4


def test_a_class_that_is_merely_large_is_not_reported():
    kept = (TRUTH == 0) | (np.arange(300) < 24)
    assert len(TransductiveClassifier().fit(X[kept], TRUTH[kept]).classes_) == 3


@pytest.mark.filterwarnings("ignore:.*(least populated|far from every)")
def test_a_marker_that_scikit_learn_recoded_is_reported():
    with pytest.warns(notices.PlaceholderWarning):
        cross_val_predict(TransductiveClassifier(), X, Y, cv=2, method="predict_proba")
    with pytest.warns(notices.PlaceholderWarning):
        VotingClassifier([("ours", TransductiveClassifier())]).fit(X, Y)


@pytest.mark.parametrize("kind", [int, float, np.uint32, object])
def test_quantities_are_refused(kind):
    prices = (1000 * np.random.default_rng(0).integers(100, 1000, 300)).astype(kind)
    with pytest.raises(ValueError, match="quantities"):
        TransductiveClassifier().fit(X, prices)


def test_one_label_for_each_of_many_numbered_classes_is_no_quantity():
    y = np.where(np.arange(300) < 100, np.arange(300), -1)
    assert len(TransductiveClassifier().fit(X, y).classes_) == 100


@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_a_graph_that_does_not_hold_the_distances_of_X_is_reported(scale):
    graph = neighbor_graph(scale * X, 10)
    TransductiveClassifier().fit(scale * X, Y, NeighborGraph(graph.indices, graph.distances))
    with pytest.warns(UserWarning, match="squared"):
        TransductiveClassifier().fit(scale * X, Y, NeighborGraph(graph.indices, graph.distances**2))
    similar = sp.csr_array(graph.tocsr())
    similar.data = np.exp(-similar.data / scale)
    with pytest.warns(UserWarning, match="not similarities"):
        TransductiveClassifier().fit(scale * X, Y, NeighborGraph.from_sparse(similar))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*not reached")
@pytest.mark.parametrize("kind", [TransductiveClassifier, AutoClassifier])
def test_the_estimate_of_memory_holds_with_many_classes_and_labels(kind):
    rows, y, _ = clouds(1200, 8, n_classes=200, per_class=5)
    model = kind(n_jobs=1).fit(rows, y)  # compiling allocates too
    tracemalloc.start()
    try:
        model.fit(rows, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 1 / 1.5 < learner_of(model).memory_needed(1200, 200, 1000) / peak < 1.5
