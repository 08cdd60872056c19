"""Each head against its definition, written densely."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeRegressor

from sparsetc import neighbor_graph
from sparsetc.model.predictors._growing import RANKS_PER_BIN, Growth, grow_trees, sum_trees
from sparsetc.model.predictors._kernel_ridge import JITTER
from sparsetc.model.predictors._landmarks import Landmarks
from sparsetc.model.predictors._mixture import fit_mixture
from sparsetc.model.representations._smoothing import Walk
from sparsetc.model.representations._transforms import Principal, Ranks
from tests import reference
from tests.samples import clouds

X, _, TRUTH = clouds(90, 6)
TARGETS = one_hot(TRUTH, 3).astype(float)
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


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n_landmarks", [40, 15])
@pytest.mark.parametrize("shape", GRAMS)
def test_kernels_and_their_leave_one_out_equal_refits(shape, n_landmarks, layout):
    rows, marks, data = np.arange(40), np.arange(n_landmarks), layout(X)
    landmarks = Landmarks.of(Principal.of(data).plain, data[marks])
    (trained,) = fit_kernels(landmarks, data[rows], TARGETS[rows], [(shape, 0.1)])
    jitter = JITTER * (n_landmarks < 40)
    expected = ridge_fit(GRAMS[shape], rows, marks, 0.1, jitter)
    np.testing.assert_allclose(trained.head.scores(data[40:]), expected[40:], atol=1e-3)
    refits = [ridge_fit(GRAMS[shape], np.delete(rows, i), marks, 0.1, jitter)[i] for i in rows]
    np.testing.assert_allclose(trained.withheld, refits, atol=1e-3)


def test_the_kernel_on_ranks_equals_its_definition():
    kernel = Landmarks.of(Ranks.of(X), X).kernels(X)("exponential")
    np.testing.assert_allclose(kernel, reference.rank_kernel(X), atol=1e-6)


@pytest.mark.parametrize("n_columns", [6, 2000])
def test_principal_axes_keep_the_distances(n_columns):
    rows = np.pad(X, ((0, 0), (0, n_columns - 6))) + 1e3
    points = Principal.of(rows).leading(10)(rows)
    np.testing.assert_allclose(cdist(points, points), cdist(POINTS, POINTS), atol=1e-4)


def test_smoothing_equals_the_dense_iteration():
    edges = neighbor_graph(X, 5).tocsr()
    links = (edges + edges.T).toarray()
    W, values = links / links.sum(axis=1, keepdims=True), np.tile(X, 7)
    light, far = np.empty((2, *values.shape))
    Walk(sp.csr_array(links)).smooth(values, light, far)
    expected = values
    for _ in range(4):
        expected = 0.7 * W @ expected + 0.3 * values
    np.testing.assert_allclose(light, expected, atol=1e-4)
    np.testing.assert_allclose(far, np.linalg.matrix_power(W, 16) @ expected, atol=1e-4)


def test_the_mixture_takes_the_nearest_mean_under_its_covariance():
    means = np.array([X[label == TRUTH].mean(axis=0) for label in range(3)])
    within = np.cov((X - means[TRUTH]).T, bias=True)
    shrunk = (within + np.trace(within) / 6 * np.eye(6)) / 2
    nearest = cdist(X, means, "mahalanobis", VI=np.linalg.inv(shrunk)).argmin(axis=1)
    np.testing.assert_array_equal(fit_classes(X, TRUTH).scores(X).argmax(axis=1), nearest)


def test_a_tree_fits_as_scikit_learns_does():
    generator = np.random.default_rng(0)
    ranks = (RANKS_PER_BIN * generator.integers(0, 60, (300, 4))).astype(np.int16)
    codes = (ranks[:, 0] + ranks[:, 1] + generator.normal(0, 60, 300) > 240) * 1
    shares = np.bincount(codes) / 300
    roots, nodes, _ = grow_trees(ranks, codes, shares, Growth(False, 1, 1.0, 3, 0.0, 4, 300), 0)
    expected = (
        DecisionTreeRegressor(max_depth=3, min_samples_leaf=2).fit(ranks, codes).predict(ranks)
    )
    np.testing.assert_allclose(
        sum_trees(ranks, roots, nodes)[:, 1] + shares[1], expected, atol=1e-6
    )


@pytest.mark.parametrize("kind", ["forest", "boosting", "mixture"])
def test_withheld_scores_have_not_seen_their_labels(kind):
    generator = np.random.default_rng(0)
    noise, codes = generator.normal(size=(400, 150)), generator.integers(0, 2, 400)
    if kind == "mixture":
        trained = fit_mixture(noise, noise, codes, noise, lambda kept: np.where(kept, codes, 0), 0)
    else:
        trained = fit_trees(Ranks.of(noise), noise, codes, kind == "boosting", 0)
    assert np.mean(trained.head.scores(noise).argmax(axis=1) == codes) > 0.7
    assert np.mean(trained.withheld.argmax(axis=1) == codes) < 0.58


@given(st.lists(st.integers(1, 9), min_size=2, max_size=8), st.integers(0, 30))
def test_no_fold_or_sample_loses_a_class(counts, size):
    codes = np.repeat(np.arange(len(counts)), counts)
    folds = stratified_folds(codes, 3, size)
    for kept in (stratified_sample(codes, size, 0), *(folds != fold for fold in range(3))):
        assert len(np.unique(codes[kept])) == len(counts)
