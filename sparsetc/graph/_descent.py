"""Approximate search by pynndescent, for large data that has no cells to speak of."""

import atexit
import os
import shutil
import tempfile
import threading
import warnings
from typing import Any

import numba
import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import progress
from sparsetc._runtime.kernel_cache import forgiving_caches
from sparsetc._runtime.matrix import Matrix, row_blocks, sample_rows
from sparsetc._runtime.threads import ROWS_PER_TASK, thread_count
from sparsetc.graph._task import STAGE, Found, Task

FEWEST_NEIGHBORS = 20  # the descent moves along the lists it has, and short lists strand it


class _Process:
    """pynndescent uses numba's own threads, which allow one caller and may not survive a fork."""

    lock = threading.Lock()
    inherited_threads = False

    @classmethod
    def note_fork(cls) -> None:
        cls.lock = threading.Lock()
        try:
            cls.inherited_threads = numba.threading_layer() == "omp"
        except ValueError:  # no layer was started
            cls.inherited_threads = False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Process.note_fork)


def descent_is_usable() -> bool:
    return not _Process.inherited_threads


def descent_width(task: Task) -> int:
    return min(max(task.k + 1 + task.k // 4, FEWEST_NEIGHBORS), len(task.members) - 1)


def search_descent(task: Task, seed: int, width: int) -> Found:
    """For a task whose queries are its members. Longer lists (`width`) find more neighbours."""
    if not descent_is_usable():
        raise RuntimeError(
            "pynndescent cannot run in a forked child of a process that has used numba's threads; "
            "start the child with multiprocessing's 'spawn' method, or use algorithm='auto'"
        )
    progress.report(STAGE, "with pynndescent")
    with _Process.lock, warnings.catch_warnings():
        # The caller measures the recall, and reports it if it is poor.
        warnings.filterwarnings("ignore", message="Failed to correctly find n_neighbors")
        index = _import_pynndescent().NNDescent(
            _standardised(task),
            n_neighbors=max(width, 2),
            random_state=seed,
            n_jobs=min(thread_count(), numba.config.NUMBA_NUM_THREADS),  # type: ignore[attr-defined]
        )
        offers = index.neighbor_graph[0]
    del index
    return task.run(
        lambda rows: task.rank(rows, offers[np.searchsorted(task.members, rows)]), ROWS_PER_TASK
    )


@forgiving_caches()
def _import_pynndescent() -> Any:
    try:
        import pynndescent
    except RuntimeError:  # it insists on a compile cache, and no usual place is writable
        folder = tempfile.mkdtemp(prefix="sparsetc-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        numba.config.CACHE_DIR = folder  # type: ignore[attr-defined]
        import pynndescent
    return pynndescent


def _standardised(task: Task) -> Matrix:
    """The members in float32, centred and rescaled first so that the cast keeps their offsets."""
    if sp.issparse(task.X):
        return _standardised_sparse(task.X[task.members])
    sample = task.X[task.members[sample_rows(len(task.members), 1000)]].astype(np.float64)
    centre = np.median(sample, axis=0)
    scale = np.abs(sample - centre).mean() or 1.0
    rows = np.empty((len(task.members), task.X.shape[1]), np.float32)
    for block in row_blocks(rows):
        rows[block] = (task.X[task.members[block]] - centre) / scale
    return rows


def _standardised_sparse(X: Any) -> Any:
    values = X.data.astype(np.float64)
    # Only a column with no zeros can be shifted without filling it in.
    full = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
    if full.any():
        values -= (full * np.bincount(X.indices, values, X.shape[1]) / X.shape[0])[X.indices]
    values /= np.abs(values).max(initial=0) or 1.0
    parts = values.astype(np.float32), X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return sp.csr_matrix(parts, shape=X.shape)
