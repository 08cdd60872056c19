import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsetc import neighbor_graph
from sparsetc.linalg._system import Settings
from sparsetc.model._space import Space
from sparsetc.model.classes._targets import FEWEST_SAMPLED
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.predictors._recipe import Recipe
from sparsetc.regularizers import LocalLinear
from tests import reference
from tests.model.training import classes_of
from tests.samples import clouds

COUNTS = st.lists(st.integers(1, 9), min_size=2, max_size=8).map(np.array)
NO_ROWS = np.empty(0, int)


def with_counts(counts):
    """Shuffled labels, among as many unlabelled rows."""
    codes = np.repeat(np.arange(len(counts)), counts)
    return classes_of(np.random.default_rng(0).permutation(np.append(codes, 0 * codes - 1)))


def problem(n_classes, C, settings):
    """The labels, their system, and eq. 3's scores and forces."""
    X, y, _ = clouds(80, n_classes=n_classes)
    labels, space = classes_of(y), Space(X, neighbor_graph(X, 20), "euclidean")
    system = GraphSolve(Recipe(LocalLinear(), C, 1e-6, settings), space, labels, 0).system
    R = reference.penalty(LocalLinear(), X)
    scores = reference.eq3(R, y, C, 1e-6)
    return labels, system, scores, (R @ scores)[labels.rows]


@pytest.mark.parametrize("until_settled", [False, True])
@pytest.mark.parametrize("C", [10.0, np.inf])
@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_the_solve_is_eq_3(n_classes, C, until_settled):
    labels, system, scores, forces = problem(n_classes, C, Settings("direct"))
    solution = labels.solve(system, None, until_settled=until_settled)
    np.testing.assert_allclose(solution.scores, scores, atol=1e-5)
    np.testing.assert_allclose(solution.forces, forces, atol=1e-5)


@pytest.mark.parametrize("until_settled", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_a_solve_that_starts_at_the_answer_stays_there(n_classes, until_settled):
    labels, system, scores, _ = problem(n_classes, 10.0, Settings("cg", 1e-9, max_iter=1))
    cold, warm = (
        labels.solve(system, start, until_settled=until_settled) for start in (None, scores.copy())
    )
    assert np.abs(cold.scores - scores).max() > 0.1
    np.testing.assert_allclose(warm.scores, scores, atol=1e-4)


@given(COUNTS, st.integers(0, 30))
def test_no_fold_or_sample_loses_a_class(counts, size):
    labels = with_counts(counts)
    folds = labels.folds(3, size)
    for kept in (labels.sample(size, 0), *(labels.subset(folds != fold) for fold in range(3))):
        assert len(np.unique(kept.codes)) == len(counts)


@given(COUNTS, st.integers(2, 5), st.integers(0, 99))
def test_folds_share_each_class_evenly_and_spare_an_only_label(counts, n_folds, seed):
    labels = with_counts(counts)
    folds = labels.folds(n_folds, seed)
    np.testing.assert_array_equal(folds == -1, counts[labels.codes] == 1)
    for code in np.flatnonzero(counts > 1):
        sizes = np.bincount(folds[labels.codes == code], minlength=n_folds)
        assert len(sizes) == n_folds and np.ptp(sizes) <= 1


@given(COUNTS, st.integers(0, 60), st.integers(0, 99))
def test_a_sample_has_its_size_and_a_few_labels_of_each_class(counts, size, seed):
    labels = with_counts(counts)
    sample = labels.sample(size, seed)
    assert len(sample.rows) == np.clip(size, len(counts), counts.sum())
    assert (sample.counts >= counts.clip(0, min(FEWEST_SAMPLED, size // len(counts)))).all()
    taken = np.isin(labels.rows, sample.rows)
    np.testing.assert_equal((sample.rows, sample.codes), (labels.rows[taken], labels.codes[taken]))


def test_the_seed_alone_decides_folds_and_samples():
    labels = with_counts([20, 20])
    for draw in (lambda seed: labels.folds(3, seed), lambda seed: labels.sample(10, seed).rows):
        assert draw(0).tolist() == draw(0).tolist() != draw(1).tolist()


def test_renumbered_labels_stay_on_their_rows():
    renumbered = classes_of(np.array([-1, -1, 1, -1, -1, 0])).renumbered(np.array([2, 3, 5]))
    assert (renumbered.rows.tolist(), renumbered.codes.tolist()) == ([0, 2], [1, 0])


def test_a_row_of_zero_scores_takes_the_class_of_the_nearest_other_or_else_the_commonest():
    space = Space(np.array([[0.0], [1], [5], [6], [9]]), None, "euclidean")
    labels = classes_of(np.array([0, 1, 1, 2, -1]))
    scores = np.array([[-3, -2, -1], [0, 0, 0], [0, 0, 0], [2, 0, 1], [0, 1, 0]], float)
    decided = labels.decide(space, scores, None, NO_ROWS, np.zeros(labels.n_columns))
    assert decided.codes.tolist() == [2, 2, 0, 0, 1] and not decided.offsets.any()
    assert decided.informed.tolist() == [True, False, False, True, True]
    assert (
        labels.decide(space, 0 * scores, None, NO_ROWS, np.zeros(labels.n_columns)).codes.tolist()
        == [1] * 5
    )


def test_a_prior_moves_the_classes_to_its_shares_but_not_the_kept_rows():
    scores, prior = np.random.default_rng(0).normal(size=(2000, 3)), np.array([0.7, 0.2, 0.1])
    space, labels = Space(scores, None, "euclidean"), classes_of(scores[:50].argmax(axis=1))
    free, kept = (
        labels.decide(space, scores, prior, rows, 0 * prior) for rows in (NO_ROWS, labels.rows)
    )
    np.testing.assert_allclose(np.bincount(free.codes) / 2000, prior, atol=0.03)
    np.testing.assert_array_equal(free.codes, (scores + free.offsets).argmax(axis=1))
    assert (free.codes[:50] != labels.codes).any()
    np.testing.assert_array_equal(kept.codes, np.append(labels.codes, free.codes[50:]))


def test_the_loss_is_the_share_that_is_wrong_or_has_zero_scores():
    labels = classes_of(np.array([0, 0, 1, 1, 1]))
    scores = np.array([[3, 0], [0, 0], [0, 1], [1, 0], [5, 0]], float)
    assert labels.loss(scores) == 3 / 5
    assert labels.loss(scores, np.array([0, 2.0])) == 2 / 5
