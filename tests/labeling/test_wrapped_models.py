"""Each function finds the classifier at the end of any search or pipeline."""

import numpy as np
import pytest
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, HalvingRandomSearchCV, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sparsetc
from sparsetc.regularizers import Laplacian
from tests.labeling.models import blobs, transductive

X, Y, TRUTH = blobs(labeled=30)


def randomized(model, name="C", **options):
    return RandomizedSearchCV(model, {name: [1.0, 10.0]}, n_iter=2, cv=2, **options)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


WRAPPED = {
    "randomized": lambda: randomized(transductive()).fit(X, Y),
    "halving": lambda: HalvingRandomSearchCV(
        transductive(), {"C": [1.0, 10.0]}, n_candidates=2, min_resources=200, cv=2
    ).fit(X, Y),
    "in a pipeline": lambda: scaled(randomized(transductive())).fit(X, Y),
    "of a pipeline": lambda: randomized(scaled(transductive()), "transductiveclassifier__C").fit(
        X, Y
    ),
    "frozen": lambda: FrozenEstimator(transductive().fit(X, Y)),
    "frozen pipeline": lambda: FrozenEstimator(scaled(transductive()).fit(X, Y)),
}


@pytest.mark.parametrize("kind", WRAPPED)
def test_every_function_takes_it(kind):
    model, free = WRAPPED[kind](), np.flatnonzero(Y < 0)
    assert sparsetc.estimate_error(model).error < 0.1
    assert sparsetc.leave_one_out(model).error < 0.1
    assert len(sparsetc.audit_labels(model).rows) == 90
    assert set(sparsetc.suggest_queries(model, 3)) <= set(free)
    assert (sparsetc.novelty_scores(model, np.vstack([X[:1], X[:1] + 50])) > 0.5).tolist() == [0, 1]
    assert sparsetc.certify(model, free, TRUTH[free], 0.9).accepted.any()


def test_a_search_that_keeps_no_model_says_so():
    with pytest.raises(ValueError, match="refit=True"):
        sparsetc.estimate_error(GridSearchCV(transductive(), {"C": [1]}, refit=False).fit(X, Y))
    with pytest.raises(ValueError, match="not fitted"):
        sparsetc.estimate_error(randomized(transductive()))


@pytest.mark.parametrize("method", ["exact", "stochastic"])
def test_a_method_of_leave_one_out_is_never_ignored_in_silence(method):
    model = sparsetc.AutoClassifier(random_state=0).fit(X, Y)
    with pytest.warns(UserWarning, match=f"method='{method}' has no effect"):
        assert sparsetc.leave_one_out(model, method).error == model.loo_error_
    given = sparsetc.AutoClassifier([Laplacian()]).fit(X, Y)
    assert sparsetc.leave_one_out(given, method).error < 0.1
