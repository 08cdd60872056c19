import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sparsetc._runtime.threads import use_threads
from sparsetc.graph import _hops
from sparsetc.graph._cells import CellSearch
from sparsetc.graph._exact import search_exact
from sparsetc.graph._task import Task


def task_on(n, d, k=10, step=1, dtype=np.float32):
    X = np.random.default_rng(0).normal(size=(n, d)).astype(dtype)
    rows = np.arange(0, n, step)
    return Task(X, rows, X, rows, k, skip_self=True)


def assert_well_formed(task, ids, keys):
    assert np.isin(ids, task.members).all()
    assert (ids != task.queries[:, None]).all()
    assert (np.diff(np.sort(ids), axis=1) > 0).all()
    assert (np.diff(keys, axis=1) >= 0).all()
    offsets = task.X[ids].astype(float) - task.X[task.queries, None]
    np.testing.assert_allclose(keys, (offsets**2).sum(axis=2), rtol=1e-8)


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

    ids, keys = _hops.hop(task, task.rank(task.queries, places), task.members)
    np.testing.assert_array_equal(ids, task.members[squares.argsort(axis=1)[:, :3]])
    assert_well_formed(task, ids, keys)


@pytest.mark.parametrize(("d", "k", "hops_suffice"), [(8, 10, True), (40, 2, False)])
@pytest.mark.parametrize(("step", "dtype"), [(1, np.float32), (2, np.float32), (2, np.float64)])
def test_recall_holds_whether_or_not_hops_suffice(monkeypatch, d, k, hops_suffice, step, dtype):
    task, scans, run = task_on(12_000 * step, d, k, step, dtype), [], CellSearch.run
    monkeypatch.setattr(_hops, "PAIRS_PER_PATH", 0)
    monkeypatch.setattr(CellSearch, "run", lambda *given: scans.append(given) or run(*given))
    ids, keys = _hops.search_with_hops(CellSearch(task, seed=0))
    assert len(scans) == (1 if hops_suffice else 2)
    assert np.mean(keys <= search_exact(task)[1][:, -1:]) >= 0.95
    assert_well_formed(task, ids, keys)


def test_threads_do_not_change_a_hop():
    task = task_on(40_000, 8)
    cells, graphs = CellSearch(task, seed=0), []
    for n_jobs in (1, 3):
        with use_threads(n_jobs):
            graphs.append(_hops.hop(task, cells.run(cells.plan(0.6)), cells.cells.members)[0])
    np.testing.assert_array_equal(*graphs)
