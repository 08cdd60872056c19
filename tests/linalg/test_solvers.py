import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning

from sparsetc import TransductiveClassifier, neighbor_graph
from sparsetc.linalg._blocks import WIDTHS, multiply, new_block
from sparsetc.linalg._layout import Layout
from sparsetc.regularizers import Laplacian, LocalLinear, NormalizedLaplacian
from tests import reference
from tests.samples import NEIGHBORHOODS, ON_A_GRAPH, REGULARIZERS, SOLVERS, accuracy, clouds, hide

unreached_is_fine = pytest.mark.filterwarnings("ignore:.*not reached by any label")


@unreached_is_fine
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("neighborhood", NEIGHBORHOODS)
@pytest.mark.parametrize("kind", ON_A_GRAPH)
def test_scores_equal_eq_3(kind, neighborhood, solver):
    X, y, _ = clouds()
    regularizer = kind(neighborhood=neighborhood)
    model = TransductiveClassifier(regularizer, C_unlabeled=1e-6, solver=solver, tol=1e-10).fit(
        X, y
    )
    expected = reference.eq3(reference.penalty(regularizer, X), y, 10.0, 1e-6)
    assert model.converged_
    np.testing.assert_allclose(model.scores_, expected, atol=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", REGULARIZERS)
@pytest.mark.parametrize(("C", "C_u"), [(10, 0), (np.inf, 0), (np.inf, 1e-3), (0.1, 0.1), (1e9, 0)])
def test_soft_clamped_and_even_weights(kind, solver, C, C_u):
    X, y, _ = clouds()
    model = TransductiveClassifier(kind(), C=C, C_unlabeled=C_u, solver=solver, tol=1e-10).fit(X, y)
    expected = reference.eq3(reference.penalty(kind(), X), y, C, C_u)
    np.testing.assert_allclose(model.scores_, expected, atol=1e-6)


@pytest.mark.parametrize("tol", [1e-10, "auto"])
@pytest.mark.parametrize("n_classes", [2, 3, 17, 40])
def test_any_number_of_classes(n_classes, tol):
    X, y, _ = clouds(600, n_classes=n_classes, per_class=2, gap=2)
    model = TransductiveClassifier(solver="amg", tol=tol).fit(X, y)
    expected = reference.eq3(reference.penalty(LocalLinear(), X), y, 10.0, 1e-12)
    np.testing.assert_allclose(model.scores_, expected, atol=0.05 if tol == "auto" else 1e-6)
    assert accuracy(model, expected.argmax(axis=1)) >= 0.99


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", [LocalLinear, NormalizedLaplacian])
def test_beyond_the_dense_size(kind, solver):
    X, y, _ = clouds(2500, 3)
    graph = neighbor_graph(X, 10)
    model = TransductiveClassifier(kind(), solver=solver, tol=1e-10).fit(X, y, graph)
    weights = sp.diags_array(np.where(y >= 0, 10.0, 1e-12))
    expected = spsolve(
        (kind().penalty(X, graph).tocsr() + weights).tocsc(), 10 * reference.targets(y, 3)
    )
    np.testing.assert_allclose(model.scores_, expected, atol=1e-6)


@pytest.mark.parametrize("solver", ["cg", "amg"])
@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-6, 1e-10])
def test_tol_bounds_the_true_residual(solver, tol):
    X, y, _ = clouds(800)
    scores = TransductiveClassifier(solver=solver, tol=tol).fit(X, y).scores_
    matrix = reference.penalty(LocalLinear(), X) + np.diag(np.where(y >= 0, 10.0, 1e-12))
    loads = 10 * reference.targets(y, 3)
    assert (
        np.linalg.norm(matrix @ scores - loads, axis=0) <= tol * np.linalg.norm(loads, axis=0)
    ).all()


@pytest.mark.parametrize("solver", ["auto", "cg", "amg"])
@pytest.mark.parametrize("tol", ["auto", 1e-8])
def test_the_iteration_limit_is_reported(solver, tol):
    X, y, _ = clouds(4000, 8)
    with pytest.warns(ConvergenceWarning, match="did not converge in 2 iterations"):
        model = TransductiveClassifier(solver=solver, tol=tol, max_iter=2).fit(X, y)
    assert not model.converged_
    assert model.n_iter_ == 2


def test_multigrid_needs_far_fewer_iterations_than_jacobi():
    X, truth = make_moons(5000, noise=0.12, random_state=0)
    y, graph = hide(truth, 10), neighbor_graph(X, 10)
    amg, cg = (TransductiveClassifier(solver=s, tol=1e-6).fit(X, y, graph) for s in ("amg", "cg"))
    assert amg.n_iter_ < cg.n_iter_ / 5


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["auto", "amg", "cg"])
@pytest.mark.parametrize("kind", [LocalLinear, Laplacian])
def test_default_tol_agrees_with_a_direct_solve_on_a_flat_graph(kind, solver):
    X, truth = make_moons(10_000, noise=0.15, random_state=0)
    y, graph = hide(truth, 5), neighbor_graph(X, 10)
    direct, model = (
        TransductiveClassifier(kind(), solver=s).fit(X, y, graph) for s in ("direct", solver)
    )
    assert accuracy(model, direct.transduction_) >= 0.99


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", [LocalLinear, Laplacian])
def test_the_boundary_of_a_thin_curve_lies_midway(kind, solver):
    angles = np.linspace(0, np.pi, 5000 if solver in ("auto", "direct") else 1500)
    y = np.full(len(angles), -1)
    y[0], y[-1] = 0, 1
    model = TransductiveClassifier(kind(), solver=solver).fit(
        np.c_[np.cos(angles), np.sin(angles)], y
    )
    assert accuracy(model, angles > np.pi / 2) > 0.99


def test_scores_that_fade_along_a_very_long_curve_are_reported():
    y = np.full(150_000, -1)
    y[0], y[-1] = 0, 1
    with pytest.warns(UserWarning, match="faded"):
        TransductiveClassifier().fit(np.arange(len(y))[:, None], y)


@unreached_is_fine
def test_traps_neither_stall_a_tight_solve_nor_blow_up_the_scores():
    X, y, _ = clouds(14_000, 6, per_class=20)
    copies = np.repeat(X[np.flatnonzero(y < 0)[:20]], 11, axis=0)
    X, y = np.vstack([X, copies]), np.append(y, np.full(len(copies), -1))
    graph = neighbor_graph(X, 10)
    tight = TransductiveClassifier(solver="amg", tol=1e-8, max_iter=300).fit(X, y, graph)
    assert np.abs(tight.scores_).max() < 2
    assert accuracy(TransductiveClassifier().fit(X, y, graph), tight.transduction_) >= 0.99


def test_a_stalled_iteration_is_rescued_by_a_factorisation(monkeypatch):
    monkeypatch.setattr("sparsetc.linalg._iterative.ITERATIONS_BEFORE_RESCUE", 2)
    monkeypatch.setattr("sparsetc.linalg._sparse.CHEAP_FACTORISATION", 0)
    monkeypatch.setattr("sparsetc.linalg._sparse.THIN_BAND", 0)
    X, y, _ = clouds(2500, 3)
    model, direct = (TransductiveClassifier(solver=s).fit(X, y) for s in ("auto", "direct"))
    np.testing.assert_allclose(model.scores_, direct.scores_, atol=1e-6)


@given(st.integers(1, 60), st.sampled_from(WIDTHS), st.sampled_from([np.float32, np.float64]))
def test_the_block_product_equals_scipys(n, width, dtype):
    matrix = sp.random_array((n, n + 3), density=0.2, format="csr", dtype=dtype, rng=n)
    block = new_block(n + 3, width, dtype)
    block[:] = np.random.default_rng(n).normal(size=block.shape)
    np.testing.assert_allclose(
        multiply(matrix, block, new_block(n, width, dtype)), matrix @ block, atol=1e-5
    )


@given(st.integers(2, 300), st.floats(0.2, 3))
def test_components_equal_scipys_and_every_row_is_laid_out(n, degree):
    edges = sp.random_array((n, n), density=min(1, degree / n), format="csr", rng=n)
    found, true = Layout(edges, True).components, connected_components(edges, directed=False)[1]
    np.testing.assert_array_equal(found[:, None] == found, true[:, None] == true)
    assert sorted(Layout(edges, factored=True).order) == list(range(n))


@pytest.mark.parametrize("cause", ["size", "overflow"])
def test_a_band_takes_over_where_superlu_cannot(monkeypatch, cause):
    def overflow(matrix):
        raise MemoryError

    X = np.random.default_rng(0).uniform(size=(3000, 1))
    y = np.where(np.arange(3000) < 40, X[:, 0] > 0.5, -1)
    model = TransductiveClassifier(LocalLinear(20), solver="direct")
    monkeypatch.setattr("sparsetc.linalg._direct.DENSE_ROWS", 10)
    expected = model.fit(X, y).scores_
    if cause == "size":
        monkeypatch.setattr("sparsetc.linalg._direct.MOST_SUPERLU_ENTRIES", 10)
    monkeypatch.setattr("sparsetc.linalg._direct.sparse_factor", overflow)
    np.testing.assert_allclose(model.fit(X, y).scores_, expected, atol=1e-5)
