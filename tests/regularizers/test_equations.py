import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from sparsetc import TransductiveClassifier, leave_one_out, neighbor_graph
from sparsetc.persistence.legacy._principal import PrincipalLocalLinear
from sparsetc.persistence.legacy._table_kernels import RankKernel, WhitenedKernel
from sparsetc.regularizers import (
    GlobalKernel,
    GlobalLinear,
    Laplacian,
    LocalKernelRidge,
    LocalLinear,
    LocallyLinearEmbedding,
    NormalizedLaplacian,
    Penalty,
    _global_linear,
)
from tests import reference
from tests.samples import NEIGHBORHOODS, ON_A_GRAPH, REGULARIZERS, clouds

VARIANTS = [
    *(kind(7, neighborhood=neighborhood) for kind in ON_A_GRAPH for neighborhood in NEIGHBORHOODS),
    LocalLinear(reg=0.3, relative=False),
    LocalKernelRidge(bandwidth=4.0),
    Laplacian(bandwidth=2.0, neighborhood="mutual"),
    NormalizedLaplacian(bandwidth=2.0),
    GlobalLinear(),
    GlobalLinear(3.0, relative=False),
    GlobalKernel(),
    GlobalKernel(bandwidth=3.0),
    RankKernel(),
    WhitenedKernel(),
    PrincipalLocalLinear(3, 8),
]


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("regularizer", VARIANTS, ids=repr)
def test_R_equals_the_papers(regularizer, layout):
    X = clouds(90)[0]
    R = regularizer.penalty(layout(X), neighbor_graph(X)).tocsr()
    assert isinstance(R, sp.csr_array)
    np.testing.assert_allclose(R.toarray(), reference.penalty(regularizer, X), atol=1e-7)


@pytest.mark.parametrize("kind", REGULARIZERS)
def test_A_is_given_for_the_models_that_have_one(kind):
    X = clouds(60)[0]
    penalty = kind().penalty(X, neighbor_graph(X))
    assert isinstance(penalty, Penalty)
    if kind in (Laplacian, NormalizedLaplacian):
        assert penalty.weights is None
    else:
        np.testing.assert_allclose(
            reference.eq16(penalty.weights.toarray()), penalty.tocsr().toarray(), atol=1e-10
        )


@given(st.integers(3, 40), st.integers(1, 8), st.integers(1, 12), st.floats(-4, 2))
def test_local_weights_sum_to_one_and_ignore_rigid_motions(n, d, k, log_reg):
    generator = np.random.default_rng(n + d)
    X, rotation = generator.normal(size=(n, d)), np.linalg.qr(generator.normal(size=(d, d)))[0]
    graph, model = neighbor_graph(X, k), LocalLinear(k, reg=10**log_reg)
    A = model.penalty(X, graph).weights.toarray()
    np.testing.assert_allclose(A.sum(axis=1), 1)
    np.testing.assert_allclose(
        model.penalty(7 * X @ rotation + 100, graph).weights.toarray(), A, atol=1e-6
    )


@pytest.mark.parametrize("kind", REGULARIZERS)
def test_cosine_works_on_unit_rows(kind):
    X = clouds(60)[0]
    R = kind().penalty(X, neighbor_graph(X, metric="cosine")).tocsr().toarray()
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    np.testing.assert_allclose(R, reference.penalty(kind(), unit), atol=1e-6)


@pytest.mark.parametrize("kind", [LocalLinear, LocalKernelRidge, LocallyLinearEmbedding])
def test_new_rows_follow_eq_13_on_their_nearest_rows(kind):
    (X, y, _), new = clouds(), clouds(20, seed=1)[0]
    model = TransductiveClassifier(kind(neighborhood="union")).fit(X, y)
    alpha, nearest = reference.alpha_of(kind()), cdist(new, X).argsort(axis=1)[:, :10]
    expected = [
        alpha(x, X[near]) @ model.scores_[near] for x, near in zip(new, nearest, strict=True)
    ]
    np.testing.assert_allclose(model.decision_function(new), expected, atol=1e-7)


@pytest.mark.parametrize("kind", [Laplacian, NormalizedLaplacian])
def test_new_rows_follow_eq_19_and_20(kind):
    (X, y, _), new = clouds(), clouds(20, seed=1)[0]
    model = TransductiveClassifier(kind(bandwidth=3.0)).fit(X, y)
    squares = cdist(new, X, "sqeuclidean")
    W = np.exp(-squares / 3) * (squares <= np.sort(squares, axis=1)[:, 9:10])
    own, theirs = W.sum(axis=1, keepdims=True), reference.eq5(X, 10, 3.0, "union").sum(axis=1)
    W /= own if kind is Laplacian else np.sqrt(own * theirs)
    np.testing.assert_allclose(model.decision_function(new), W @ model.scores_, atol=1e-7)


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("path", ["columns", "rows", "wide", "wide, many labels"])
@pytest.mark.parametrize(("C", "C_u"), [(10.0, 1e-3), (10.0, 1e-12), (np.inf, 1e-12), (1.0, 1.0)])
def test_every_path_of_the_global_linear_model_is_exact(monkeypatch, path, layout, C, C_u):
    if path.startswith("wide"):
        monkeypatch.setattr(_global_linear, "MOST_DECOMPOSED", 10)
    if path.endswith("labels"):
        monkeypatch.setattr("sparsetc.linalg._wide.FACTORISED_ANCHORS", 5)
    y = clouds(80)[1]
    X = sp.random_array((90, 60 if path == "columns" else 200), density=0.04, rng=0).toarray()
    X, new = X[:80], X[80:] / 2
    regularizer = GlobalLinear(0.2, relative=False)
    model = TransductiveClassifier(regularizer, C=C, C_unlabeled=C_u, tol=1e-10).fit(layout(X), y)
    R = reference.penalty(regularizer, X)
    np.testing.assert_allclose(model.scores_, reference.eq3(R, y, C, C_u), atol=1e-7)
    np.testing.assert_allclose(regularizer.penalty(layout(X)).tocsr().toarray(), R, atol=1e-8)
    eq17 = Ridge(0.2).fit(X, model.scores_).predict(new)
    np.testing.assert_allclose(model.decision_function(layout(new)), eq17, atol=1e-6)
    withheld = leave_one_out(model, "exact").scores
    np.testing.assert_allclose(withheld, reference.refits(R, y, C, C_u), atol=1e-6)


def test_nystrom_features_approach_the_exact_kernel():
    X, y, _ = clouds(400, 2, 2)
    exact, some = (
        TransductiveClassifier(GlobalKernel(n_components=m)).fit(X, y) for m in (400, 200)
    )
    np.testing.assert_allclose(some.scores_, exact.scores_, atol=0.01)
    np.testing.assert_allclose(
        some.decision_function(X[:9]), exact.decision_function(X[:9]), atol=0.01
    )


def test_a_large_global_penalty_is_never_assembled():
    penalty = GlobalLinear().penalty(clouds(60_000)[0])
    with pytest.raises(MemoryError, match="full"):
        penalty.tocsr()


@pytest.mark.parametrize(
    ("regularizer", "message"),
    [
        (LocalLinear(0), "n_neighbors"),
        (LocalLinear(reg=-1), "reg"),
        (LocalLinear(relative="no"), "relative"),
        (Laplacian(bandwidth="wide"), "bandwidth"),
        (Laplacian(neighborhood="both"), "neighborhood"),
        (GlobalKernel(n_components=0.5), "n_components"),
    ],
)
def test_bad_parameters_are_named(regularizer, message):
    with pytest.raises(ValueError, match=message):
        TransductiveClassifier(regularizer).fit(*clouds()[:2])


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((2, 3)), "square"),
        ([[1, 1], [0, 1]], "symmetric"),
        (-np.eye(2), "semi-definite"),
        ([[1, 0], [0, np.nan]], "row 1"),
    ],
)
def test_faulty_matrices_are_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        Penalty.from_matrix(matrix)
