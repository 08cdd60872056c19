"""Approximate search of dense rows: k-means cells, each scanned by one matrix product.

A query scans its own cell, then the nearby cells that could still hold a neighbour. How many that
takes depends on the data, so it is measured, on a sample whose neighbours are found exactly. The
nearest centres are found the same way, one level up, which keeps the whole near linear in n.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sparsetc._runtime.grouping import grouped, inverse_of, take_rows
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
QUERIES_PER_TASK = (4096, 131_072)
PROBES_PER_TASK = 1 << 22


@dataclass(frozen=True)
class Cells:
    """The rows of cell c are `members[starts[c]:starts[c + 1]]`, ascending."""

    centres: Array
    starts: Array
    members: Array
    cell_of: Array  # for each of the task's members


@dataclass(frozen=True)
class Plan:
    """The most cells to visit, the remoteness at which to stop, and the pairs for each query."""

    n_probes: int
    reach: float
    pairs: float

    def visits(self, remoteness: Array) -> Array:
        return (remoteness <= self.reach) & (np.arange(remoteness.shape[1]) < self.n_probes)


class CellSearch:
    """The cells of one task, and how far its queries must look to reach a given recall."""

    def __init__(self, task: Task, seed: int, rows_per_cell: int = ROWS_PER_CELL) -> None:
        self.task = task
        self.seed = seed
        self.cells = cells = _cluster(
            task, max(1, len(task.members) // max(rows_per_cell, 4 * task.k)), seed
        )
        sample = task.sample(CALIBRATION_QUERIES, seed)
        true_ids, true_keys = search_exact(sample)
        self.sampled, self.radii = np.searchsorted(task.queries, sample.queries), true_keys[:, -1:]
        probes, centre_keys = _sorted_centres(cells.centres, sample)
        self.remoteness = _remoteness(centre_keys, self._scan_first(sample.queries, probes)[1])
        true_cells = cells.cell_of[np.searchsorted(sample.members, true_ids)]
        self.ranks = np.take_along_axis(np.argsort(probes, axis=1), true_cells, axis=1)
        # A cell of copies is left after its first tile, however large it is.
        self.sizes = np.minimum(np.diff(cells.starts), 8 * ROWS_PER_CELL).astype(np.int32)[probes]

    @property
    def cost(self) -> float:
        return self.plan().pairs * len(self.task.queries) * pair_cost(self.task)

    def plan(self, recall: float = RECALL) -> Plan:
        n_probes = int(np.quantile(self.ranks, 1 - (1 - recall) / 3, method="higher")) + 1
        n_probes = min(max(n_probes, 4), len(self.cells.centres))
        needed = np.take_along_axis(self.remoteness, self.ranks, axis=1)
        needed[self.ranks >= n_probes] = np.inf
        reach = max(float(np.quantile(needed, recall, method="higher")), 0.25)
        scanned = self.sizes[:, :n_probes] * (self.remoteness[:, :n_probes] <= reach)
        return Plan(n_probes, reach, float(scanned.sum(axis=1).mean()))

    def recall(self, found: Found) -> float:
        return float((found[1][self.sampled] <= self.radii).mean())

    def in_cell_order(self) -> Self:
        """The same search of a task's own members, on a copy whose row i is `cells.members[i]`."""
        task, cells, other = self.task, self.cells, copy.copy(self)
        X, rows = take_rows(task.X, cells.members), np.arange(len(cells.members))
        places = grouped(cells.cell_of)[1]
        other.task = replace(task, X=X, members=rows, Q=X, queries=rows)
        other.cells = replace(cells, members=rows, cell_of=cells.cell_of[places])
        other.sampled = inverse_of(places)[self.sampled]
        return other

    def run(self, plan: Plan, earlier: tuple[Plan, Found] | None = None) -> Found:
        """With an `earlier` plan and what it found, only the further cells are scanned."""
        task = self.task
        home = (
            self.cells.cell_of if task.skip_self else _assign(self.cells.centres, task, self.seed)
        )
        step = min(_balanced_step(task), max(256, PROBES_PER_TASK // plan.n_probes))
        return task.run(self.searcher(plan, earlier), step, grouped(home)[1])

    def searcher(
        self, plan: Plan, earlier: tuple[Plan, Found] | None = None
    ) -> Callable[[Array], Found]:
        find_probes = _centre_searcher(self.cells.centres, self.task, plan.n_probes, self.seed)

        def search(rows: Array) -> Found:
            probes, centre_keys = find_probes(rows)
            found = self._scan_first(rows, probes)
            remoteness = _remoteness(centre_keys, found[1])
            wanted = plan.visits(remoteness)
            if earlier is not None:
                done, (ids, keys) = earlier
                places = np.searchsorted(self.task.queries, rows)
                found, wanted = (ids[places], keys[places]), wanted & ~done.visits(remoteness)
            self._scan(rows, np.where(wanted, probes, -1)[:, 1:], found)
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


def _balanced_step(task: Task) -> int:
    """Each task reloads the cells that it visits, so tasks are as large as balance allows."""
    return int(np.clip(len(task.queries) // FEWEST_TASKS, *QUERIES_PER_TASK))


def _remoteness(centre_keys: Array, keys: Array) -> Array:
    """How much farther each centre is than the nearest, in units of the neighbours found so far."""
    radius = np.maximum(keys[:, -1:], np.finfo(float).tiny)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.nan_to_num((centre_keys - centre_keys[:, :1]) / radius, nan=0.0)


def _centre_task(centres: Array, task: Task, k: int) -> Task:
    return Task(centres, np.arange(len(centres)), task.Q, task.queries, k)


def _sorted_centres(centres: Array, task: Task) -> Found:
    """Every centre for every query. Keeping so long a list by insertion would be quadratic."""
    origin = np.median(centres, axis=0)
    centres, queries = centres - origin, task.Q[task.queries] - origin
    keys = (queries**2).sum(axis=1)[:, None] - 2 * queries @ centres.T + (centres**2).sum(axis=1)
    order = np.argsort(keys, axis=1).astype(np.int32)
    return order, np.take_along_axis(keys, order, axis=1)


def _centre_searcher(centres: Array, task: Task, k: int, seed: int) -> Callable[[Array], Found]:
    to_centres = _centre_task(centres, task, k)
    if len(centres) <= max(SCANNED_CENTRES, 32 * k):
        return scanner(to_centres)
    cells = CellSearch(to_centres, seed, CENTRES_PER_CELL)
    return cells.searcher(cells.plan(CENTRE_RECALL))


def _assign(centres: Array, task: Task, seed: int) -> Array:
    """The nearest centre of each of the task's queries."""
    search = _centre_searcher(centres, task, 1, seed)
    return _centre_task(centres, task, 1).run(search, _balanced_step(task))[0][:, 0]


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
    starts, places = grouped(cell_of, len(centres))
    return Cells(centres, starts, task.members[places], cell_of)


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
