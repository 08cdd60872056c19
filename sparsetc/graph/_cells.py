"""Approximate search of dense rows: k-means cells, each scanned by one matrix product.

A query scans its own cell, then the nearby cells that could still hold a neighbour. How many that
takes depends on the data, so it is measured, on a sample whose neighbours are found exactly. The
nearest centres are found the same way, one level up, which keeps the whole near linear in n.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sparsetc._runtime.jit import kernel
from sparsetc._runtime.matrix import Array, for_kernels, sample_rows
from sparsetc.graph._exact import pair_cost, scanner, search_exact
from sparsetc.graph._scan import scan_cells
from sparsetc.graph._task import Found, Task

RECALL = 0.97  # aimed at on the sample, so that 0.95 holds on all rows
CENTRE_RECALL = 0.95
CALIBRATION_QUERIES = 512
ROWS_PER_CELL = 384
CENTRES_PER_CELL = 64
SCANNED_CENTRES = 768  # up to here, scanning all centres is as fast as another level
TRAINING_ROWS_PER_CELL = 32
KMEANS_ROUNDS = 4
FEWEST_TASKS = 24
QUERIES_PER_TASK = (4096, 49_152)
PROBES_PER_TASK = 1 << 21


@dataclass(frozen=True)
class Cells:
    """The rows of cell c are `members[starts[c]:starts[c + 1]]`, ascending."""

    centres: Array
    starts: Array
    members: Array
    cell_of: Array  # for each of the task's members


class CellSearch:
    """The cells of one task, and how far its queries must look to reach `recall`."""

    def __init__(
        self, task: Task, seed: int, rows_per_cell: int = ROWS_PER_CELL, recall: float = RECALL
    ) -> None:
        self.task = task
        self.seed = seed
        self.cells = _cluster(
            task, max(1, len(task.members) // max(rows_per_cell, 4 * task.k)), seed
        )
        self.n_probes, self.reach, self.cost = self._calibrate(recall)

    def run(self) -> Found:
        task = self.task
        home = (
            self.cells.cell_of if task.skip_self else _assign(self.cells.centres, task, self.seed)
        )
        # Each task reloads the cells that it visits, so tasks are as large as balance allows.
        balanced = np.clip(len(task.queries) // FEWEST_TASKS, *QUERIES_PER_TASK)
        step = min(int(balanced), max(256, PROBES_PER_TASK // self.n_probes))
        return task.run(self.searcher(), step, np.argsort(home, kind="stable"))

    def searcher(self) -> Callable[[Array], Found]:
        find_probes = _centre_searcher(self.cells.centres, self.task, self.n_probes, self.seed)

        def search(rows: Array) -> Found:
            probes, centre_keys = find_probes(rows)
            found = self._scan_first(rows, probes)
            too_far = _remoteness(centre_keys, found[1]) > self.reach
            self._scan(rows, np.where(too_far, -1, probes)[:, 1:], found)
            return found

        return search

    def _scan_first(self, rows: Array, probes: Array) -> Found:
        found = self.task.nothing_found(len(rows))
        self._scan(rows, probes[:, :1], found)
        return found

    def _scan(self, rows: Array, probes: Array, found: Found) -> None:
        task, cells = self.task, self.cells
        X, Q, probes = for_kernels(task.X), for_kernels(task.Q), np.ascontiguousarray(probes)
        scan_cells(X, cells.starts, cells.members, Q, rows, probes, task.skip_self, *found)

    def _calibrate(self, recall: float) -> tuple[int, float, float]:
        """The most cells to visit, the remoteness at which to stop, and the work of the search."""
        sample, cells = self.task.sample(CALIBRATION_QUERIES, self.seed), self.cells
        true_cells = cells.cell_of[np.searchsorted(sample.members, search_exact(sample)[0])]
        to_centres = _centre_task(cells.centres, sample, len(cells.centres))
        probes, centre_keys = _sorted_centres(to_centres)
        remoteness = _remoteness(centre_keys, self._scan_first(sample.queries, probes)[1])

        ranks = np.take_along_axis(np.argsort(probes, axis=1), true_cells, axis=1)
        n_probes = int(np.quantile(ranks, 1 - (1 - recall) / 3, method="higher")) + 1
        n_probes = min(max(n_probes, 4), len(cells.centres))
        needed = np.where(ranks < n_probes, np.take_along_axis(remoteness, ranks, axis=1), np.inf)
        reach = max(float(np.quantile(needed, recall, method="higher")), 0.25)

        # A cell of copies is left after its first tile, however large it is.
        sizes = np.minimum(np.diff(cells.starts), 8 * ROWS_PER_CELL)[probes]
        scanned = (sizes * (remoteness <= reach))[:, :n_probes].sum(axis=1).mean()
        return n_probes, reach, float(scanned) * len(self.task.queries) * pair_cost(self.task)


def _remoteness(centre_keys: Array, keys: Array) -> Array:
    """How much farther each centre is than the nearest, in units of the neighbours found so far."""
    radius = np.maximum(keys[:, -1:], np.finfo(float).tiny)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.nan_to_num((centre_keys - centre_keys[:, :1]) / radius, nan=0.0)


def _centre_task(centres: Array, task: Task, k: int) -> Task:
    return Task(centres, np.arange(len(centres)), task.Q, task.queries, k)


def _sorted_centres(task: Task) -> Found:
    """Every centre for every query. Keeping so long a list by insertion would be quadratic."""
    origin = np.median(task.X, axis=0)
    centres, queries = task.X - origin, task.Q[task.queries] - origin
    keys = (queries**2).sum(axis=1)[:, None] - 2 * queries @ centres.T + (centres**2).sum(axis=1)
    order = np.argsort(keys, axis=1).astype(np.int32)
    return order, np.take_along_axis(keys, order, axis=1)


def _centre_searcher(centres: Array, task: Task, k: int, seed: int) -> Callable[[Array], Found]:
    to_centres = _centre_task(centres, task, k)
    if len(centres) <= max(SCANNED_CENTRES, 32 * k):
        return scanner(to_centres)
    return CellSearch(to_centres, seed, CENTRES_PER_CELL, CENTRE_RECALL).searcher()


def _assign(centres: Array, task: Task, seed: int) -> Array:
    """The nearest centre of each of the task's queries."""
    search = _centre_searcher(centres, task, 1, seed)
    return _centre_task(centres, task, 1).run(search, QUERIES_PER_TASK[0])[0][:, 0]


def _cluster(task: Task, n_cells: int, seed: int) -> Cells:
    everyone = replace(task, Q=task.X, queries=task.members)
    training = everyone.sample(n_cells * TRAINING_ROWS_PER_CELL, seed + 1)
    first = training.queries[sample_rows(len(training.queries), n_cells, seed + 2)]
    centres = task.X[first].astype(np.float64)
    for _ in range(KMEANS_ROUNDS):
        assigned = _assign(centres, training, seed)
        centres = _means(for_kernels(task.X), training.queries, assigned, centres)
    if len(centres) > SCANNED_CENTRES:
        # Number nearby cells alike, so that the queries of one task visit few cells between them.
        groups = _cluster(_centre_task(centres, task, 1), len(centres) // CENTRES_PER_CELL, seed)
        centres = centres[groups.members]
    cell_of = _assign(centres, everyone, seed)
    starts = np.append(0, np.cumsum(np.bincount(cell_of, minlength=len(centres))))
    return Cells(centres, starts, task.members[np.argsort(cell_of, kind="stable")], cell_of)


@kernel
def _means(X: Array, rows: Array, assigned: Array, centres: Array) -> Array:
    """Move each centre to the mean of its rows, and drop the centres that have none."""
    shifts = np.zeros_like(centres)
    counts = np.zeros(len(centres))
    for place, row in enumerate(rows):
        cell = assigned[place]
        counts[cell] += 1
        for column in range(X.shape[1]):
            shifts[cell, column] += X[row, column] - centres[cell, column]
    kept = np.flatnonzero(counts)
    means = np.empty((len(kept), X.shape[1]))
    for place, cell in enumerate(kept):
        for column in range(X.shape[1]):
            means[place, column] = centres[cell, column] + shifts[cell, column] / counts[cell]
    return means
