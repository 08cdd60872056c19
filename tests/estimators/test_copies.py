"""Repeated rows, which trap the walks of a directed graph or cut it to pieces."""

import numpy as np
import pytest
from sklearn.datasets import make_classification

from sparsetc import AutoClassifier, TransductiveClassifier, leave_one_out
from tests.samples import accuracy, hide

pytestmark = pytest.mark.filterwarnings("ignore:.*not reached")


def with_copies(n, n_groups, n_copies=12):
    X, truth = make_classification(
        n, 5, n_informative=5, n_redundant=0, n_classes=3, class_sep=1.2, random_state=0
    )
    y = hide(truth, 10)
    rows = np.r_[:n, np.repeat(np.flatnonzero(y < 0)[:n_groups], n_copies)]
    return X[rows], y[rows], truth


@pytest.mark.parametrize("n", [1500, 4000])
def test_a_few_groups_of_copies_do_not_spoil_the_other_rows(n):
    X, y, truth = with_copies(n, n // 100)
    clean = accuracy(TransductiveClassifier().fit(X[:n], y[:n]), truth)
    model = TransductiveClassifier().fit(X, y)
    assert np.mean(model.transduction_[:n] == truth) > clean - 0.03
    assert np.abs(model.scores_).max() < 3


@pytest.mark.parametrize("solver", ["direct", "amg"])
def test_leave_one_out_equals_a_refit_inside_a_trap(solver):
    X, y, _ = with_copies(600, 5)
    y[-1] = 0
    model = TransductiveClassifier(solver=solver, tol=1e-10)
    withheld = leave_one_out(model.fit(X, y), "exact").scores[-1]
    y[-1] = -1
    assert withheld.any()
    np.testing.assert_allclose(withheld, model.fit(X, y).scores_[-1], atol=1e-6)


def test_a_local_model_warns_where_copies_trap_many_rows():
    with pytest.warns(UserWarning, match="only copies of themselves"):
        TransductiveClassifier().fit(*with_copies(1000, 60)[:2])


def test_the_blend_scores_repeated_rows_with_its_global_models():
    generator = np.random.default_rng(0)
    X = generator.integers(0, 2, (1800, 6))
    sums = X @ generator.uniform(0.5, 1.5, 6)
    truth = (sums > np.median(sums)).astype(int)
    model = AutoClassifier(random_state=0).fit(X, hide(truth, 15))
    assert model.reached_.all()
    assert accuracy(model, truth) > 0.85
    assert model.score(X, truth) > 0.85
