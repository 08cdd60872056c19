"""`Pool` and `Stack` against their formulas, written densely."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from sparsetc.model.predictors._base import Convergence
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.predictors._pool import Pool
from sparsetc.model.predictors._recipe import Recipe
from sparsetc.model.predictors._score_table import ScoreTable
from sparsetc.model.predictors._stack import Stack, withheld_by
from sparsetc.regularizers import GlobalLinear, Laplacian, LocalLinear
from sparsetc.selection._leave_one_out import Request
from sparsetc.selection._stacking import FOLDS, RIDGE
from tests import reference
from tests.model.training import classes_of, training_of
from tests.samples import clouds

X, Y, _ = clouds(90, per_class=12, gap=2)
Y[np.flatnonzero(Y == 0)[:5]] = -1  # so that the mean target differs by class
LABELS, C, C_U = classes_of(Y), 10.0, 1e-6
TABLES = np.random.default_rng(0).normal(size=(3, 90, 3)).astype(np.float32)
REGULARIZERS = {"local": LocalLinear(), "laplacian": Laplacian(), "global": GlobalLinear()}


@pytest.fixture(scope="module")
def space():
    return training_of(X, Y).space


def pool_of(members, weights, labels=LABELS, withheld=None):
    weights = dict(zip("abc", weights, strict=False))
    return Pool(labels, dict(zip(weights, members, strict=True)), weights, weights, withheld)


def solve_of(space, regularizer, C=C):
    return GraphSolve(Recipe(regularizer, C, C_U), space, LABELS, 0)


@given(st.tuples(*[st.just(0.0) | st.floats(0.01, 3)] * 3).filter(any))
def test_a_pool_is_the_weighted_sum_of_its_members(space, weights):
    pool = pool_of(map(ScoreTable, TABLES.copy()), weights)
    expected, neighbors = np.tensordot(weights, TABLES, 1), space.nearest(X + 0.1, 10)
    np.testing.assert_allclose(pool.scores(slice(None)), expected, atol=1e-5)
    new = ScoreTable(expected).predict(space, X + 0.1, neighbors)
    np.testing.assert_allclose(pool.predict(space, X + 0.1, neighbors), new, atol=1e-5)
    nested = pool_of([pool, ScoreTable(TABLES[0])], [2, 1])
    np.testing.assert_allclose(nested.scores(slice(None)), 2 * expected + TABLES[0], atol=1e-5)


def test_only_members_with_a_weight_decide_convergence_and_kept_labels(space):
    outcomes = Convergence(True, 7), Convergence(True, 3), Convergence(False, 99)
    tables = [ScoreTable(TABLES[0], None, outcome) for outcome in outcomes]
    assert pool_of(tables, [1, 1, 0]).convergence == (True, 7)
    assert pool_of(tables, [1, 1, 1]).convergence == (False, 99)
    solves = [solve_of(space, Laplacian(5), np.inf), solve_of(space, Laplacian(8))]
    assert pool_of(solves, [1, 0]).keeps_labels and not pool_of(solves, [1, 1]).keeps_labels
    assert pool_of(solves, [1, 0]).n_neighbors == 8


def test_a_pools_error_is_that_of_its_withheld_scores_unless_they_are_too_few():
    withheld, offsets = LABELS.columns(), np.array([3.0, 0, 0])
    pool = pool_of([ScoreTable(TABLES[0])], [1], LABELS, withheld)
    assert pool.loo_error(0 * offsets) == 0
    assert pool.loo_error(offsets) == np.mean(LABELS.codes != 0)
    few = classes_of(np.arange(6) % 3)
    assert np.isnan(pool_of([ScoreTable(TABLES[0])], [1], few, withheld[:6]).loo_error(offsets))


def least_squares(columns, wanted):
    """Non-negative, with a ridge on columns of unit length."""
    design = columns.reshape(len(columns), -1).T
    ridge = np.diag(np.sqrt(RIDGE) * np.linalg.norm(design, axis=0))
    return nnls(np.vstack([design, ridge]), np.append(wanted, np.zeros(len(ridge))))[0]


def test_a_stack_is_least_squares_on_the_papers_refits(space):
    solves = {name: solve_of(space, each) for name, each in REGULARIZERS.items()}
    stack = Stack.of(solves, [withheld_by(solve, Request()) for solve in solves.values()])
    penalties = [reference.penalty(each, X) for each in REGULARIZERS.values()]
    targets = reference.targets(Y, 3)[Y >= 0]
    others = (targets.sum(axis=0) - targets) / (len(targets) - 1)
    columns = np.array([reference.refits(R, Y, C, C_U) for R in penalties]) - others
    weights = least_squares(columns, targets - others)
    assert np.count_nonzero(weights) > 1
    np.testing.assert_allclose(list(stack.weights.values()), weights, atol=1e-4)

    centre, scores = targets.mean(axis=0), [reference.eq3(R, Y, C, C_U) for R in penalties]
    expected = centre + np.tensordot(weights, scores - centre, 1)
    np.testing.assert_allclose(stack.scores(slice(None)), expected, atol=1e-4)

    folds, withheld = np.random.default_rng(0).permutation(len(targets)) % FOLDS, others.copy()
    for own in (folds == fold for fold in range(FOLDS)):
        without = least_squares(columns[:, ~own], (targets - others)[~own])
        withheld[own] += np.tensordot(without, columns[:, own], 1)
    for each in (stack, replace(stack, known_withheld=None)):
        np.testing.assert_allclose(each.withheld(LABELS.rows), withheld, atol=1e-4)
