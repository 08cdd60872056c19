"""Choose a search engine by its cost, and check what an approximate one found."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.checks import check_choice, check_count, draw_seed, warn
from sparsetc._runtime.matrix import Array, Matrix, as_matrix, in_metric, squared_norms
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.progress import showing
from sparsetc._runtime.threads import use_threads
from sparsetc.graph._cells import CellSearch
from sparsetc.graph._descent import descent_is_usable, descent_width, search_descent
from sparsetc.graph._exact import pair_cost, scan_cost, search_exact, suits_tree
from sparsetc.graph._graph import METRICS, NeighborGraph
from sparsetc.graph._hops import search_with_hops
from sparsetc.graph._sparse_cells import SparseCellSearch
from sparsetc.graph._task import STAGE, Found, Task

ALGORITHMS = ("auto", "exact", "approximate", "cells", "pynndescent")

# Costs are in multiply-adds of the scan, which does about 2e10 a second on two cores.
CHEAP_SCAN = 3e10
DESCENT_START_COST = 4e11  # importing pynndescent, and compiling what it does not cache
DESCENT_PAIRS_PER_ROW = 20_000  # scanned pairs that take as long as one row's descent
RECALL_QUERIES = 200
RETRY_RECALL = 0.9
POOR_RECALL = 0.8
BYTES_PER_EDGE = 24


def neighbor_graph(
    X: Any,
    n_neighbors: int = 20,
    *,
    metric: str = "euclidean",
    algorithm: str = "auto",
    n_jobs: int | None = -1,
    random_state: Any = None,
    verbose: bool | str = "auto",
) -> NeighborGraph:
    """Find each row's nearest other rows.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame of shape (n_rows, n_columns)
    n_neighbors : int
        Reduced to ``n_rows - 1`` if it is larger. Models use the nearest that they need, so search
        once with the largest number.
    metric : {"euclidean", "cosine"}
        Under cosine an all-zero row has no direction, and so no neighbours.
    algorithm : {"auto", "exact", "approximate", "cells", "pynndescent"}
        "auto" is exact where that is cheap. "approximate" takes the cheaper of the last two, or an
        exact scan of sparse X if that is cheaper still.
    n_jobs : int
        Threads; -1 is all cores.
    random_state : int, NumPy generator or None
    verbose : bool or "auto"
        "auto" shows progress on long work, in a terminal or notebook.

    Examples
    --------
    >>> neighbor_graph([[0.0], [1.0], [3.0]], n_neighbors=1).indices.ravel().tolist()
    [1, 0, 1]
    """
    check_choice("metric", metric, METRICS)
    check_choice("algorithm", algorithm, ALGORITHMS)
    k = check_count("n_neighbors", n_neighbors)
    with use_threads(n_jobs), showing(verbose):
        rows = in_metric(as_matrix(X), metric)
        return build_graph(rows, k, metric, draw_seed(random_state), algorithm)


def build_graph(
    X: Matrix, k: int, metric: str, seed: int, algorithm: str = "auto"
) -> NeighborGraph:
    """`neighbor_graph`, for checked rows that are already in the metric."""
    n = X.shape[0]
    if n < 2:
        raise ValueError(f"a neighbour graph needs at least 2 rows, got n_samples={n}")
    k = min(k, n - 1)
    require_memory(
        BYTES_PER_EDGE * n * k, f"a graph of {n:,} rows with {k:,} neighbours", "lower n_neighbors"
    )
    rows = _searchable(X, np.arange(n), metric)
    task = Task(X, rows, X, rows, k, skip_self=True, stage=STAGE)
    return _as_graph(task, _search_all(task, algorithm, seed), metric)


def nearest_rows(
    X: Matrix, Q: Matrix, k: int, metric: str, members: Array | None = None
) -> NeighborGraph:
    """For each row of Q, its k nearest among the rows `members` of X, or among all of them."""
    members = _searchable(X, np.arange(X.shape[0]) if members is None else members, metric)
    queries = _searchable(Q, np.arange(Q.shape[0]), metric)
    task = Task(X, members, Q, queries, min(k, X.shape[0]), stage=STAGE)
    # Making the cells costs about as much as scanning for a few thousand queries.
    if sp.issparse(X) or len(queries) < 4000 or _exact_is_cheap(task):
        return _as_graph(task, search_exact(task), metric)
    cells = CellSearch(task, seed=0)
    return _as_graph(task, cells.run(cells.plan()), metric)


def _searchable(X: Matrix, rows: Array, metric: str) -> Array:
    return rows[squared_norms(X)[rows] > 0] if metric == "cosine" else rows


def _as_graph(task: Task, found: Found, metric: str) -> NeighborGraph:
    ids, keys = task.for_all_rows(found)
    distances = np.multiply(keys, 0.5, out=keys) if metric == "cosine" else np.sqrt(keys, out=keys)
    return NeighborGraph._trusted(ids, distances, metric)


def _exact_is_cheap(task: Task) -> bool:
    return suits_tree(task) or scan_cost(task) <= CHEAP_SCAN


def _search_all(task: Task, algorithm: str, seed: int) -> Found:
    n, sparse = len(task.members), sp.issparse(task.X)
    if algorithm == "exact" or n <= task.k + 1 or (algorithm == "auto" and _exact_is_cheap(task)):
        return search_exact(task)
    if algorithm == "pynndescent":
        return _checked_descent(task, seed)

    cells = SparseCellSearch(task, seed) if sparse else CellSearch(task, seed)
    if algorithm != "cells":
        exact_cost = scan_cost(task) if sparse else np.inf
        row_cost = max(pair_cost(task), 8 * task.X.nnz / n) if sparse else pair_cost(task)
        descent_cost = DESCENT_START_COST + n * DESCENT_PAIRS_PER_ROW * row_cost
        # Where cells fail, pynndescent's recall is poor too, so it must be much cheaper.
        if min(cells.cost, exact_cost) > 2 * descent_cost and descent_is_usable():
            return _checked_descent(task, seed)
        if exact_cost <= cells.cost:
            return search_exact(task)
    return _filled(task, search_with_hops(cells) if isinstance(cells, CellSearch) else cells.run())


def _checked_descent(task: Task, seed: int) -> Found:
    sample = task.sample(RECALL_QUERIES, seed)
    radii = search_exact(sample)[1][:, -1:]
    places = np.searchsorted(task.queries, sample.queries)
    for width in (descent_width(task), min(2 * descent_width(task), len(task.members) - 1)):
        found = search_descent(task, seed, width)
        recall = float((found[1][places] <= radii).mean())
        if recall >= RETRY_RECALL:
            break
    if recall < POOR_RECALL:
        warn(
            f"the approximate search found only about {recall:.0%} of the true neighbours; reduce "
            "the columns (PCA, TruncatedSVD), or pass a graph made with algorithm='exact'"
        )
    return _filled(task, found)


def _filled(task: Task, found: Found) -> Found:
    """Search exactly for the few rows that an approximate engine left short of neighbours."""
    ids, keys = found
    short = np.flatnonzero(ids[:, -1] < 0)
    if len(short):
        ids[short], keys[short] = search_exact(replace(task, queries=task.queries[short]))
    return found
