import pickle
from dataclasses import FrozenInstanceError, fields

import numpy as np
import pytest

from sparsetc import AutoClassifier, PoissonClassifier, TransductiveClassifier
from sparsetc.estimators._base import fit_of
from sparsetc.regularizers import Laplacian, LocalLinear
from tests.samples import clouds

X, Y, _ = clouds()
MODELS = {
    "graph-solve": TransductiveClassifier,
    "poisson": PoissonClassifier,
    "pool": AutoClassifier,
    "stack": lambda: AutoClassifier([LocalLinear(), Laplacian()]),
}


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]().set_params(random_state=0).fit(X, Y)


def caches(fit):
    return {"distributions", "novelty", "representations"} & {*vars(fit), *vars(fit.space)}


def test_a_fit_is_frozen_and_new_labels_make_another(model):
    fit = fit_of(model)
    for each in fields(fit):
        with pytest.raises(FrozenInstanceError):
            setattr(fit, each.name, None)

    def results():
        return fit.scores, fit.decided.codes, fit.predictor.scores(slice(None)), fit.withheld()

    before = [part.copy() for part in results()]
    model.add_labels(fit.targets.rows[:4], (fit.targets.codes[:4] + 1) % 3)
    assert not np.allclose(fit_of(model).scores, before[0], atol=0.1)
    np.testing.assert_equal(results(), before)


def test_a_fit_is_pickled_without_its_caches_and_makes_them_again(model):
    fit = fit_of(model)
    distributions, novelty = fit.distributions, fit.novelty.scores
    copy = pickle.loads(pickle.dumps(fit))
    assert len(caches(fit)) == 3 and not caches(copy)
    solves = [copy.predictor, *getattr(copy.predictor, "members", {}).values()]
    assert all(getattr(each, "_system", None) is None for each in solves)
    np.testing.assert_array_equal(copy.distributions, distributions)
    np.testing.assert_allclose(copy.novelty.scores, novelty, atol=1e-6)


def test_what_a_fit_releases_it_makes_again(model):
    fit = fit_of(model)
    distributions, links = fit.distributions, fit.space.representations.links
    fit.release()
    assert not caches(fit)
    np.testing.assert_array_equal(fit.distributions, distributions)
    assert (fit.space.representations.links != links).nnz == 0
