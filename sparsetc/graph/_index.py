"""`Index`: the rows of X, arranged once for any number of searches."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, Matrix, squared_norms, stored_like
from sparsetc._runtime.memory import require_memory
from sparsetc.graph._cells import Cells
from sparsetc.graph._engines import Arrangement, arrange, exact_is_cheap, filled, search_all
from sparsetc.graph._exact import search_exact
from sparsetc.graph._graph import NeighborGraph, unchecked_graph
from sparsetc.graph._recall import FOR_LABELS, Goal
from sparsetc.graph._task import STAGE, Found, Task

BYTES_PER_EDGE = 24  # a row number and a distance, and a copy of each
WORTH_ARRANGING = 4000  # making cells costs about as much as scanning X for this many rows


class Index:
    """X is already checked, and in the metric.

    Searching X for its own graph leaves it arranged. Otherwise the first query arranges it.
    """

    def __init__(self, X: Matrix, metric: str, seed: int) -> None:
        self.X, self.metric, self.seed = X, metric, seed
        self.arrangement: Arrangement = None
        self.width = 0  # the most neighbours that the arrangement serves

    @cached_property
    def members(self) -> Array:
        return _searchable(self.X, self.metric)

    def graph(self, k: int, goal: Goal = FOR_LABELS, algorithm: str = "auto") -> NeighborGraph:
        """Each row's k nearest other rows."""
        n = self.X.shape[0]
        if n < 2:
            raise InputError(f"a neighbour graph needs at least 2 rows, got n_samples={n}")
        k = min(k, n - 1)
        work = f"a graph of {n:,} rows with {k:,} neighbours"
        require_memory(BYTES_PER_EDGE * n * k, work, "lower n_neighbors")
        task = self._own_task(k)
        found, self.arrangement = search_all(task, goal, algorithm, self.seed)
        self.width = k
        return _as_graph(task, found, self.metric)

    def arranged(self, k: int) -> Arrangement:
        """The arrangement for queries of up to k neighbours. None stands for a scan."""
        if k > self.width:
            self.arrangement, self.width = arrange(self._own_task(k), self.seed), k
        return self.arrangement

    def query(self, rows: Matrix, k: int) -> NeighborGraph:
        """For each new row, its k nearest rows of X."""
        task = _new_task(self.X, self.members, rows, k, self.metric)
        return _as_graph(
            task, _search(task, self.arranged(min(k, len(self.members) - 1))), self.metric
        )

    def query_among(self, rows: Matrix, k: int, members: Array) -> NeighborGraph:
        """As `query`, among the rows `members` of X. The cells serve if those are most rows."""
        cells, searchable = self.arrangement, _searchable(self.X, self.metric, members)
        task = _new_task(self.X, searchable, rows, k, self.metric)
        is_most = 2 * len(members) > len(self.members)
        if not (isinstance(cells, Cells) and is_most and k <= self.width) or exact_is_cheap(task):
            return nearest_rows(self.X, rows, k, self.metric, members)
        kept = np.zeros(self.X.shape[0], bool)
        kept[searchable] = True
        return _as_graph(task, _search(task, cells.only(kept)), self.metric)

    def row_order(self) -> Array | None:
        """All rows, with near ones together, if the search has left such an order."""
        if not isinstance(cells := self.arrangement, Cells):
            return None
        is_left_out = np.ones(self.X.shape[0], bool)
        is_left_out[cells.members] = False
        return np.append(cells.members, np.flatnonzero(is_left_out)).astype(np.int32)

    def _own_task(self, k: int) -> Task:
        return Task(self.X, self.members, self.X, self.members, k, skip_self=True, stage=STAGE)


def nearest_rows(
    X: Matrix, Q: Matrix, k: int, metric: str, members: Array | None = None
) -> NeighborGraph:
    """As `Index.query`, for one search alone, among the rows `members` of X or all of them."""
    task = _new_task(X, _searchable(X, metric, members), Q, k, metric)
    if len(task.queries) < WORTH_ARRANGING or exact_is_cheap(task):
        return _as_graph(task, search_exact(task), metric)
    own = replace(task, Q=X, queries=task.members, skip_self=True)
    return _as_graph(task, _search(task, arrange(own, seed=0)), metric)


def _new_task(X: Matrix, members: Array, rows: Matrix, k: int, metric: str) -> Task:
    Q = stored_like(rows, X)
    return Task(X, members, Q, _searchable(Q, metric), min(k, X.shape[0]), stage=STAGE)


def _search(task: Task, arrangement: Arrangement) -> Found:
    if arrangement is None or len(task.queries) == 0:
        return search_exact(task)
    return filled(task, arrangement.search(task))


def _searchable(X: Matrix, metric: str, rows: Array | None = None) -> Array:
    """Under cosine an all-zero row has no direction."""
    rows = np.arange(X.shape[0]) if rows is None else rows
    return rows[squared_norms(X)[rows] > 0] if metric == "cosine" else rows


def _as_graph(task: Task, found: Found, metric: str) -> NeighborGraph:
    ids, keys = task.for_all_rows(found)
    distances = np.multiply(keys, 0.5, out=keys) if metric == "cosine" else np.sqrt(keys, out=keys)
    return unchecked_graph(ids, distances, metric)
