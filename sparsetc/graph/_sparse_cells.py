"""Approximate search of sparse rows: each query scans the k-means cells nearest to it.

How many cells that takes is measured, on a sample whose neighbours are found exactly.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.grouping import grouped
from sparsetc._runtime.matrix import Array, Matrix, for_kernels, sample_rows
from sparsetc._runtime.threads import map_ranges
from sparsetc.graph._cells import CALIBRATION_QUERIES, KMEANS_ROUNDS, RECALL, ROWS_PER_CELL
from sparsetc.graph._exact import search_exact
from sparsetc.graph._sparse_scan import LANES, scan_sparse_cells
from sparsetc.graph._task import Found, Task

CENTRE_COLUMNS = 4096  # the centres are dense, so they keep only the commonest columns
TRAINING_ROWS_PER_CELL = 128
ROWS_PER_BATCH = 512
QUERIES_PER_TASK = 8192
PROBE_GROWTH = 1.2
# In the dense scan's multiply-adds, for each entry of a query.
SCANNED_PAIR_COST, MEASURED_PAIR_COST = 0.75, 150


class SparseCellSearch:
    """For a task whose queries are its members."""

    def __init__(self, task: Task, seed: int) -> None:
        self.task, X = task, task.X
        self.scale = 1 / (float(np.abs(X.data).max(initial=0)) or 1.0)
        self.longest_row = int(np.diff(X.indptr).max())
        counts = np.bincount(X.indices, minlength=X.shape[1])
        self.common = np.sort(np.argsort(-counts, kind="stable")[:CENTRE_COLUMNS])

        n = len(task.members)
        self._train(max(1, min(int(np.sqrt(n)), n // ROWS_PER_CELL)), seed)
        starts, self.order = grouped(self._assign(task.members), self.n_cells)
        self.cells = starts, task.members[self.order]
        self.n_probes, self.cost = self._calibrate(task.sample(CALIBRATION_QUERIES, seed))

    @property
    def n_cells(self) -> int:
        return self.centres.shape[1]

    def run(self) -> Found:
        def nearest_cells(remoteness: Array) -> Array:
            probes = np.argpartition(remoteness, self.n_probes - 1, axis=1)[:, : self.n_probes]
            order = np.take_along_axis(remoteness, probes, axis=1).argsort(axis=1)
            return np.take_along_axis(probes, order, axis=1).astype(np.int32)

        def search(rows: Array) -> Found:
            probes, found = self._choose(rows, nearest_cells), self.task.nothing_found(len(rows))
            # The nearest cell goes first, so that its rows rule out most of the others.
            self._scan(rows, probes[:, :1], found)
            self._scan(rows, probes[:, 1:], found)
            return found

        return self.task.run(search, QUERIES_PER_TASK, self.order)

    def _calibrate(self, sample: Task) -> tuple[int, float]:
        """The cells that each query must visit, and the cost of the whole search."""
        rows, radii = sample.queries, search_exact(sample)[1][:, -1:]
        probes = self._choose(rows, lambda remoteness: remoteness.argsort(axis=1))
        found, n_probes, measured = sample.nothing_found(len(rows)), 0, 0
        while n_probes < self.n_cells and np.mean(found[1] <= radii) < RECALL:
            more = min(int(PROBE_GROWTH * n_probes) + 1, self.n_cells)
            measured += self._scan(rows, probes[:, n_probes:more], found)
            n_probes = more
        scanned = np.diff(self.cells[0])[probes[radii[:, 0] > 0, :n_probes]].sum()
        per_entry = (SCANNED_PAIR_COST * scanned + MEASURED_PAIR_COST * measured) / len(rows)
        return n_probes, float(per_entry * self.task.X.nnz)

    def _scan(self, rows: Array, probes: Array, found: Found) -> int:
        X = self.task.X
        starts, places = grouped(probes.ravel(), self.n_cells)
        visits = starts, places // max(probes.shape[1], 1)
        arguments = for_kernels(X), X.shape[1], self.longest_row, self.scale, self.cells
        return scan_sparse_cells(*arguments, rows, visits, LANES, *found)

    def _reduced(self, rows: Array) -> Matrix:
        chosen = self.task.X[rows][:, self.common].astype(np.float64)
        return (chosen * self.scale).astype(np.float32)

    def _choose(self, rows: Array, choose: Callable[[Array], Array]) -> Array:
        """Apply `choose` to the rows' distances to all centres, each less a constant of the row."""
        reduced, halves = -self._reduced(rows), 0.5 * np.square(self.centres).sum(axis=0)
        batches = range(0, len(rows), ROWS_PER_BATCH)
        return np.concatenate(
            [choose(reduced[at : at + ROWS_PER_BATCH] @ self.centres + halves) for at in batches]
        )

    def _assign(self, rows: Array) -> Array:
        def nearest(start: int, stop: int) -> Array:
            return self._choose(rows[start:stop], lambda remoteness: remoteness.argmin(axis=1))

        return np.concatenate(map_ranges(nearest, len(rows), step=QUERIES_PER_TASK))

    def _train(self, n_cells: int, seed: int) -> None:
        """Set `centres`, with one centre in each column."""
        members = self.task.members
        rows = members[sample_rows(len(members), n_cells * TRAINING_ROWS_PER_CELL, seed + 1)]
        reduced = self._reduced(rows)
        self.centres = reduced[sample_rows(len(rows), n_cells, seed + 2)].T.toarray(order="C")
        for _ in range(KMEANS_ROUNDS):
            _, cell_of, sizes = np.unique(
                self._assign(rows), return_inverse=True, return_counts=True
            )
            shares = (1 / sizes[cell_of]).astype(np.float32)
            averaging = sp.csr_array((shares, (np.arange(len(rows)), cell_of)))
            self.centres = (reduced.T @ averaging).toarray(order="C")
