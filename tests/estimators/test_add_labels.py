import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsetc import AutoClassifier, PoissonClassifier, TransductiveClassifier, leave_one_out
from sparsetc.model.auto import _stacking
from sparsetc.regularizers import GlobalLinear, LocalLinear
from tests.samples import accuracy, clouds


@given(
    st.sampled_from([TransductiveClassifier, PoissonClassifier, AutoClassifier]),
    st.dictionaries(st.integers(0, 59), st.integers(-1, 4), max_size=6),
    st.sampled_from([2, 5]),
)
def test_any_change_equals_a_fresh_fit(kind, changes, per_class):
    X, y, _ = clouds(60, n_classes=4, per_class=per_class, gap=2)
    y[58:] = 0, 1
    changes = {row: label for row, label in changes.items() if row < 58}
    model = kind(random_state=0).fit(X, y).add_labels(list(changes), list(changes.values()))
    y[list(changes)] = list(changes.values())
    fresh = kind(random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.classes_, fresh.classes_)
    np.testing.assert_allclose(model.scores_, fresh.scores_, atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(X), fresh.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("label", [1, 3])
def test_it_reuses_the_graph_and_the_penalty(monkeypatch, label):
    X, y, _ = clouds(6000, 6, per_class=30)
    model = TransductiveClassifier().fit(X, y)
    y[:5] = label
    fresh = TransductiveClassifier().fit(X, y)
    monkeypatch.delattr("sparsetc.graph._index.search_all")
    monkeypatch.setattr(LocalLinear, "penalty", lambda *_: pytest.fail("a new penalty"))
    assert accuracy(model.add_labels(range(5), label), fresh.transduction_) >= 0.99


def test_it_starts_from_the_last_solution():
    X, y, _ = clouds(3000, 6, per_class=30)
    model = TransductiveClassifier(solver="cg", tol=1e-3).fit(X, y)
    cold = model.n_iter_
    assert model.add_labels([np.argmax(X[:, 0])], [0]).n_iter_ < 0.8 * cold


def test_a_large_blend_keeps_its_weights_through_a_small_change(monkeypatch):
    monkeypatch.setattr(_stacking, "RESTACKED_ROWS", 100)
    X, y, truth = clouds(600, per_class=40)
    model = AutoClassifier([LocalLinear(), GlobalLinear()], random_state=0).fit(X, y)
    weights, rows = model.weights_, np.flatnonzero(y < 0)[:4]
    assert model.add_labels(rows[:2], truth[rows[:2]]).weights_ == weights
    assert len(leave_one_out(model).rows) == 122
    assert model.add_labels(rows[2:], truth[rows[2:]]).weights_ != weights


def test_text_labels_are_added_whole_and_withdrawn():
    X, y, _ = clouds()
    model = TransductiveClassifier().fit(X, np.array(["a", "b", "c", ""])[y])
    rows = np.flatnonzero(y == 2)
    model.add_labels([*rows, 0], [None] * len(rows) + ["a longer name"])
    assert model.classes_.tolist() == ["a", "a longer name", "b"]


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([150], [0], "outside"),
        ([1, 1], [0, 1], "more than once"),
        ([0.5], [0], "row numbers"),
        ([0], ["a"], "another type"),
        ([0, 1], [0], "1 entries for 2 rows"),
        (range(150), 0, "only one class"),
    ],
)
def test_a_refused_change_loses_nothing(rows, labels, message):
    model = TransductiveClassifier().fit(*clouds()[:2])
    scores, withheld = model.scores_.copy(), leave_one_out(model).scores
    with pytest.raises(ValueError, match=message):
        model.add_labels(rows, labels)
    np.testing.assert_array_equal(model.scores_, scores)
    np.testing.assert_array_equal(leave_one_out(model).scores, withheld)
