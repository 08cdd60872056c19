import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from sparsetc import neighbor_graph
from sparsetc.graph import _sparse_cells
from sparsetc.graph._recall import RecallSample, at_recall
from sparsetc.graph._sparse_cells import SparseCellSearch
from sparsetc.graph._task import Task
from tests.graph.test_search import recall, true_distances
from tests.samples import clouds


def one_hot(n, length=8, letters=12):
    codes = np.random.default_rng(0).integers(letters, size=(n, length))
    return np.eye(letters, dtype=np.float32)[codes].reshape(n, -1)


def by_cells(X, k=10, **options):
    return neighbor_graph(sp.csr_array(X), k, algorithm="cells", random_state=0, **options)


@given(
    st.integers(8, 200),
    st.integers(1, 40),
    st.integers(1, 6),
    st.sampled_from([0.0, 0.05, 0.5, 1.0]),
    st.sampled_from([0, 3, 30]),
)
def test_one_cell_is_scanned_exactly_whatever_the_rows_sizes(n, d, k, density, decades):
    generator = np.random.default_rng(n * d)
    X = generator.normal(size=(n, d)) * (generator.random((n, d)) < density)
    X *= 10.0 ** generator.uniform(-decades, decades, size=(n, 1))
    np.testing.assert_allclose(by_cells(X, k).distances, true_distances(X, k), rtol=1e-8)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-30, 0), (1e30, 0), (1, 1e8)])
def test_recall_does_not_depend_on_units_or_origin(scale, shift):
    X = clouds(4000, 8)[0] * scale + shift
    assert recall(by_cells(X), X) >= 0.95


def test_tied_rows_are_found_without_visiting_every_cell():
    X = one_hot(12_000)
    rows, matrix = np.arange(len(X)), sp.csr_array(X)
    task = Task(matrix, rows, matrix, rows, 10, skip_self=True)
    cells = SparseCellSearch(task, RecallSample(task, at_recall(0.95), 0), seed=0).cells
    assert cells.n_probes < cells.centres.shape[1] / 2
    assert recall(by_cells(X), X) >= 0.95


def test_recall_holds_when_the_centres_lack_most_columns(monkeypatch):
    monkeypatch.setattr(_sparse_cells, "CENTRE_COLUMNS", 10)
    X = one_hot(5000)
    assert recall(by_cells(X), X) >= 0.95


@pytest.mark.parametrize("distinct", [1, 40])
def test_copies_are_each_others_neighbours_but_never_their_own(distinct):
    graph = by_cells(np.repeat(one_hot(distinct), 2400 // distinct, axis=0))
    assert (graph.distances == 0).all()
    assert (graph.indices >= 0).all()
    assert not (graph.indices == np.arange(2400)[:, None]).any()


def test_threads_do_not_change_the_graph():
    one, two = (by_cells(one_hot(20_000), n_jobs=n) for n in (1, 2))
    np.testing.assert_array_equal(one.indices, two.indices)
