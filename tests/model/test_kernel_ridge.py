"""Kernel ridge regression against its definition, written densely."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from sparsetc.model._space import Space
from sparsetc.model.predictors._kernel_ridge import JITTER, Kernel, fit_kernel_ridge, merge_kernels
from sparsetc.model.predictors._landmarks import Landmarks
from sparsetc.model.predictors._score_table import ScoreTable
from sparsetc.model.predictors._training import Training
from sparsetc.model.representations._transforms import Ranks
from tests import reference
from tests.model.training import classes_of
from tests.samples import clouds

X, _, TRUTH = clouds(90, 6)
TARGETS = np.eye(3)[TRUTH]
POINTS = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).sum())
GRAMS = {
    "linear": POINTS @ POINTS.T,
    "gaussian": np.exp(-cdist(POINTS, POINTS, "sqeuclidean") / 4),
    "exponential": np.exp(-cdist(POINTS, POINTS)),
}


def ridge_fit(gram, rows, landmarks, ridge, jitter):
    """‖Y − K a − b‖² + ridge aᵀ K a, at all rows, less the mean of Y."""
    design = np.c_[gram[:, landmarks], np.ones(len(gram))]
    penalty = np.pad(gram[np.ix_(landmarks, landmarks)] + jitter * np.eye(len(landmarks)), (0, 1))
    normal = design[rows].T @ design[rows] + ridge * penalty
    fitted = design @ np.linalg.lstsq(normal, design[rows].T @ TARGETS[rows], rcond=1e-14)[0]
    return fitted - TARGETS[rows].mean(axis=0)


def fitted(data, n_landmarks, kernels):
    """The first 40 rows are labelled, and the first `n_landmarks` of those are the landmarks."""
    space, labels = Space(data, None, "euclidean"), classes_of(TRUTH[:40])
    training = Training(space, labels, labels, labels.subset(np.arange(n_landmarks)), 0)
    return fit_kernel_ridge(training, space.representations.plain(), kernels)


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n_landmarks", [40, 15])
@pytest.mark.parametrize("shape", GRAMS)
def test_kernels_and_their_leave_one_out_equal_refits(shape, n_landmarks, layout):
    rows, marks, data = np.arange(40), np.arange(n_landmarks), layout(X)
    (predictor,) = fitted(data, n_landmarks, {"only": Kernel(shape, 0.1)}).values()
    jitter = JITTER * (n_landmarks < 40)
    expected = ridge_fit(GRAMS[shape], rows, marks, 0.1, jitter)
    np.testing.assert_allclose(predictor.evaluate(data[40:]), expected[40:], atol=1e-3)
    refits = [ridge_fit(GRAMS[shape], np.delete(rows, i), marks, 0.1, jitter)[i] for i in rows]
    np.testing.assert_allclose(predictor.withheld(rows), refits, atol=1e-3)


def test_the_kernel_on_ranks_equals_its_definition():
    kernel = Landmarks.of(Ranks.of(X), X).kernels(X)("exponential")
    np.testing.assert_allclose(kernel, reference.rank_kernel(X), atol=1e-6)


@given(st.lists(st.floats(0, 3), min_size=5, max_size=5), st.permutations(range(5)))
def test_merged_kernels_give_the_unmerged_sum(weights, order):
    family = {"a": Kernel("gaussian", 0.1), "b": Kernel("gaussian", 1), "c": Kernel("linear", 1)}
    predictors = fitted(X, 40, family) | fitted(X, 15, {"other landmarks": family["a"]})
    named = [*predictors.items(), ("table", ScoreTable(TARGETS))]
    terms = {named[place][0]: (weights[place], named[place][1]) for place in order}

    def total(terms):
        return sum(weight * each.scores(slice(None)) for weight, each in terms.values())

    expected, merged = total(terms), merge_kernels(terms)
    assert len(merged) == 3 and {"other landmarks", "table"} < set(merged)
    np.testing.assert_allclose(total(merged), expected, atol=1e-4)
    np.testing.assert_array_equal(total(terms), expected)
