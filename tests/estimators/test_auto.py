import numpy as np
import pytest
from sklearn.datasets import make_circles

from sparsetc import AutoClassifier, PoissonClassifier, TransductiveClassifier, leave_one_out
from sparsetc.model._member import Member
from sparsetc.regularizers import GlobalLinear, Laplacian, LocalLinear
from tests.samples import accuracy, clouds, hide

PAIR = {"local": LocalLinear(), "global": GlobalLinear()}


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
    exact = leave_one_out(model, "exact")  # which is computed anew
    assert np.mean(exact.scores.argmax(axis=1) != truth[exact.rows]) == model.loo_error_
    new, _, new_truth = clouds(1000, 10, gap=2, seed=1)
    assert 1 - model.score(new, new_truth) == pytest.approx(model.loo_error_, abs=0.04)


def test_random_labels_are_not_reported_as_learnt():
    errors = []
    for seed in range(8):
        X, y, _ = clouds(200, 10, 2, per_class=20, gap=0, seed=seed)
        errors.append(AutoClassifier(random_state=0).fit(X, y).loo_error_)
    assert np.mean(errors) > 0.42


@pytest.mark.parametrize("per_class", [1, 2])
def test_too_few_labels_fall_back_on_poisson_learning(per_class):
    X, y, _ = clouds(per_class=per_class)
    model = AutoClassifier().fit(X, y)
    assert model.weights_ == {"poisson": 1.0}
    assert np.isnan(model.loo_error_)
    np.testing.assert_array_equal(model.transduction_, PoissonClassifier().fit(X, y).transduction_)
    assert AutoClassifier(PAIR).fit(X, y).weights_ == {"local": 1.0, "global": 0.0}


def test_one_class_with_a_single_label_is_still_found():
    X, y, truth = clouds(600, per_class=20, gap=5)
    y = np.where(truth == 2, hide(truth, 1), y)
    assert np.mean(AutoClassifier().fit(X, y).transduction_[truth == 2] == 2) > 0.8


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
    original = Member.leave_one_out
    monkeypatch.setattr(Member, "leave_one_out", lambda *a: calls.append(1) or original(*a))
    X, y, _ = clouds()
    model = TransductiveClassifier().fit(X, y)
    model.predict(X)
    dir(model), repr(model), model._repr_html_(), model._repr_mimebundle_()
    assert not calls
    model.predict_proba(X)
    model.predict_proba(X)
    assert len(calls) == 1
