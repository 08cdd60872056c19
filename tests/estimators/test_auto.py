import warnings

import numpy as np
import pytest
from sklearn.datasets import make_circles, make_moons

from sparsetc import AutoClassifier, TransductiveClassifier, leave_one_out
from sparsetc._runtime.notices import UnreachedRowsWarning
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.regularizers import GlobalLinear, Laplacian, LocalLinear
from tests.samples import accuracy, clouds, hide

PAIR = {"local": LocalLinear(), "global": GlobalLinear()}


def excess_error(found, X, truth):
    """Over that of the Bayes rule for `clouds`."""
    return np.mean(found != truth) - np.mean(X[:, : truth.max() + 1].argmax(axis=1) != truth)


def test_it_leans_on_the_model_that_suits_the_data():
    X, truth = make_circles(600, noise=0.08, factor=0.5, random_state=0)
    rings = AutoClassifier(PAIR).fit(X, hide(truth, 20))
    assert rings.weights_["local"] > 0.9
    assert sum(rings.weights_.values()) == pytest.approx(1)
    X, y, truth = clouds(600, 200, 2, per_class=50)
    noisy = AutoClassifier(PAIR).fit(X, y)
    assert noisy.weights_["global"] > 0.5
    assert accuracy(noisy, truth) > accuracy(TransductiveClassifier().fit(X, y), truth)


def test_the_expected_error_is_close_to_the_true_one():
    X, y, truth = clouds(1500, 10, per_class=150, gap=2)
    model = AutoClassifier(random_state=0).fit(X, y)
    assert model.loo_error_ == pytest.approx(
        np.mean((model.transduction_ != truth)[y < 0]), abs=0.04
    )
    assert excess_error(model.transduction_[y < 0], X[y < 0], truth[y < 0]) < 0.015
    assert leave_one_out(model).error == model.loo_error_
    pair = AutoClassifier(PAIR, random_state=0).fit(X, y)
    exact = leave_one_out(pair, "exact")  # which is computed anew
    assert np.mean(exact.scores.argmax(axis=1) != truth[exact.rows]) == pair.loo_error_
    new, _, new_truth = clouds(1000, 10, gap=2, seed=1)
    assert 1 - model.score(new, new_truth) == pytest.approx(model.loo_error_, abs=0.04)


def test_random_labels_are_not_reported_as_learnt():
    errors = []
    for seed in range(8):
        X, y, _ = clouds(200, 10, 2, per_class=20, gap=0, seed=seed)
        errors.append(AutoClassifier(random_state=0).fit(X, y).loo_error_)
    assert 0.42 < np.mean(errors) < 0.58


@pytest.mark.parametrize("per_class", [1, 2])
def test_too_few_labels_claim_no_error(per_class):
    X, y, truth = clouds(600, 20, per_class=per_class, gap=4)
    model = AutoClassifier(random_state=0).fit(X, y)
    assert np.isnan(model.loo_error_)
    assert excess_error(model.transduction_, X, truth) < 0.01
    assert AutoClassifier(PAIR).fit(X, y).weights_ == {"local": 1.0, "global": 0.0}


@pytest.mark.parametrize("n", [600, 12_000])
@pytest.mark.parametrize("per_class", [1, 3])
def test_a_few_labels_follow_thin_shapes(n, per_class):
    for X, truth in (
        make_moons(n, noise=0.05, random_state=0),
        make_circles(n, noise=0.03, factor=0.5, random_state=0),
    ):
        with warnings.catch_warnings(action="ignore", category=UnreachedRowsWarning):
            model = AutoClassifier(random_state=0).fit(X, hide(truth, per_class))
        assert accuracy(model, truth) > 0.98


@pytest.mark.parametrize("seed", range(6))
def test_a_hundred_labels_do_not_swamp_three(seed):
    X, y, truth = clouds(800, 10, 2, per_class=100, gap=3.5, seed=seed)
    y = np.where(truth == 1, hide(truth, 3, seed), y)
    assert accuracy(AutoClassifier(random_state=seed).fit(X, y), truth) > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_labels_drawn_at_random_teach_the_sizes_of_overlapping_classes(seed):
    generator, share, gap = np.random.default_rng(seed), 0.12, 1.5
    truth, X = (generator.random(3000) < share) * 1, generator.normal(size=(3000, 5))
    X[:, 0] += gap * truth
    model = AutoClassifier(random_state=0).fit(X, np.where(np.arange(3000) < 400, truth, -1))
    bayes = X[:, 0] > gap / 2 + np.log((1 - share) / share) / gap
    assert accuracy(model, truth) > np.mean(bayes == truth) - 0.015


def test_labels_of_rare_classes_do_not_wreck_a_fit():
    X, _, truth = clouds(2400, 8, 8, gap=4)
    kept = (truth < 3) | (np.arange(2400) < 40)
    X, truth = X[kept], truth[kept]
    common = np.where(truth < 3, hide(truth.clip(0, 3), 20), -1)
    rare = np.where(truth < 3, common, hide(truth, 1))
    before, after = (AutoClassifier(random_state=0).fit(X, y) for y in (common, rare))
    assert accuracy(after, truth) > accuracy(before, truth) - 0.01
    assert accuracy(after, truth) > 0.975
    assert np.mean((after.transduction_ == truth)[(truth >= 3) & (rare < 0)]) > 0.6


def test_trees_find_a_few_useful_columns_among_many():
    generator = np.random.default_rng(0)
    X, new = generator.normal(size=(2, 1200, 100))
    truth, new_truth = (((part[:, 0] > 0) & (part[:, 1] > -0.8)) * 1 for part in (X, new))
    model = AutoClassifier(random_state=0).fit(X, hide(truth, 100))
    assert sum(model.weights_[name] for name in ("forest", "boosting", "relevant-ranks")) > 0.5
    assert min(accuracy(model, truth), model.score(new, new_truth)) > 0.95


def test_more_labels_than_are_judged_are_all_used(monkeypatch):
    monkeypatch.setattr("sparsetc.model.predictors._training.MOST_JUDGED", 60)
    monkeypatch.setattr("sparsetc.model.predictors._training.MOST_TRAINED", 400)
    X, y, truth = clouds(2400, 60, 4, per_class=150, gap=2)
    model = AutoClassifier(random_state=0).fit(X, y)
    best = np.mean(X[:, :4].argmax(axis=1) == truth)
    assert accuracy(model, truth) > best - 0.02
    new, _, new_truth = clouds(2400, 60, 4, gap=2, seed=1)
    assert excess_error(model.predict(new), new, new_truth) < 0.03
    assert len(leave_one_out(model).rows) == 600
    assert model.loo_error_ == pytest.approx(1 - best, abs=0.05)


def test_one_class_with_a_single_label_is_still_found():
    X, y, truth = clouds(600, 20, per_class=20, gap=4)
    y = np.where(truth == 2, hide(truth, 1), y)
    model = AutoClassifier(random_state=0).fit(X, y)
    assert np.mean(model.transduction_[truth == 2] == 2) > 0.95
    assert excess_error(model.transduction_, X, truth) < 0.01


def test_candidates_may_be_a_list_of_regularizers_and_models():
    X, y, _ = clouds()
    model = AutoClassifier([Laplacian(), Laplacian(), TransductiveClassifier(C=1.0)]).fit(X, y)
    assert list(model.weights_) == [
        "Laplacian() #0",
        "Laplacian() #1",
        "TransductiveClassifier(C=1.0)",
    ]
    with pytest.raises(ValueError, match="candidates"):
        AutoClassifier([]).fit(X, y)
    with pytest.raises(TypeError, match="regularizer must be"):
        AutoClassifier(["laplacian"]).fit(X, y)


@pytest.mark.parametrize("kind", [TransductiveClassifier, AutoClassifier])
def test_probabilities_are_calibrated(kind):
    X, y, truth = clouds(4000, 6, per_class=150, gap=2)
    model = kind(random_state=0).fit(X, y)
    confidence = model.label_distributions_.max(axis=1)[y < 0]
    right = (model.transduction_ == truth)[y < 0]
    for rows in np.array_split(np.argsort(confidence), 4):
        assert confidence[rows].mean() == pytest.approx(right[rows].mean(), abs=0.07)


def test_a_plain_fit_does_no_leave_one_out(monkeypatch):
    calls = []
    original = GraphSolve.leave_one_out
    monkeypatch.setattr(GraphSolve, "leave_one_out", lambda *a: calls.append(1) or original(*a))
    X, y, _ = clouds()
    model = TransductiveClassifier().fit(X, y)
    model.predict(X)
    dir(model), repr(model), model._repr_html_(), model._repr_mimebundle_()
    assert not calls
    model.predict_proba(X)
    model.predict_proba(X)
    assert len(calls) == 1
