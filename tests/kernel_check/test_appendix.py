"""The three results of Huang and Lin's appendix, as properties of the solver."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sparsetc.kernel_check import Degree2SVC
from sparsetc.kernel_check._problems import Problems
from sparsetc.kernel_check._scaling import fit_scaling, scaled
from tests.kernel_check.reference import noisy_halfspace, phi, quick, svm

seeds = st.integers(0, 999)
factors = st.floats(0.2, 5)


def solve(X, signs, C):
    problems = Problems(X, signs[None], tol=1e-10)
    problems.solve(C)
    assert problems.converged
    return problems.weights[0]


@quick
@given(seed=seeds, C=factors, gamma=factors, r=factors)
def test_section_1_gamma_is_absorbed_by_C_and_r(seed, C, gamma, r):
    X, signs = noisy_halfspace(60, 3, seed)
    given_gamma, unit_gamma = phi(X, gamma, r), phi(X, 1, r / gamma)
    assert_allclose(
        given_gamma @ solve(given_gamma, signs, C),
        unit_gamma @ solve(unit_gamma, signs, gamma**2 * C),
        atol=1e-4,
    )


@quick
@given(seed=seeds, C=factors, gamma=factors, r=factors)
def test_section_1_lets_degree2svc_stand_for_any_gamma_and_r(seed, C, gamma, r):
    X, signs = noisy_halfspace(60, 3, seed, noise=2)
    expanded, rescaled = phi(X, gamma, r), np.sqrt(gamma / r) * X
    model = Degree2SVC(r**2 * C, scaling=None).fit(rescaled, signs)
    expected = expanded @ svm(expanded, signs, C)
    assert_allclose(model.decision_function(rescaled), expected, atol=0.01)


@quick
@given(seed=seeds, units=st.lists(st.floats(0.01, 100), min_size=4, max_size=4))
def test_section_2_feature_scaling_keeps_the_unregularized_optimum(seed, units):
    X, signs = noisy_halfspace(200, 4, seed, noise=1)  # not separable, so the optimum is unique
    X = X * units
    _, scale = fit_scaling(X, "feature")
    w = solve(X, signs, np.inf)
    assert_allclose(solve(scaled(X, "feature"), signs, np.inf), w * scale, atol=1e-4)


@quick
@given(seed=seeds, C=factors, delta=st.floats(0.01, 100), width=st.sampled_from([3, 70]))
def test_section_3_scaling_all_rows_is_absorbed_by_C(seed, C, delta, width):
    X, signs = noisy_halfspace(50, width, seed)
    assert_allclose(solve(delta * X, signs, C / delta**2) * delta, solve(X, signs, C), atol=1e-5)
