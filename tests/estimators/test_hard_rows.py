"""Hard values of X."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from sparsetc import AutoClassifier, PoissonClassifier, TransductiveClassifier, neighbor_graph
from sparsetc.estimators._base import learner_of
from sparsetc.regularizers import GlobalLinear, Laplacian, LocalLinear
from tests.samples import REGULARIZERS, accuracy, clouds, digits, hide

MODELS = [
    *(TransductiveClassifier(solver=solver) for solver in ("direct", "cg", "amg")),
    *(TransductiveClassifier(kind()) for kind in REGULARIZERS[1:]),
    PoissonClassifier(),
    AutoClassifier(random_state=0),
]
ON_A_GRAPH = [model for model in MODELS if learner_of(model).n_neighbors]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)


@pytest.mark.parametrize("model", ON_A_GRAPH, ids=repr)
def test_a_cluster_with_no_label_borrows_from_its_nearest_reached_row(model):
    X, y, _ = clouds()
    island = 0.1 * X[:30] + [0, 0, 30, 0, 0]
    with pytest.warns(UserWarning, match="30 of 180 rows are not reached") as caught:
        model.fit(np.vstack([X, island]), np.append(y, [-1] * 30))
    assert len(caught) == 1
    assert model.reached_.tolist() == [True] * 150 + [False] * 30
    assert not model.scores_[150:].any()
    borrowed = model.transduction_[cdist(island, X).argmin(axis=1)]
    assert borrowed.all()  # so that the first class would be noticed
    np.testing.assert_array_equal(model.transduction_[150:], borrowed)
    np.testing.assert_allclose(model.label_distributions_[150:], 1 / 3, atol=1e-6)
    assert (model.label_distributions_[150:].argmax(axis=1) == borrowed).all()
    with pytest.warns(UserWarning, match="far from every fitted row that a label reached"):
        assert model.predict(island[:1]) == borrowed[0]


@every_model
def test_a_new_row_far_from_all_data_is_flagged(model):
    model.fit(*clouds()[:2])
    with pytest.warns(UserWarning, match=r"1 of 2 new rows \(the first is row 1\)"):
        scores = model.decision_function([[0, 0, 1, 0, 0], [0, 0, 1e4, 0, 0]])
    assert np.isfinite(scores).all()


@every_model
@pytest.mark.parametrize(("factor", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e8)])
def test_units_and_origin_do_not_matter(model, factor, shift):
    X, y, _ = clouds()
    expected = model.fit(X, y).transduction_
    np.testing.assert_array_equal(model.fit(X * factor + shift, y).transduction_, expected)


@pytest.mark.filterwarnings("ignore:.*not reached")
def test_columns_in_different_units_are_named():
    X, truth = load_wine(return_X_y=True, as_frame=True)
    y = hide(truth.to_numpy(), 5)
    with pytest.warns(UserWarning, match="'proline'.*StandardScaler"):
        TransductiveClassifier().fit(X, y)
    assert accuracy(TransductiveClassifier().fit(scale(X), y), truth) > 0.9


@every_model
@pytest.mark.filterwarnings("ignore:.*not reached")
@pytest.mark.parametrize("distinct", [1, 30])
def test_copies_agree(model, distinct):
    X = np.repeat(clouds(30)[0][:distinct], 450 // distinct, axis=0)
    y = np.full(450, -1)
    y[14:270:15] = np.arange(18) % 3
    model.fit(X, y)
    assert np.isfinite(model.scores_).all()
    assert np.isfinite(model.label_distributions_).all()
    unlabelled = pd.DataFrame(
        {"copy": np.arange(450) // (450 // distinct), "label": model.transduction_}
    )[y < 0]
    assert (unlabelled.groupby("copy")["label"].nunique() == 1).all()


@pytest.mark.parametrize("layout", [np.asarray, sp.csc_array])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_the_first_missing_value_is_named(layout, value, word):
    X, y, _ = clouds()
    X[7, 2] = X[9, 0] = value
    with pytest.raises(ValueError, match=f"row 7, column 2 of X is {word}"):
        TransductiveClassifier().fit(layout(X), y)
    with pytest.raises(ValueError, match="row 7, column 'c'"):
        AutoClassifier().fit(pd.DataFrame(X, columns=list("abcde")), y)


@every_model
def test_tiny_and_narrow_data(model):
    assert model.fit([[0.0], [1.0]], [0, 1]).transduction_.tolist() == [0, 1]
    X = np.array([[0.0, 7], [0.1, 7], [0.3, 7], [5, 7], [5.1, 7], [5.3, 7]])
    for columns in (X, X[:, :1]):
        assert model.fit(columns, [0, -1, -1, -1, -1, 2]).transduction_.tolist() == [
            0,
            0,
            0,
            2,
            2,
            2,
        ]
    with pytest.raises(ValueError, match="n_samples=1"):
        model.fit([[0.0]], [0])


def with_64_bit_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


@pytest.mark.parametrize("kind", [TransductiveClassifier, AutoClassifier])
@pytest.mark.parametrize(
    "layout", [sp.csr_matrix, sp.csc_array, sp.coo_array, sp.lil_array, with_64_bit_indices]
)
@pytest.mark.filterwarnings("ignore:.*not reached")
def test_sparse_equals_dense_with_an_empty_row(kind, layout):
    X, truth = digits(300)
    X = X * (np.arange(300) != 17)[:, None]
    dense, sparse = (
        kind(metric="cosine", random_state=0).fit(data, hide(truth, 4)) for data in (X, layout(X))
    )
    np.testing.assert_allclose(sparse.scores_, dense.scores_, atol=1e-5)
    np.testing.assert_allclose(
        sparse.decision_function(X[:9]), dense.decision_function(layout(X[:9])), atol=1e-5
    )
    assert not sparse.reached_[17]


@pytest.mark.parametrize(
    "model", [AutoClassifier(), TransductiveClassifier(GlobalLinear())], ids=repr
)
def test_wide_sparse_rows_are_never_densified(model):
    generator, n, d = np.random.default_rng(0), 2400, 200_000
    truth = np.arange(n) % 2
    words = np.c_[
        generator.integers(0, 30, (n, 8)) + 20 * truth[:, None], generator.integers(50, d, (n, 4))
    ]
    X = sp.csr_array((np.ones(words.size), (np.repeat(np.arange(n), 12), words.ravel())), (n, d))
    tracemalloc.start()
    model.fit(X, hide(truth, 20))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * d  # an eighth of the dense array
    assert accuracy(model, truth) > 0.95
    assert model.score(X[:100], truth[:100]) > 0.95


@pytest.mark.parametrize("kind", [TransductiveClassifier, AutoClassifier])
@pytest.mark.parametrize(
    "form", ["float16", "uint8", "int64", "fortran", "frame", "mapped", "list"]
)
def test_any_array_gives_the_same_labels_and_is_not_changed(kind, form, tmp_path):
    X, truth = digits(300)
    np.save(tmp_path / "X.npy", np.asfortranarray(X, np.float32))
    special = {
        "fortran": np.asfortranarray(X),
        "frame": pd.DataFrame(X),
        "mapped": np.load(tmp_path / "X.npy", mmap_mode="r"),
        "list": X.tolist(),
    }
    given = special[form] if form in special else X.astype(form)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        fits = [kind(random_state=0).fit(data, hide(truth, 4)) for data in (X, given)]
    np.testing.assert_array_equal(fits[1].transduction_, fits[0].transduction_)
    np.testing.assert_array_equal(given, X)


@pytest.mark.slow
@pytest.mark.parametrize("regularizer", [LocalLinear(), GlobalLinear()], ids=repr)
def test_mapped_rows_are_not_copied(regularizer, tmp_path):
    X, y, _ = clouds(24_000, 4)
    np.save(tmp_path / "X.npy", np.tile(X.astype(np.float32), 250))
    mapped, graph = np.load(tmp_path / "X.npy", mmap_mode="r"), neighbor_graph(X * 250**0.5, 10)
    model = TransductiveClassifier(regularizer, n_jobs=1)
    model.fit(mapped[:3000], np.arange(3000) % 2)  # compiling allocates too
    tracemalloc.start()
    model.fit(mapped, y, graph)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * mapped.nbytes  # a float64 copy alone would take twice X


def test_a_graph_alone_serves_the_laplacians():
    X, y, _ = clouds()
    graph = neighbor_graph(X)
    model = TransductiveClassifier(Laplacian()).fit(None, y, graph)
    np.testing.assert_allclose(model.scores_, TransductiveClassifier(Laplacian()).fit(X, y).scores_)
    with pytest.raises(ValueError, match="X=None"):
        model.predict(X)
    with pytest.raises(ValueError, match="LocalLinear needs X"):
        TransductiveClassifier().fit(None, y, graph)


def test_work_beyond_memory_is_refused_with_the_estimate():
    y = np.arange(1_000_000) % 2
    with pytest.raises(MemoryError, match=r"999,999 neighbours.* needs about [\d,.]+ GB"):
        TransductiveClassifier(LocalLinear(999_999)).fit(y[:, None], y)
