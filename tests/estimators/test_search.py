import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from sparsetc import AutoClassifier, LeaveOneOutSearch, TransductiveClassifier, leave_one_out
from sparsetc.graph import _index
from sparsetc.regularizers import GlobalLinear, Laplacian, LocalLinear, _global_linear
from tests.clusters import two_workers
from tests.samples import clouds

X, Y, _ = clouds(200, per_class=12, gap=2)
GRID = [
    {
        "regularizer": [LocalLinear(), Laplacian()],
        "regularizer__n_neighbors": [8, 20],
        "C": [1, 10],
    },
    {"regularizer": [GlobalLinear()], "regularizer__reg": [0.01, 1]},
]


def search(grid=GRID, **options):
    return LeaveOneOutSearch(TransductiveClassifier(random_state=0), grid, **options).fit(X, Y)


@pytest.mark.parametrize("scoring", ["error", "squared"])
def test_results_equal_separate_fits(scoring):
    found = search(
        [*GRID, {"metric": ["cosine"], "class_prior": [None, [1, 1, 5]]}], scoring=scoring
    )
    fits = [
        TransductiveClassifier().set_params(**clone(p, safe=False)).fit(X, Y)
        for p in found.results_["params"]
    ]
    table = pd.DataFrame(found.results_)
    np.testing.assert_allclose(table["error"], [leave_one_out(fit).error for fit in fits])
    assert table[scoring][found.best_index_] == table[scoring].min()
    assert table["rank"][found.best_index_] == 1
    assert found.best_params_ == table["params"][found.best_index_]
    np.testing.assert_allclose(found.scores_, fits[found.best_index_].scores_, atol=1e-9)
    np.testing.assert_allclose(
        found.predict_proba(X), fits[found.best_index_].predict_proba(X), atol=1e-6
    )
    assert GRID[0]["regularizer"][0].n_neighbors == 10


def test_candidates_share_the_graph_and_their_penalties(monkeypatch):
    calls = []
    for owner, name in (
        (_index, "search_all"),
        (LocalLinear, "penalty"),
        (_global_linear, "linear_spectrum"),
    ):
        original = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *a, f=original, name=name: calls.append(name) or f(*a)
        )
    search()
    assert calls.count("search_all") == 1
    assert calls.count("penalty") + calls.count("linear_spectrum") <= 2 + 1 + 1  # and the winner's


def test_faulty_searches_are_refused():
    with pytest.raises(ValueError, match="Invalid parameter 'k'"):
        search({"k": [1]})
    with pytest.raises(ValueError, match="scoring"):
        search(scoring="accuracy")
    with pytest.raises(TypeError, match="TransductiveClassifier"):
        LeaveOneOutSearch(AutoClassifier(), {}).fit(X, Y)


def test_a_workers_warnings_are_not_lost():
    grid = {"solver": ["cg"], "max_iter": [1, None], "regularizer__reg": [1, 2]}
    with joblib.parallel_config("threading"), pytest.warns(UserWarning) as caught:
        found = search(grid, n_jobs=2)
    assert found.best_params_["max_iter"] is None
    assert any("leave-one-out did not converge" in str(note.message) for note in caught)
    assert any("2 of 4 candidates did not converge" in str(note.message) for note in caught)


@pytest.mark.slow
def test_candidates_are_spread_over_a_dask_cluster():
    from distributed import Client, get_task_stream

    expected = (
        search().results_["squared"],
        AutoClassifier([LocalLinear(), Laplacian()], random_state=0).fit(X, Y),
    )
    with (
        two_workers() as cluster,
        Client(cluster),
        joblib.parallel_config("dask"),
    ):
        with get_task_stream() as search_tasks:
            found = search()
        with get_task_stream() as blend_tasks:
            blend = AutoClassifier([LocalLinear(), Laplacian()], random_state=0).fit(X, Y)
    assert len({task["worker"] for task in search_tasks.data + blend_tasks.data}) == 2
    assert search_tasks.data
    assert blend_tasks.data
    np.testing.assert_allclose(found.results_["squared"], expected[0])
    np.testing.assert_allclose(blend.predict_proba(X), expected[1].predict_proba(X), atol=1e-6)
