import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from sparsetc import neighbor_graph, solve
from sparsetc.exceptions import InputError, NotConvergedWarning, UnreachedRowsWarning
from sparsetc.regularizers import GlobalKernel, GlobalLinear, Laplacian, LocalLinear

N = 150
X = np.random.default_rng(0).normal(size=(N, 3))
GRAPH = neighbor_graph(X, 10)
PENALTY = Laplacian().penalty(X, GRAPH)


def targets(n_columns, seed=0, shared=True):
    generator = np.random.default_rng(seed)
    y = X @ generator.normal(size=(3, n_columns)) + generator.normal(size=(N, n_columns))
    return np.where(generator.random((N, 1 if shared else n_columns)) < 0.25, y, np.nan)


def dense(R, y, C):
    """Eq. 3 for one column."""
    weights = np.where(np.isnan(y), 0, C) if np.ndim(C) == 0 else C
    return np.linalg.solve(R + np.diag(weights), weights * np.nan_to_num(y))


@pytest.mark.parametrize("solver", ["auto", "direct", "cg", "amg"])
@pytest.mark.parametrize("kind", [Laplacian, LocalLinear, GlobalLinear, GlobalKernel])
def test_values_equal_eq_3(kind, solver):
    penalty, y = kind().penalty(X, GRAPH), targets(3, shared=False)
    solution, R = solve(penalty, y, 5.0, solver, tol=1e-12), penalty.tocsr().toarray()
    assert solution.converged and solution.reached.all()
    expected = np.column_stack([dense(R, column, 5.0) for column in y.T])
    np.testing.assert_allclose(solution.values, expected, atol=1e-8)


@given(st.integers(0, 99), st.sampled_from(["direct", "cg", "amg"]), st.booleans())
def test_each_row_may_have_its_own_weight(seed, solver, is_global):
    penalty = GlobalLinear().penalty(X) if is_global else PENALTY
    generator, y = np.random.default_rng(seed), targets(1, seed)[:, 0]
    C = 10 ** generator.uniform(-1, 2, N) * np.where(np.isnan(y), 1e-4 * (seed % 2), 1)
    values = solve(penalty, y, C, solver, tol=1e-12).values
    np.testing.assert_allclose(values, dense(penalty.tocsr().toarray(), y, C), atol=1e-8)


@pytest.mark.parametrize("C", [3.0, "each"])
@pytest.mark.parametrize("solver", ["direct", "amg"])
def test_leave_one_out_equals_solving_again(solver, C):
    y, R = targets(2, shared=False), PENALTY.tocsr().toarray()
    if C == "each":
        y = targets(2)
        C = np.random.default_rng(0).uniform(1, 9, N) * ~np.isnan(y[:, 0])
    result = solve(PENALTY.tocsr(), y, C, solver, tol=1e-12).leave_one_out("exact")
    expected = np.full(y.shape, np.nan)
    for row, column in np.argwhere(~np.isnan(y)):
        without = np.where(np.arange(N) == row, np.nan, y[:, column])
        expected[row, column] = dense(R, without, C * ~np.isnan(without))[row]
    np.testing.assert_allclose(result.scores, expected[result.rows], atol=1e-8)
    assert result.error == pytest.approx(np.sqrt(np.nanmean(np.square(expected - y))))


@pytest.mark.parametrize("scale", [1e-30, 1e30])
@pytest.mark.parametrize("tol", [1e-3, 1e-9])
def test_the_targets_units_do_not_matter(scale, tol):
    plain, scaled = (solve(PENALTY, own * targets(2), solver="amg", tol=tol) for own in (1, scale))
    np.testing.assert_allclose(scaled.values / scale, plain.values, atol=1e-4)


def test_a_solve_that_stops_early_says_so():
    with pytest.warns(NotConvergedWarning):
        assert not solve(PENALTY, targets(1), solver="cg", max_iter=2).converged


def test_rows_that_no_known_row_reaches_are_named():
    R = sp.block_diag([PENALTY.tocsr()] * 2)
    with pytest.warns(UnreachedRowsWarning, match="150 of 300"):
        solution = solve(R, np.append(targets(1), np.full(N, np.nan)))
    assert not solution.values[N:].any() and solution.reached.tolist() == [True] * N + [False] * N


def test_equal_weights_on_unknown_rows_get_a_warning():
    with pytest.warns(UserWarning, match="pulls them towards zero"):
        solve(PENALTY, targets(1), np.ones(N))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"R": Laplacian()}, r"pass Laplacian\(\).penalty"),
        ({"R": sp.random_array((N, N), rng=0)}, "symmetric"),
        ({"targets": np.ones(3)}, "R has 150 rows"),
        ({"targets": np.full(N, np.inf)}, "row 0 of the targets is infinite"),
        ({"targets": np.full(N, "a")}, "must be numbers"),
        ({"targets": np.full((N, 2), [1, np.nan])}, "column 1 of the targets has no known"),
        ({"C": -1}, "C"),
        ({"C": -np.ones(N)}, "row 0 of C is -1"),
        ({"C": np.ones(3)}, "one weight, or 150"),
        ({"solver": "lu"}, "solver"),
    ],
)
def test_bad_input_is_named(change, cause):
    with pytest.raises(InputError, match=cause):
        solve(**{"R": PENALTY, "targets": targets(1)} | change)
