import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from sparsetc import AutoClassifier, first_queries, neighbor_graph, suggest_queries
from sparsetc.labeling import _covering


def unequal_clusters(seed=0):
    truth = np.repeat(np.arange(12), np.geomspace(600, 25, 12).astype(int))
    generator = np.random.default_rng(seed)
    return 2 * generator.normal(size=(12, 20))[truth] + generator.normal(
        size=(len(truth), 20)
    ), truth


@pytest.mark.parametrize("form", ["dense", "sparse", "float16", "cosine", "graph", "sampled"])
def test_rare_clusters_are_found_where_random_rows_miss_them(form, monkeypatch):
    X, truth = unequal_clusters()
    options = {"cosine": {"metric": "cosine"}, "graph": {"graph": neighbor_graph(X)}}.get(form, {})
    X = {"sparse": sp.csr_array(X), "float16": X.astype(np.float16)}.get(form, X)
    if form == "sampled":
        monkeypatch.setattr(_covering, "SAMPLED_ROWS", 1100)
    rows = first_queries(X, 24, random_state=0, **options)
    assert len(set(truth[rows])) == 12
    assert len(set(np.random.default_rng(0).choice(truth, 24, replace=False))) < 11
    np.testing.assert_array_equal(rows, first_queries(X, 24, random_state=0, **options))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 40), st.integers(1, 5), st.data())
def test_any_number_of_different_rows_comes_back_even_from_copies(n_rows, n_values, data):
    X = np.random.default_rng(n_rows).integers(n_values, size=(n_rows, 2)).astype(float)
    n = data.draw(st.integers(1, n_rows))
    rows = first_queries(X, n, random_state=0)
    assert len(set(rows.tolist())) == len(rows) == n and set(rows) <= set(range(n_rows))


def test_too_many_rows_are_refused():
    with pytest.raises(ValueError, match="n=6 is more than the number of rows, 5"):
        first_queries(np.eye(5), 6)


@pytest.mark.filterwarnings("ignore:.*not reached")
def test_suggestions_go_on_finding_classes():
    X, truth = unequal_clusters(1)
    X += np.random.default_rng(0).normal(size=X.shape)
    y = np.full(len(X), -1)
    first = [np.flatnonzero(truth == label)[0] for label in range(4)]
    y[first] = truth[first]
    rows = suggest_queries(AutoClassifier(random_state=0).fit(X, y), 16)
    assert len(set(truth[rows]) - set(range(4))) >= 7
