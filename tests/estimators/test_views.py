"""`AutoClassifier(views=...)`."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.base import clone

import sparsetc
from sparsetc import AutoClassifier, WeightedGraph, neighbor_graph
from sparsetc._runtime import memory
from sparsetc.exceptions import InputError, SolvedOnCoreWarning
from sparsetc.model.auto._spec import view_shares
from tests.samples import accuracy, clouds, communities, digits, hide

HALVES = {"left": slice(0, 3), "right": [3, 4, 5]}


def halves(n=400, seed=0):
    """Four classes, of which each view tells only a half from the other."""
    generator, truth = np.random.default_rng(seed), np.arange(n) % 4
    X = generator.normal(size=(n, 6))
    X[:, 0], X[:, 3] = X[:, 0] + 4 * (truth % 2), X[:, 3] + 4 * (truth // 2)
    return X, hide(truth, 12), truth


def auto(views=HALVES):
    return AutoClassifier(views=views, random_state=0)


@pytest.fixture(scope="module")
def fitted():
    return auto().fit(*halves()[:2])


def test_views_that_each_know_a_part_are_pooled(fitted):
    X, y, truth = halves()
    assert accuracy(auto({"left": slice(3)}).fit(X, y), truth) < 0.6
    assert accuracy(fitted, truth) > 0.9
    new, _, classes = halves(seed=1)
    assert fitted.score(new, classes) > 0.9
    shares = view_shares(fitted.weights_)
    assert list(shares) == ["left", "right", "all together"] and sum(
        shares.values()
    ) == pytest.approx(1)


@pytest.mark.parametrize("per_class", [3, 10])
def test_a_useless_view_costs_nothing_though_it_is_first_and_large(per_class):
    X, truth = digits(800)
    noise, y = 1000 * np.random.default_rng(0).normal(size=(800, 30)), hide(truth, per_class)
    model = auto({"noise": slice(30), "pixels": slice(30, None)}).fit(np.hstack([noise, X]), y)
    assert accuracy(model, truth) > accuracy(auto(None).fit(X, y), truth) - 0.015
    assert view_shares(model.weights_)["noise"] < 0.15


def test_columns_are_found_in_any_container_and_the_rest_may_hold_anything(fitted):
    X, y, _ = halves()
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(note="text", gaps=np.nan)
    named = {"left": slice("a", "c"), "right": frame.columns[3:6]}
    for rows, views in [
        (frame, named),
        (pl.from_pandas(frame), {"left": ["a", "b", 2], "right": slice(3, -2)}),
        (np.c_[X, np.full(len(X), np.nan)], {"left": np.arange(7) < 3, "right": range(3, 6)}),
        (da.from_array(X, chunks=150), HALVES),
    ]:
        model = auto(views).fit(rows, y)
        np.testing.assert_array_equal(model.transduction_, fitted.transduction_)
        np.testing.assert_array_equal(model.predict(rows), fitted.predict(X))
    assert np.mean(auto().fit(sp.csr_array(X), y).transduction_ == fitted.transduction_) > 0.97


@pytest.mark.parametrize(
    ("views", "message"),
    [
        ({}, "non-empty dict"),
        ([[0, 1]], "non-empty dict"),
        ({0: [0]}, "name must be a text"),
        ({"a": []}, "'a' has no column"),
        ({"a": slice(3, 3)}, "'a' has no column"),
        ({"a": [6]}, "column 6, but X has only 6"),
        ({"a": slice(0, 384)}, "column 384, but X has only 6"),
        ({"a": ["age"]}, "X's columns have no names"),
        ({"a": [0.5]}, "by place or by name"),
        ({"a": [1, -5]}, "a column twice"),
    ],
)
def test_bad_views_are_refused_by_name(views, message):
    with pytest.raises(InputError, match=message):
        auto(views).fit(*halves()[:2])


def test_a_gap_is_named_by_its_place_in_x():
    X, y, _ = halves()
    X[7, 4] = np.nan
    with pytest.raises(InputError, match="row 7, column 4 of X is NaN"):
        auto().fit(X, y)


def test_views_need_x_and_the_default_candidates():
    X, y, _ = halves()
    with pytest.raises(InputError, match="candidates=None"):
        AutoClassifier([sparsetc.regularizers.Laplacian()], views=HALVES).fit(X, y)
    with pytest.raises(InputError, match="X is None"):
        auto().fit(None, y, neighbor_graph(X))


def test_a_saved_model_predicts_and_learns_as_before(fitted, tmp_path):
    (X, y, truth), new = halves(), halves(seed=1)[0]
    sparsetc.save(fitted, tmp_path / "model")
    rows = np.flatnonzero(y < 0)[:8]
    y[rows] = truth[rows]
    for copy in (sparsetc.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted))):
        assert copy.views == HALVES and copy.weights_ == fitted.weights_
        np.testing.assert_array_equal(copy.predict_proba(new), fitted.predict_proba(new))
        copy.add_labels(rows, truth[rows])
        np.testing.assert_allclose(copy.scores_, clone(fitted).fit(X, y).scores_, atol=1e-4)


@pytest.mark.parametrize("column", [0, 3])
def test_a_new_row_that_is_far_in_either_view_is_a_guess(fitted, column):
    new = halves(seed=1)[0][:4]
    new[2, column] = 1e4
    with pytest.warns(UserWarning, match="1 of 4 new rows .the first is row 2"):
        fitted.predict(new)


def test_rows_that_are_copies_in_one_view_are_told_apart_by_another():
    X, y, truth = halves()
    X[:, :3] = (truth % 2)[:, None]
    model = auto().fit(X, y)
    assert accuracy(model, truth) > 0.93
    assert len(set(truth[sparsetc.suggest_queries(model, 12)])) == 4


def test_audits_and_the_estimate_draw_on_every_view():
    X, y, truth = halves()
    wrong = np.flatnonzero(y == 0)[:2]
    y[wrong] = 1, 2
    model = auto().fit(X, y)
    assert set(wrong) <= set(sparsetc.audit_labels(model).rows[:4])
    assert sparsetc.estimate_error(model).low < 1 - accuracy(model, truth) < 0.15


def test_hints_alone_follow_the_view_that_agrees_with_them():
    X, _, truth = clouds(450, gap=5)
    generator = np.random.default_rng(1)
    guesses = np.where(generator.random(450) < 0.5, truth, generator.integers(3, size=450))
    X, hints = np.c_[generator.normal(size=(450, 5)), X], dict(enumerate(np.eye(3)[guesses].T))
    model = auto({"noise": slice(5), "signal": slice(5, 10)}).fit(X, None, hints=hints)
    assert accuracy(model, truth) > 0.93 and model.score(X, truth) > 0.93


def test_edges_count_beside_views():
    adjacency, y, truth = communities()
    X = np.random.default_rng(0).normal(size=(600, 6))
    model = auto().fit(X, y, WeightedGraph(adjacency))
    assert accuracy(model, truth) > 0.9 and "settled" in model.weights_


def test_a_core_has_views_too(monkeypatch):
    X, y, truth = halves(12_000)
    monkeypatch.setattr(memory, "fits", lambda n_bytes: n_bytes < 45e6)
    monkeypatch.setattr(memory, "room", lambda: 45e6)
    with pytest.warns(SolvedOnCoreWarning):
        model = auto().fit(X, y)
    assert len(model.transduction_) == 12_000 and accuracy(model, truth) > 0.9
