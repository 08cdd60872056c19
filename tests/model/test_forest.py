import numpy as np
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from sparsetc.model.predictors._forest import SortedColumns, fit_forest
from sparsetc.model.predictors._relevance import fit_relevant_ranks
from sparsetc.model.predictors._splitting import grow_forest
from tests.model.training import classes_of, training_of


def purity(codes):
    return np.square(np.bincount(codes)).sum() / len(codes)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 30), st.integers(1, 3))
def test_the_root_has_the_least_gini_impurity_of_any_cut(seed, n_classes, smallest):
    generator = np.random.default_rng(seed)
    X, codes = generator.integers(9, size=(60, 3)) * 0.1, generator.integers(n_classes, size=60)
    table, bags = SortedColumns.of(X), np.arange(60, dtype=np.int32)[None]
    nodes = grow_forest(table.orders, codes.astype(np.int32), bags, np.arange(3), 3, smallest)[1]
    column, _, below, above = nodes[0]
    sides = [X[:, c] <= value for c in range(3) for value in np.unique(X[:, c])]
    best = max(
        purity(codes[left]) + purity(codes[~left])
        for left in sides
        if smallest <= left.sum() <= 60 - smallest
    )
    left = X[:, column] <= table.values[column, below]
    assert np.isclose(purity(codes[left]) + purity(codes[~left]), best)
    assert X[~left, column].min() == table.values[column, above]


def test_withheld_scores_are_at_chance_on_noise_however_wide():
    generator = np.random.default_rng(0)
    training = training_of(generator.normal(size=(300, 400)), generator.integers(2, size=300))
    labels = training.targets
    for fit in (fit_forest, fit_relevant_ranks):
        predictor = fit(training, None)
        assert labels.loss(predictor.scores(labels.rows)) < 0.05
        assert labels.loss(predictor.withheld(labels.rows)) > 0.42


def test_sparse_rows_give_the_same_forest():
    X = np.random.default_rng(0).poisson(0.4, size=(200, 12)).astype(float)
    y = np.where(np.arange(200) < 80, X[:, 3] > 0, -1)
    dense, sparse = (fit_forest(training_of(rows, y), None) for rows in (X, sp.csr_array(X)))
    np.testing.assert_array_equal(dense.scores(slice(None)), sparse.scores(slice(None)))
    assert (dense.scores(slice(None)).argmax(axis=1) == (X[:, 3] > 0)).all()


def test_importances_single_out_the_columns_of_a_rule():
    X = np.random.default_rng(0).normal(size=(300, 200))
    labels = classes_of((X[:, 17] > 0) + 2 * (X[:, 150] > 0.5))
    importances = SortedColumns.of(X).importances(labels, np.arange(300), 0)
    assert set(np.argsort(importances)[-2:]) == {17, 150}
