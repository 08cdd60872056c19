"""Approximate search of sparse rows: each query scans the k-means cells nearest to it.

How many cells that takes is measured, on a sample whose neighbours are found exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sparsetc._runtime.grouping import grouped
from sparsetc._runtime.matrix import Array, Matrix, in_one_type, sample_rows
from sparsetc.graph._cells import ROWS_PER_CELL
from sparsetc.graph._centres import KMEANS_ROUNDS
from sparsetc.graph._kmeans import lloyd, nearest_centres
from sparsetc.graph._recall import RecallSample
from sparsetc.graph._sparse_scan import LANES, scan_sparse_cells
from sparsetc.graph._task import Found, Task

CENTRE_COLUMNS = 4096  # the centres are dense, so they keep only the commonest columns
TRAINING_ROWS_PER_CELL = 128  # a sparse row says less about its centre than a dense one
ROWS_PER_BATCH = 512  # their distances to every centre then stay in the cache
QUERIES_PER_TASK = 8192  # each task lays out the cells that it visits anew
PROBE_GROWTH = 1.2
FEWEST_PROBES = 2  # with one, every cell would be an island
# In the dense scan's multiply-adds, for each entry of a query.
SCANNED_PAIR_COST, MEASURED_PAIR_COST = 0.75, 150


@dataclass(frozen=True, eq=False)
class SparseCells:
    """As `Cells`. The centres, one in each column, are of X's columns `common`, times `scale`."""

    centres: Array
    common: Array
    scale: float
    longest_row: int
    starts: Array
    members: Array
    n_probes: int = 1

    def search(self, task: Task) -> Found:
        def nearest_cells(remoteness: Array) -> Array:
            probes = np.argpartition(remoteness, self.n_probes - 1, axis=1)[:, : self.n_probes]
            order = np.take_along_axis(remoteness, probes, axis=1).argsort(axis=1)
            return np.take_along_axis(probes, order, axis=1).astype(np.int32)

        def search(rows: Array) -> Found:
            probes, found = self.choose(task.Q[rows], nearest_cells), task.nothing_found(len(rows))
            # The nearest cell goes first, so that its rows rule out most of the others.
            self.scan(task, rows, probes[:, :1], found)
            self.scan(task, rows, probes[:, 1:], found)
            return found

        order = np.searchsorted(task.queries, self.members) if task.skip_self else None
        return task.run(search, QUERIES_PER_TASK, order)

    def choose(self, rows: Matrix, choose: Callable[[Array], Array]) -> Array:
        """Apply `choose` to the rows' distances to all centres, each less a constant of the row."""
        reduced = -_reduced(rows, self.common, self.scale)
        halves = 0.5 * np.square(self.centres).sum(axis=0)
        batches = range(0, rows.shape[0], ROWS_PER_BATCH)
        return np.concatenate(
            [choose(reduced[at : at + ROWS_PER_BATCH] @ self.centres + halves) for at in batches]
        )

    def scan(self, task: Task, rows: Array, probes: Array, found: Found) -> int:
        """Offer `rows[i]` the cells `probes[i]`. Returns how many pairs were measured."""
        starts, places = grouped(probes.ravel(), len(self.starts) - 1)
        visits = starts, places // max(probes.shape[1], 1)
        longest_row = max(
            self.longest_row, int((task.Q.indptr[rows + 1] - task.Q.indptr[rows]).max())
        )
        X, Q = in_one_type(task.X, task.Q)
        members = X, task.X.shape[1], longest_row, self.scale
        queries = Q, rows.astype(np.intp), visits, task.skip_self
        return scan_sparse_cells(*members, (self.starts, self.members), *queries, LANES, *found)


class SparseCellSearch:
    """As `CellSearch`, for a task whose queries are its members."""

    def __init__(self, task: Task, sample: RecallSample, seed: int) -> None:
        self.task, self.cells = task, _cluster(task.X, task.members, seed)
        self.cost = self._calibrate(sample)

    def run(self) -> Found:
        return self.cells.search(self.task)

    def _calibrate(self, sample: RecallSample) -> float:
        """Set how many cells each query must visit. Returns the cost of the whole search."""
        cells, rows, sizes = self.cells, sample.task.queries, np.diff(self.cells.starts)
        probes = cells.choose(self.task.X[rows], lambda remoteness: remoteness.argsort(axis=1))
        found, done, measured = sample.task.nothing_found(len(rows)), 0, 0
        while done < len(sizes) and (done < FEWEST_PROBES or not sample.is_met(found[1])):
            more = min(int(PROBE_GROWTH * done) + 1, len(sizes))
            measured += cells.scan(sample.task, rows, probes[:, done:more], found)
            done = more
        self.cells = replace(cells, n_probes=done)
        scanned = sizes[probes[sample.keys[:, -1] > 0, :done]].sum()
        per_entry = (SCANNED_PAIR_COST * scanned + MEASURED_PAIR_COST * measured) / len(rows)
        return float(per_entry * self.task.X.nnz)


def _cluster(X: Matrix, members: Array, seed: int) -> SparseCells:
    scale = 1 / (float(np.abs(X.data).max(initial=0)) or 1.0)
    counts = np.bincount(X.indices, minlength=X.shape[1])
    common = np.sort(np.argsort(-counts, kind="stable")[:CENTRE_COLUMNS])
    n_cells = max(1, min(int(np.sqrt(len(members))), len(members) // ROWS_PER_CELL))
    chosen = members[sample_rows(len(members), n_cells * TRAINING_ROWS_PER_CELL, seed + 1)]
    some = _reduced(X[chosen], common, scale)
    centres = lloyd(some, n_cells, seed + 2, KMEANS_ROUNDS, lambda at: nearest_centres(some, at))
    parts = np.split(members, range(16 * QUERIES_PER_TASK, len(members), 16 * QUERIES_PER_TASK))
    homes = [nearest_centres(_reduced(X[rows], common, scale), centres) for rows in parts]
    starts, order = grouped(np.concatenate(homes), len(centres))
    columns, longest_row = np.ascontiguousarray(centres.T), int(np.diff(X.indptr).max())
    return SparseCells(columns, common, scale, longest_row, starts, members[order])


def _reduced(rows: Matrix, common: Array, scale: float) -> Matrix:
    with np.errstate(over="ignore"):  # a new row may be far larger than any fitted one
        return (rows[:, common].astype(np.float64) * scale).astype(np.float32)
