import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_moons
from sklearn.exceptions import NotFittedError

from sparsetc import PoissonClassifier, TransductiveClassifier, leave_one_out, neighbor_graph
from sparsetc.regularizers import Laplacian, LocalLinear
from tests import reference
from tests.samples import REGULARIZERS, clouds, hide


@pytest.mark.parametrize("solver", ["direct", "cg", "amg"])
@pytest.mark.parametrize("kind", REGULARIZERS)
@pytest.mark.parametrize(("C", "C_u"), [(10.0, 1e-6), (10.0, 0), (np.inf, 0), (0.5, 0.5)])
def test_exact_equals_separate_refits(kind, solver, C, C_u):
    X, y, _ = clouds(100)
    model = TransductiveClassifier(kind(), C=C, C_unlabeled=C_u, solver=solver, tol=1e-10).fit(X, y)
    loo, R = leave_one_out(model, "exact"), reference.penalty(kind(), X)
    expected = reference.refits(R, y, C, C_u)
    np.testing.assert_array_equal(loo.rows, np.flatnonzero(y >= 0))
    np.testing.assert_allclose(loo.scores, expected, atol=1e-6)
    np.testing.assert_allclose(
        loo.diagonal, 0 if np.isinf(C) else reference.m_diagonal(R, y, C, C_u), atol=1e-8
    )
    assert loo.error == np.mean(expected.argmax(axis=1) != y[y >= 0])
    assert not loo.standard_error.any()


@given(st.integers(2, 5), st.integers(1, 6), st.floats(-1, 3), st.integers(0, 99))
def test_any_classes_and_weights(n_classes, per_class, log_C, seed):
    X, y, _ = clouds(40, n_classes=n_classes, per_class=per_class, gap=1, seed=seed)
    model = TransductiveClassifier(C=10**log_C).fit(X, y)
    expected = reference.refits(reference.penalty(LocalLinear(), X), y, 10**log_C, 0)
    np.testing.assert_allclose(leave_one_out(model).scores, expected, atol=1e-6)


@pytest.fixture(scope="module")
def large():
    X, y, _ = clouds(8000, 8, 4, per_class=100)
    model = TransductiveClassifier(random_state=0).fit(X, y)
    return model, leave_one_out(model, "exact")


def test_stochastic_gives_the_exact_labels_with_honest_errors(large):
    model, exact = large
    loo = leave_one_out(model, "stochastic", random_state=1)
    assert np.mean(loo.scores.argmax(axis=1) == exact.scores.argmax(axis=1)) >= 0.99
    estimated = loo.standard_error > 0
    assert 0.5 < estimated.mean() < 1  # some rows were refined
    misses = np.abs(loo.diagonal - exact.diagonal)[estimated] / loo.standard_error[estimated]
    assert np.mean(misses < 3) > 0.9
    assert np.median(misses) > 0.1


def test_the_same_seed_gives_the_same_estimate(large):
    first, second = (leave_one_out(large[0], "stochastic").diagonal for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_too_few_probes_are_refined_or_reported(large, monkeypatch):
    monkeypatch.setattr("sparsetc.selection._leave_one_out.REFINING_ROUNDS", 0)
    with pytest.warns(UserWarning, match="could not be trusted"):
        loo = leave_one_out(large[0], "stochastic", n_probes=2)
    untrusted = ~loo.scores.any(axis=1)
    assert untrusted.any()
    assert loo.doubtful[untrusted].all()


def test_no_more_labels_than_probes_is_exact():
    model = TransductiveClassifier().fit(*clouds()[:2])
    np.testing.assert_allclose(
        leave_one_out(model, "stochastic").scores, leave_one_out(model, "exact").scores
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", [LocalLinear, Laplacian])
def test_tiny_forces_on_a_flat_graph_are_still_resolved(kind):
    X, truth = make_moons(30_000, noise=0.15, random_state=0)
    y, graph = hide(truth, 10), neighbor_graph(X, 10)
    direct, amg = (
        TransductiveClassifier(kind(), solver=s).fit(X, y, graph) for s in ("direct", "amg")
    )
    np.testing.assert_allclose(leave_one_out(amg).scores, leave_one_out(direct).scores, atol=0.05)


@pytest.mark.parametrize("solver", ["direct", "amg"])
def test_a_label_that_no_other_reaches_has_zero_scores(solver):
    X, y, _ = clouds()
    X, y = np.vstack([X, X[:30] + 100]), np.append(y, [1] + [-1] * 29)
    loo = leave_one_out(TransductiveClassifier(solver=solver).fit(X, y))
    assert loo.scores.any(axis=1).tolist() == [True] * 15 + [False]


def test_what_has_no_leave_one_out_says_so():
    with pytest.raises(NotFittedError):
        leave_one_out(TransductiveClassifier())
    with pytest.raises(TypeError, match="Poisson"):
        leave_one_out(PoissonClassifier().fit(*clouds()[:2]))
    with pytest.raises(TypeError, match="got list"):
        leave_one_out([])
