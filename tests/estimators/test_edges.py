"""Models on a `WeightedGraph`."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

import sparsetc
from sparsetc import AutoClassifier, PoissonClassifier, TransductiveClassifier, WeightedGraph
from sparsetc.model.predictors._base import Convergence
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.representations._walk import Walk
from sparsetc.regularizers import Laplacian, NormalizedLaplacian
from tests import reference
from tests.samples import communities

W, Y, TRUTH = communities()
GRAPH = WeightedGraph(W)


def error(model, truth=TRUTH):
    return np.mean(model.transduction_ != truth)


@pytest.fixture(scope="module")
def model():
    return AutoClassifier(random_state=0).fit(None, Y, GRAPH)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 9)), max_size=30))
def test_repeats_add_up_both_ways_take_the_larger_and_loops_go(edges):
    edges, directed = [*edges, (0, 1, 1)], np.zeros((6, 6))
    for source, target, weight in edges:
        directed[source, target] += weight * (source != target)
    sources, targets, weights = np.transpose(edges)
    adjacency = WeightedGraph(sp.coo_array((weights, (sources, targets)), (6, 6))).adjacency
    np.testing.assert_array_equal(adjacency.toarray(), np.maximum(directed, directed.T))
    assert adjacency.data.min() > 0


@pytest.mark.parametrize(
    ("adjacency", "message"),
    [
        ([[0, -1], [0, 0]], "from 0 to 1 has the weight -1"),
        ([[0, 1], [np.nan, 0]], "from 1 to 0 has the weight nan"),
        ([[0, 1], [1, 2], [2, 0]], "for a list of edges"),
        (np.eye(3), "no edge between two different nodes"),
    ],
)
def test_a_faulty_matrix_is_refused_with_its_cause(adjacency, message):
    with pytest.raises(ValueError, match=message):
        WeightedGraph(adjacency)


def test_a_hub_takes_no_more_memory_than_its_edges():
    leaves = np.arange(1, 100_000)
    star = WeightedGraph(sp.coo_array((leaves > 0, (0 * leaves, leaves)), (100_000, 100_000)))
    assert sum(each.nbytes for each in (star.adjacency.data, star.adjacency.indices)) < 2e6


@pytest.mark.filterwarnings("ignore:one class takes")
@pytest.mark.parametrize("solver", ["direct", "amg"])
@pytest.mark.parametrize(
    ("kind", "equation"), [(Laplacian, reference.eq4), (NormalizedLaplacian, reference.eq7)]
)
def test_the_laplacians_solve_eq_3_on_every_edge_and_its_weight(kind, equation, solver):
    weights = np.triu(W.toarray()) * np.random.default_rng(0).uniform(0.5, 2, W.shape)
    fitted = TransductiveClassifier(kind(), C=2.0, C_unlabeled=1e-6, solver=solver, tol=1e-9)
    fitted.fit(None, Y, WeightedGraph(weights))
    expected = reference.eq3(equation(weights + weights.T), Y, 2.0, 1e-6)
    np.testing.assert_allclose(fitted.scores_, expected, atol=1e-4)


def test_a_spread_is_the_sum_of_its_steps():
    rows, sources, dense = np.array([3, 70, 500]), np.eye(3, dtype=np.float32), W.toarray()
    start = np.zeros((len(dense), 3))
    start[rows] = sources / dense.sum(axis=1)[rows, None]
    step = 0.6 * dense / dense.sum(axis=1, keepdims=True)
    expected = sum(np.linalg.matrix_power(step, power) @ start for power in range(9))
    found = Walk(GRAPH.adjacency).spread(rows, sources, 0.6, 8)
    np.testing.assert_allclose(found / found.sum(), expected / expected.sum(), rtol=1e-3)


def test_the_default_beats_poisson_learning_and_knows_its_error(model):
    estimate = sparsetc.estimate_error(model)
    assert error(model) <= error(PoissonClassifier().fit(None, Y, GRAPH)) < 0.3
    assert estimate.low <= error(model) <= estimate.high < 0.4


@pytest.mark.parametrize("factor", [1e-20, 1e20])
def test_the_unit_of_the_weights_does_not_matter(model, factor):
    scaled = AutoClassifier(random_state=0).fit(None, Y, WeightedGraph(W * factor))
    np.testing.assert_array_equal(scaled.transduction_, model.transduction_)


def test_features_and_edges_each_tell_what_the_other_cannot():
    side = np.random.default_rng(1).integers(2, size=len(TRUTH))
    X = np.random.default_rng(2).normal(size=(len(side), 3)) + 6 * side[:, None]
    truth = 2 * TRUTH + side
    y = np.where(np.arange(len(side)) % 4 == 0, truth, -1)
    both, edges, features = (
        error(AutoClassifier(random_state=0).fit(rows, y, graph), truth)
        for rows, graph in ((X, GRAPH), (None, GRAPH), (X, None))
    )
    assert both < 0.15 and min(edges, features) > 0.3


def test_labels_reach_the_end_of_a_long_chain():
    y = np.full(3000, -1)
    y[[0, 1, 2, -3, -2, -1]] = 0, 0, 0, 1, 1, 1
    chain = AutoClassifier(random_state=0).fit(None, y, WeightedGraph(sp.eye_array(3000, k=1)))
    assert chain.reached_.all() and error(chain, np.arange(3000) >= 1500) < 0.05


def test_a_node_without_edges_is_unreached():
    graph = WeightedGraph(sp.block_diag([W, [[0]]]))
    with pytest.warns(UserWarning, match="1 of 601 rows"):
        fitted = AutoClassifier(random_state=0).fit(None, np.r_[Y, -1], graph)
    assert np.flatnonzero(~fitted.reached_).tolist() == [600]
    np.testing.assert_allclose(fitted.label_distributions_[-1], 1 / 3)


def test_a_laplacian_that_hubs_have_swamped_says_so():
    y = np.full(len(TRUTH), -1)
    degrees = W.sum(axis=1)
    for label, pick in enumerate((np.argmax, np.argmin, np.argmin)):
        y[np.flatnonzero(label == TRUTH)[pick(degrees[label == TRUTH])]] = label
    with pytest.warns(UserWarning, match="one class takes .* use AutoClassifier"):
        TransductiveClassifier(Laplacian()).fit(None, y, GRAPH)


def test_an_audit_finds_the_wrong_labels():
    y = np.where(np.arange(len(TRUTH)) % 4 == 0, TRUTH, -1)
    labelled = np.flatnonzero(y >= 0)
    wrong = labelled[np.argsort(-W.sum(axis=1)[labelled])[20:25]]
    y[wrong] = (y[wrong] + 1) % 3
    audit = sparsetc.audit_labels(AutoClassifier(random_state=0).fit(None, y, GRAPH))
    assert set(wrong) <= set(audit.rows[:12])


def test_queries_are_new_and_their_answers_help():
    first = sparsetc.first_queries(None, 12, graph=GRAPH, random_state=0)
    assert set(TRUTH[first]) == {0, 1, 2}
    y = np.where(np.isin(np.arange(len(TRUTH)), first), TRUTH, -1)
    fitted = AutoClassifier(random_state=0).fit(None, y, GRAPH)
    before, asked = error(fitted), sparsetc.suggest_queries(fitted, 60)
    assert len(set(asked) - set(first)) == 60
    assert error(fitted.add_labels(asked, TRUTH[asked])) < before


def test_noisy_hints_are_cleaned_along_the_edges():
    scores = np.eye(3)[TRUTH] + 0.7 * np.random.default_rng(0).normal(size=(len(TRUTH), 3))
    hints = dict(enumerate(scores.T))
    fitted = AutoClassifier(random_state=0).fit(None, np.full(len(TRUTH), -1), GRAPH, hints=hints)
    assert error(fitted) < np.mean(scores.argmax(axis=1) != TRUTH) - 0.05


def test_the_graph_and_its_model_come_back_from_a_file(model, tmp_path):
    for each, name in ((GRAPH, "graph"), (model, "model")):
        sparsetc.save(each, tmp_path / name)
    assert (sparsetc.load(tmp_path / "graph").adjacency != GRAPH.adjacency).nnz == 0
    loaded = sparsetc.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.label_distributions_, model.label_distributions_)
    np.testing.assert_array_equal(*(sparsetc.audit_labels(each).rows for each in (loaded, model)))


def test_what_needs_features_says_so(model):
    with pytest.raises(ValueError, match="X"):
        model.predict(np.ones((1, 2)))
    with pytest.raises(ValueError, match="AutoClassifier"):
        TransductiveClassifier().fit(None, Y, GRAPH)
    with pytest.raises(ValueError, match="600 nodes, but X has 5 rows"):
        AutoClassifier().fit(np.eye(5), Y[:5], GRAPH)


def test_a_solve_along_the_edges_that_does_not_converge_is_reported(monkeypatch):
    path = sp.diags_array([np.ones(599)] * 2, offsets=[1, -1], format="csr")
    y = np.full(600, -1)
    y[:3], y[-3:] = 0, 1
    model = AutoClassifier(random_state=0)
    assert model.fit(None, y, WeightedGraph(path)).converged_
    monkeypatch.setattr(GraphSolve, "convergence", Convergence(False, 7))
    with pytest.warns(ConvergenceWarning, match="did not converge in 7"):
        assert not model.fit(None, y, WeightedGraph(path)).converged_
