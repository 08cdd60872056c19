"""One more column or class changes little, and a useless column nothing."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from sparsetc import AutoClassifier, TransductiveClassifier, estimate_error
from sparsetc.exceptions import UnreachedRowsWarning
from tests.samples import accuracy, hide


@pytest.mark.parametrize("n_columns", [256, 257, 1100])
def test_a_rule_is_found_among_any_number_of_useless_columns(n_columns):
    X = np.random.default_rng(0).normal(size=(900, n_columns))
    truth = (X[:, 100] > 0) + 2 * (X[:, -1] > 0)
    assert accuracy(AutoClassifier(random_state=0).fit(X, hide(truth, 50)), truth) > 0.9


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the labels look like quantities")  # cells are in order
@pytest.mark.parametrize(("across", "down"), [(5, 8), (6, 7), (11, 11)])
def test_many_classes_on_a_grid_are_found_as_by_a_forest(across, down):
    X = np.random.default_rng(0).random((30 * across * down, 8))
    truth = (X[:, 0] * across).astype(int) * down + (X[:, 1] * down).astype(int)
    y = hide(truth, 6)
    forest = RandomForestClassifier(random_state=0).fit(X[y >= 0], y[y >= 0])
    ours = accuracy(AutoClassifier(random_state=0).fit(X, y), truth)
    assert ours > forest.score(X, truth) - 0.03


def with_category(n_rows, seed):
    generator, truth = np.random.default_rng(seed), np.arange(n_rows) % 3
    X = generator.normal(size=(n_rows, 2)) + 12 * np.eye(3, 2)[truth]
    return np.c_[X / X.std(axis=0), np.eye(40)[generator.integers(40, size=n_rows)]], truth


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_rows", [300, 2000])
def test_a_useless_category_leaves_no_row_unreached(n_rows, seed):
    X, truth = with_category(n_rows, seed)
    model = AutoClassifier(random_state=0).fit(X, hide(truth, 4, seed))
    assert model.reached_.all() and accuracy(model, truth) > 0.98
    assert estimate_error(model).error < 0.1


def test_a_far_cluster_is_still_unreached_beside_such_a_category():
    X, truth = with_category(2000, 0)
    y = hide(truth, 4)
    far = np.flatnonzero(y < 0)[:600]
    X[far, :2] -= 4
    with pytest.warns(UnreachedRowsWarning):
        model = AutoClassifier(random_state=0).fit(X, y)
    np.testing.assert_array_equal(np.flatnonzero(~model.reached_), far)


@pytest.mark.parametrize("seed", range(40))
def test_three_labels_hold_their_cluster_against_a_hundred(seed):
    generator, truth = np.random.default_rng(seed), np.arange(600) % 2
    X = generator.normal(size=(600, 2)) + np.outer(truth, [6, 0])
    y = np.where((np.arange(600) < 6) | ((truth == 0) & (np.arange(600) < 200)), truth, -1)
    assert accuracy(TransductiveClassifier(random_state=0).fit(X, y), truth) > 0.96
