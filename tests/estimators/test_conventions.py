import pickle

import joblib
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sparsetc import (
    AutoClassifier,
    AutoMultiLabelClassifier,
    AutoRegressor,
    LeaveOneOutSearch,
    PoissonClassifier,
    TransductiveClassifier,
    TransductiveRegressor,
    leave_one_out,
)
from sparsetc.estimators._base import fit_of
from sparsetc.regularizers import Penalty
from tests.samples import REGULARIZERS, accuracy, clouds, digits, hide

ESTIMATORS = [
    TransductiveClassifier(),
    PoissonClassifier(),
    AutoClassifier(),
    LeaveOneOutSearch(TransductiveClassifier(), {"C": [1.0, 10.0]}),
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    ESTIMATORS, expected_failed_checks=lambda _: {"check_classifiers_classes": "-1 is unlabelled"}
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([TransductiveRegressor(), AutoRegressor(), AutoMultiLabelClassifier()])
def test_scikit_learns_checks_of_numbers_and_tags(estimator, check):
    check(estimator)


def test_digits_from_five_labels_per_class():
    X, truth = digits()
    draws = [hide(truth, 5, seed) for seed in range(10)]
    hits = [
        np.mean((TransductiveClassifier().fit(X, y).transduction_ == truth)[y < 0]) for y in draws
    ]
    assert np.mean(hits) >= 0.93


def test_in_a_pipeline():
    X, y, truth = clouds(gap=4)
    pipeline = make_pipeline(StandardScaler(), TransductiveClassifier()).fit(
        X * [1, 1e4, 1, 1, 1], y
    )
    assert accuracy(pipeline[-1], truth) > 0.9
    assert leave_one_out(pipeline).error == leave_one_out(pipeline[-1]).error


@pytest.mark.parametrize(
    "model",
    [
        TransductiveClassifier(solver="amg"),
        AutoClassifier(),
        *(TransductiveClassifier(k()) for k in REGULARIZERS),
    ],
    ids=repr,
)
def test_a_pickled_model_does_all_that_the_original_does(model):
    X, y, _ = clouds()
    copy = pickle.loads(pickle.dumps(model.fit(X, y)))
    np.testing.assert_allclose(copy.predict_proba(X), model.predict_proba(X), atol=1e-9)
    np.testing.assert_allclose(
        copy.add_labels([0], [1]).scores_, model.add_labels([0], [1]).scores_
    )


def test_joblib_keeps_a_models_predictions_and_one_copy_of_its_rows_for_all_members(tmp_path):
    X, y, _ = clouds(3000, 40, per_class=20)
    joblib.dump(model := AutoClassifier(random_state=0).fit(X, y), path := tmp_path / "model")
    np.testing.assert_array_equal(
        joblib.load(path).predict_proba(X + 0.1), model.predict_proba(X + 0.1)
    )
    assert len(fit_of(model).predictor.members) > 2 and path.stat().st_size < 3 * X.nbytes


class NeighborMean:
    n_neighbors = 8

    def penalty(self, X, graph):
        return Penalty.from_weights((graph.tocsr(self.n_neighbors) > 0) / self.n_neighbors)


def test_a_regularizer_of_ones_own():
    X, y, truth = clouds(gap=4)
    regularizer = NeighborMean()
    model = TransductiveClassifier(regularizer).fit(X, y)
    assert accuracy(model, truth) > 0.9
    with pytest.raises(TypeError, match="no extend method"):
        model.predict(X)
    regularizer.extend = lambda penalty, X, scores, X_new, near: scores[near.indices].mean(axis=1)
    assert model.score(X, truth) > 0.9
    regularizer.penalty = lambda X, graph: np.eye(len(X))
    with pytest.raises(TypeError, match="from_matrix"):
        model.fit(X, y)


@pytest.mark.parametrize(
    "parameters",
    [
        {"C": 0},
        {"C_unlabeled": 11},
        {"solver": "lu"},
        {"tol": -1},
        {"max_iter": 0},
        {"verbose": "yes"},
    ],
    ids=str,
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        TransductiveClassifier(**parameters).fit(*clouds()[:2])


def test_progress_goes_to_standard_error_and_only_when_wanted(capsys):
    X, y, _ = clouds()
    TransductiveClassifier(solver="cg").fit(X, y)
    assert capsys.readouterr() == ("", "")
    TransductiveClassifier(solver="cg", verbose=True).fit(X, y)
    out, err = capsys.readouterr()
    assert not out
    assert "finding neighbours" in err
    assert "solving iteration" in err
