import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sparsetc._runtime.threads import use_threads
from sparsetc.graph import _cell_search
from sparsetc.graph._cell_search import CellSearch
from sparsetc.graph._exact import search_exact
from sparsetc.graph._hops import hop
from sparsetc.graph._recall import RecallSample, at_recall
from sparsetc.graph._task import Task


def task_on(n, d, k=10, step=1, dtype=np.float32):
    X = np.random.default_rng(0).normal(size=(n, d)).astype(dtype)
    rows = np.arange(0, n, step)
    return Task(X, rows, X, rows, k, skip_self=True)


def by_cells(task):
    return CellSearch(task, RecallSample(task, at_recall(0.95), 0), seed=0).run()


def assert_well_formed(task, ids, keys):
    assert np.isin(ids, task.members).all()
    assert (ids != task.queries[:, None]).all()
    assert (np.diff(np.sort(ids), axis=1) > 0).all()
    assert (np.diff(keys, axis=1) >= 0).all()
    offsets = task.X[ids].astype(float) - task.X[task.queries, None]
    np.testing.assert_allclose(keys, (offsets**2).sum(axis=2), rtol=1e-6)


@pytest.mark.parametrize("step", [1, 3])
def test_a_hop_keeps_the_nearest_rows_within_two_links(step):
    task = task_on(300, 4, k=3, step=step)
    n = len(task.members)
    places = (np.arange(n)[:, None] + [1, 7, 30]) % n
    linked = np.eye(n, dtype=int)
    np.put_along_axis(linked, places, 1, axis=1)
    linked += linked.T
    squares = cdist(*[task.X[task.members]] * 2, "sqeuclidean")
    squares[(linked @ linked == 0) | np.eye(n, dtype=bool)] = np.inf

    found = task.for_all_rows(task.rank(task.queries, places))
    hop(task, found, task.members.astype(np.int32), 1.0)
    ids, keys = task.for_queries(found)
    np.testing.assert_array_equal(ids, task.members[squares.argsort(axis=1)[:, :3]])
    assert_well_formed(task, ids, keys)


@pytest.mark.slow
@pytest.mark.parametrize(("d", "k"), [(16, 10), (40, 2), (40, 40)])
@pytest.mark.parametrize(("step", "dtype"), [(1, np.float32), (2, np.float64)])
def test_recall_holds_with_a_hop_after_every_round(monkeypatch, d, k, step, dtype):
    task, hops = task_on(12_000 * step, d, k, step, dtype), []
    monkeypatch.setattr(_cell_search, "PAIRS_PER_HOP_ROW", 0)
    monkeypatch.setattr(_cell_search, "hop", lambda *given: hops.append(hop(*given)))
    ids, keys = by_cells(task)
    assert hops
    assert np.mean(keys <= search_exact(task)[1][:, -1:]) >= 0.95
    assert_well_formed(task, ids, keys)


def test_threads_do_not_change_hops(monkeypatch):
    monkeypatch.setattr(_cell_search, "PAIRS_PER_HOP_ROW", 0)
    task, graphs = task_on(40_000, 16), []
    for n_jobs in (1, 3):
        with use_threads(n_jobs):
            graphs.append(by_cells(task)[0])
    np.testing.assert_array_equal(*graphs)
