"""`AutoClassifier.add_labels` on many rows takes a few labels in without a new trial."""

from copy import copy

import numpy as np
import pytest

import sparsetc
from sparsetc.estimators._base import fit_of

generator = np.random.default_rng(0)
CENTRES = 2 * generator.normal(size=(200, 12))
CLUSTERS = generator.integers(200, size=6000)
X, TRUTH = CENTRES[CLUSTERS] + generator.normal(size=(6000, 12)), CLUSTERS % 4


def fitted(n_labels, **parameters):
    y = np.where(np.arange(6000) < n_labels, TRUTH, -1)
    return sparsetc.AutoClassifier(random_state=0, **parameters).fit(X, y)


def error(model):
    return np.mean((model.transduction_ != TRUTH)[1000:])


def n_changes(model):
    return fit_of(model).predictor.n_changes


@pytest.fixture(scope="module")
def first():
    return fitted(200)


@pytest.mark.parametrize("views", [None, {"some": slice(0, 8), "rest": slice(8, 12)}])
def test_an_update_gains_most_of_what_a_fresh_fit_does_and_can_be_saved(views, tmp_path):
    model = fitted(200, views=views)
    before, weights, fresh = error(model), model.weights_, error(fitted(260, views=views))
    for rows in np.arange(200, 260).reshape(-1, 10):
        model.add_labels(rows, TRUTH[rows])
    assert model.weights_ == weights and n_changes(model) == 60
    assert before - error(model) > 0.5 * (before - fresh) > 0
    assert np.mean(model.predict(X[:500]) == model.transduction_[:500]) > 0.95
    sparsetc.save(model, tmp_path / "model")
    again = sparsetc.load(tmp_path / "model")
    np.testing.assert_allclose(again.predict_proba(X[:50]), model.predict_proba(X[:50]))
    assert n_changes(again.add_labels([300], TRUTH[300])) == 61


def test_a_new_label_is_judged_by_the_scores_from_before_it(first):
    model = copy(first).add_labels([500, 501], TRUTH[500:502])
    np.testing.assert_array_equal(sparsetc.leave_one_out(model).scores[-2:], first.scores_[500:502])
    assert n_changes(first) == 0


@pytest.mark.parametrize(
    ("rows", "labels"),
    [([0], None), ([0], (TRUTH[0] + 1) % 4), ([900], 9), (range(200, 300), TRUTH[200:300])],
    ids=["withdrawn", "corrected", "a new class", "many"],
)
def test_any_other_change_is_fitted_afresh(first, rows, labels):
    model = copy(first).add_labels([500], TRUTH[500])
    assert n_changes(model) == 1 and n_changes(model.add_labels(list(rows), labels)) == 0
