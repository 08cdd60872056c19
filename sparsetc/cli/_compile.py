"""`sparsetc compile`: run a tiny job down every path, so that all kernels are in the cache.

A kernel is compiled for each type that it is given. So a new kernel, or a new type for an old one,
needs a step here.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import progress
from sparsetc._runtime.atomic import WriteError
from sparsetc._runtime.kernel_cache import ForgivingCache
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.notices import collecting_warnings
from sparsetc._runtime.stored import StoredRows, narrowed
from sparsetc.estimators._auto import AutoClassifier
from sparsetc.graph._cell_search import CellSearch
from sparsetc.graph._engines import search_all
from sparsetc.graph._graph import edges_of
from sparsetc.graph._hops import hop
from sparsetc.graph._index import Index
from sparsetc.graph._recall import FOR_LABELS, RecallSample
from sparsetc.graph._task import Task
from sparsetc.graph._weighted import WeightedGraph, strongest_lists
from sparsetc.kernel_check._expansion import expand_dense, expand_sparse
from sparsetc.kernel_check._newton import held_out_quality
from sparsetc.kernel_check._problems import Problems
from sparsetc.linalg._blocks import WIDTHS, multiply, new_block
from sparsetc.linalg._diagonal import colour
from sparsetc.linalg._sparse import SparseForm
from sparsetc.linalg._system import Anchors, Settings
from sparsetc.model.predictors._random_trees import Shape, grow_bagged
from sparsetc.regularizers._alpha import local_weights

N_ROWS, N_COLUMNS, K = 8000, 20, 10  # enough rows for every level of the multigrid


def run(_: argparse.Namespace) -> None:
    started, steps = time.perf_counter(), list(_steps())
    with progress.showing(True), collecting_warnings():
        for done, step in enumerate(steps):
            progress.report("running every path", f"{done / len(steps):.0%}")
            with progress.hidden():
                step()
            if failure := ForgivingCache.last_failure:
                cause = f"{failure}; set NUMBA_CACHE_DIR to a folder that can be written"
                raise WriteError(None, cause, "the compiled kernels")
    print(f"Every kernel is compiled for this processor ({time.perf_counter() - started:.0f} s).")


def _steps() -> Iterator[Callable[[], object]]:
    X = np.random.default_rng(0).normal(size=(N_ROWS, N_COLUMNS))
    for rows in (X, X.astype(np.float32), StoredRows(X.astype(np.float16)), np.asfortranarray(X)):
        yield partial(_search, rows)
        yield partial(_search_cells, rows)
    for dtype in (np.float32, np.float64):
        yield partial(_search, sp.csr_array(X[:1000], dtype=dtype))
    for width in WIDTHS:
        yield partial(_solve, X, width)
    yield partial(_pool, X)
    yield partial(_check_kernel, X[:100])


def _own_task(X: Matrix) -> Task:
    rows = np.arange(X.shape[0])
    return Task(X, rows, X, rows, K, skip_self=True)


def _search(X: Matrix) -> None:
    task = _own_task(X)
    found, _ = search_all(task, FOR_LABELS, "cells", seed=0)
    task.rank(task.queries, found[0])
    local_weights(X, X, edges_of(Index(X, "euclidean", 0).graph(K), X.shape[0]), 1.0, relative=True)


def _search_cells(X: Matrix) -> None:
    """What a search may or may not need."""
    task = _own_task(X)
    search = CellSearch(task, RecallSample(task, FOR_LABELS, 0), seed=0)
    hop(task, search.run(), search.cells.members, search.cells.centres.scale)
    search.cells.search(Task(X, task.members, X, task.queries[:1], K))


def _solve(X: Array, width: int) -> None:
    edges = edges_of(Index(X, "euclidean", 0).graph(K), len(X))
    form = SparseForm(local_weights(X, X, edges, 1.0, relative=True), factored=True)
    anchors = Anchors(np.arange(width), 10.0, 1e-12, holds_traps=True)
    for tol in (0.1, 1e-9):  # in either precision
        form.system(anchors, Settings("amg", tol, max_iter=1)).solve(np.eye(width))
    colour(form.links(anchors.rows), width, anchors.rows, 2)
    for dtype in (np.float32, np.float16) if width == WIDTHS[-1] else (np.float32,):
        block = narrowed(new_block(len(X), width * 4 // dtype().itemsize, np.float32), dtype)
        multiply(form.layout.walk, block, block.copy())


def _pool(X: Array) -> None:
    """One column sets the class, so that trees are tried."""
    y = np.where(np.arange(len(X)) < 200, X[:, 0] > 0, -1)
    model = AutoClassifier(random_state=0, verbose=False).fit(X, y)
    model.predict(X[:10])
    grow_bagged(X[:100], X[:100, 0], 1, 0.5, Shape(2, 1, 1), seed=0)
    StoredRows(X.astype(np.float16))[:1]
    strongest_lists(WeightedGraph(np.ones((2, 2))), 1)


def _check_kernel(X: Array) -> None:
    signs = np.sign(X[:, :1].T)
    for rows in (expand_dense(X[:, :2]), expand_sparse(X[:, :2])):
        problems = Problems(rows, signs)
        problems.solve(1.0)
    codes = (X[:, 0] > 0).astype(np.intp)
    held_out_quality(problems.scores[None], np.zeros_like(codes), codes)
