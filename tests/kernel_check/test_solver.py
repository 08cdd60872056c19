import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.svm import LinearSVC

from sparsetc.kernel_check._folds import deal_folds, folds_to_hold
from sparsetc.kernel_check._problems import Problems
from sparsetc.kernel_check._svm import Plan, fit_biased_svm, fit_kernel_svm, search_C, smallest_C
from tests.kernel_check.reference import noisy_halfspace, objective, quick, svm, with_bias

layouts = pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])


@layouts
@pytest.mark.parametrize("C", [0.001, 1.0, 30.0])
@pytest.mark.parametrize("shape", [(400, 8), (400, 150), (40, 300)], ids=["direct", "cg", "kernel"])
def test_objective_matches_liblinear(layout, shape, C):
    X, signs = noisy_halfspace(*shape, density=0.5)
    peer = LinearSVC(C=C, dual=False, tol=1e-10, max_iter=10_000).fit(X, signs)
    solution = fit_biased_svm(layout(X), (signs > 0).astype(int), Plan(C, 0))

    def cost(w):
        return objective(w, with_bias(X), signs, C)

    assert solution.converged
    optimum = cost(np.append(peer.coef_, peer.intercept_))
    assert cost(solution.weights[0]) == pytest.approx(optimum, rel=1e-4)


@layouts
@quick
@given(n=st.integers(4, 80), width=st.integers(1, 60), seed=st.integers(0, 999))
def test_warm_starts_reach_the_exact_optimum_of_the_trained_rows(layout, n, width, seed):
    X, signs = noisy_halfspace(n, width, seed, density=0.7)
    trained = np.arange(n) % 4 != np.arange(2)[:, None]
    problems = Problems(layout(X), trained * signs, tol=1e-11)
    for C in (0.01, 8.0, 0.5):
        problems.solve(C)
        for w, rows in zip(problems.weights, trained, strict=True):
            assert_allclose(w, svm(X[rows], signs[rows], C), atol=1e-6)
        assert_allclose(problems.scores, problems.weights @ X.T, atol=1e-9)
    assert problems.converged


def test_a_solved_problem_does_not_move():
    X, signs = noisy_halfspace(100, 5)
    problems = Problems(X, signs[None])
    assert problems.solve(1.0)
    assert not problems.solve(1.0)


def test_a_zero_gradient_converges_from_a_warm_start():
    X = np.repeat(noisy_halfspace(20, 3)[0], 2, axis=0)
    problems = Problems(X, np.tile([1, -1], (1, 20)), start=np.array([[0.3, -0.1, 0.7]]))
    problems.solve(1.0)
    assert problems.converged
    assert_allclose(problems.weights, 0, atol=1e-12)


@pytest.mark.parametrize("width", [3, 50], ids=["low rank", "full rank"])
def test_kernel_form_finds_the_same_svm(width):
    X, signs = noisy_halfspace(30, width)
    solution = fit_kernel_svm(X @ X.T, (signs > 0).astype(int), Plan(0.5, 0))
    assert_allclose(solution.weights[0] @ X, svm(X, signs, 0.5), atol=1e-3)


def test_search_starts_at_a_power_of_two_where_every_row_has_a_loss():
    X, signs = noisy_halfspace(60, 4)
    C, bound = smallest_C(X), 1 / (2 * 60 * np.max(np.sum(X**2, axis=1)))
    assert np.log2(C) % 1 == 0
    assert bound / 2 < C <= bound
    assert np.abs(X @ svm(X, signs, C)).max() < 1


@pytest.mark.parametrize("seed", range(3))
def test_search_picks_the_smallest_C_with_the_best_five_fold_accuracy(seed):
    X, signs = noisy_halfspace(100, 4, seed, noise=0.2)
    X, codes = with_bias(X * [1, 0.5, 0.125, 0.25] + 1), (signs > 0).astype(int)
    folds = deal_folds(codes, 5, seed)

    def correct(C):
        splits = [(folds != fold, folds == fold) for fold in range(5)]
        return sum(np.sum(X[b] @ svm(X[a], signs[a], C) * signs[b] > 0) for a, b in splits)

    grid = 2.0 ** np.arange(np.log2(smallest_C(X)), 11)
    chosen = search_C(X, codes, Plan(None, seed)).C
    assert chosen == max(grid, key=correct)


@quick
@given(codes=st.lists(st.integers(0, 4), min_size=1, max_size=60), seed=st.integers(0, 99))
def test_folds_spread_every_class_evenly(codes, seed):
    codes = np.array(codes)
    folds = deal_folds(codes, 4, seed)
    for rows in (slice(None), *(codes == code for code in set(codes))):
        assert np.ptp(np.bincount(folds[rows], minlength=4)) <= 1


def test_fewer_folds_are_held_out_of_more_rows():
    assert [folds_to_hold(n) for n in (3, 100, 1500, 3750, 7500, 10**6)] == [3, 5, 5, 2, 1, 1]
