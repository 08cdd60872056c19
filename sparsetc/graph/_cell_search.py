"""Approximate search of dense rows, in rounds, until a sample shows that it is good enough.

In a round each row visits its next nearest cells, and every pair is offered to both of its rows.
Where the next cells would cost more than a hop, a hop comes first.
"""

from dataclasses import replace

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, rows_as_stored
from sparsetc.graph._cells import ROWS_PER_CELL, VISITS_AT_ONCE, Cells, train_centres
from sparsetc.graph._exact import pair_cost
from sparsetc.graph._hops import group_size, hop
from sparsetc.graph._recall import RecallSample
from sparsetc.graph._task import STAGE, Found, Task

# Whatever the sample says: along a curve nearly all neighbours are in a row's own cell, and yet
# the few others are what holds the graph together.
FEWEST_PROBES = 4
FIRST_RANKS = 12  # ranking these costs little more than finding a row's own cell
RANKING_MISSES = 0.5  # of those that the goal allows; other visits and hops make up for most
MOST_RANKS_HELD = 3 * VISITS_AT_ONCE
PAIRS_PER_HOP_ROW = 200  # pairs of a visit that take as long as one row of a hop's group
CHEAP_PAIRS = 2500  # for each row; until then, the full recall costs less than the solve
CODED_PAIR_COST = 0.25  # of a pair in floats; and each pair serves two rows
COPY_CELL_SIZE = 8 * ROWS_PER_CELL  # a cell is larger only by copies, which are soon left out


def further(n_probes: int) -> int:
    """The probes after one more round. Small steps overshoot less, and keep the limits fresh."""
    return n_probes + max(1 + (n_probes > 1), n_probes // 3)


class CellSearch:
    """The cells of a task's members. They are ready for new rows even before `run`."""

    def __init__(self, task: Task, sample: RecallSample, seed: int) -> None:
        self.task, self.sample = task, sample
        progress.report(STAGE, "by making cells")
        centres = train_centres(task.X, task.members, task.k, seed)
        self.regions = centres.regions_of(task.X, task.members)
        self.ranks = range(min(FIRST_RANKS, self._room(), centres.n_ranks))
        likely = centres.covering(
            task.X,
            sample.task.queries,
            self.regions[sample.places],
            len(self.ranks),
            1 - RANKING_MISSES * (1 - sample.goal.recall),
        )
        self.probes = likely.ranked(task.X, task.members, self.regions, self.ranks)
        self.cells = Cells.holding(centres, task.members, self.probes[:, 0])
        self.pairs = self._calibrate()

    @property
    def cost(self) -> float:
        return CODED_PAIR_COST / 2 * self.pairs * len(self.task.members) * pair_cost(self.task)

    def run(self) -> Found:
        task, sample, rows = self.task, self.sample, self.task.members
        found = task.nothing_found(task.X.shape[0])
        self.cells.seed(task, rows, self.probes[:, 0], found)
        self.cells = cells = self.cells.only(~_is_surplus(found))
        done, hopped, n_ranks = 1, False, cells.centres.n_ranks
        hop_pairs = PAIRS_PER_HOP_ROW * group_size(task.k)
        spent = self._pairs(self.probes[sample.places, :1])
        while done < n_ranks and (
            done < FEWEST_PROBES
            or not sample.is_met(found[1][sample.task.queries], in_full=spent < CHEAP_PAIRS)
        ):
            probes = self._next_probes(done)
            spent += (pairs := self._pairs(probes[sample.places]))
            if hopped := pairs > hop_pairs and not hopped and done >= FEWEST_PROBES:
                hop(task, found, cells.members, cells.centres.scale)
            else:
                cells.visit(task, rows, probes, found)
                done += probes.shape[1]
        return task.for_queries(found)

    def _room(self) -> int:
        return max(FEWEST_PROBES, MOST_RANKS_HELD // len(self.task.members))

    def _next_probes(self, done: int) -> Array:
        centres, task = self.cells.centres, self.task
        if done == self.ranks.stop:
            self.ranks = range(done, min(done + min(3 * done, self._room()), centres.n_ranks))
            self.probes = self.probes[:0].copy()  # free the old ones first
            self.probes = centres.ranked(task.X, task.members, self.regions, self.ranks)
        return self.probes[:, done - self.ranks.start : further(done) - self.ranks.start]

    def _pairs(self, probes: Array) -> float:
        return np.minimum(np.diff(self.cells.starts), COPY_CELL_SIZE)[probes].sum() / len(probes)

    def _calibrate(self) -> float:
        """Set how many cells a new row must visit, which nobody visits. Returns their rows."""
        cells, sample, n_ranks = self.cells, self.sample, self.cells.centres.n_ranks
        Q, rows = rows_as_stored(self.task.X, sample.task.queries), np.arange(len(sample.places))
        # Each finds itself first.
        task = Task(self.task.X, self.task.members, Q, rows, self.task.k + 1)
        probes = cells.centres.ranked(Q, rows, self.regions[sample.places], range(n_ranks))
        found, done = task.nothing_found(len(rows)), 1
        cells.seed(task, rows, probes[:, 0], found)
        while done < n_ranks and (done < FEWEST_PROBES or not sample.is_met(found[1][:, 1:])):
            more = min(max(further(done), FEWEST_PROBES), n_ranks)
            cells.visit(task, rows, probes[:, done:more], found)
            done = more
        self.cells = replace(cells, n_probes=done)
        return self._pairs(probes[:, :done])


def _is_surplus(found: Found) -> Array:
    """Which rows have a full list of copies that come before them. No list needs such a row."""
    ids, keys = found
    return (keys[:, -1] == 0) & (ids[:, -1] < np.arange(len(ids)))
