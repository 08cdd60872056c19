"""Dense rows in k-means cells, and the rounds in which queries visit them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.dense import LANES
from sparsetc._runtime.grouping import grouped
from sparsetc._runtime.jit import Kernel, inner_kernel
from sparsetc._runtime.matrix import Array, Matrix, for_kernels, in_one_type
from sparsetc._runtime.threads import map_ranges, per_thread
from sparsetc.graph._centres import Centres
from sparsetc.graph._codes import Workspace, new_workspace
from sparsetc.graph._join import MOST_MEMBERS, Lists, join_cell, lists_of
from sparsetc.graph._plain_join import FEW_VISITORS, join_plainly
from sparsetc.graph._ranking import MOST_CANDIDATES, Keys, new_keys
from sparsetc.graph._seeding import seed_cell
from sparsetc.graph._task import Found, Task

ROWS_PER_CELL = 384  # coding a visitor then takes less time than its products
TASKS_PER_ROUND = 64  # enough to keep many threads busy until the end
VISITS_AT_ONCE = 1 << 24  # 64 MB of row numbers


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows of cell c are `members[starts[c]:starts[c + 1]]`, ascending.

    A new row visits its `n_probes` nearest cells. Lists have one entry for each row of Q.
    """

    centres: Centres
    starts: Array
    members: Array
    n_probes: int = 1

    @classmethod
    def holding(cls, centres: Centres, rows: Array, homes: Array) -> Self:
        starts, places = grouped(homes, len(centres.points))
        return cls(centres, starts, rows[places].astype(np.int32))

    @property
    def n_cells(self) -> int:
        return len(self.starts) - 1

    def only(self, kept: Array) -> Self:
        """These cells, with just the rows of X where `kept` is true."""
        return self._keeping(kept[self.members])

    def _keeping(self, stays: Array) -> Self:
        starts = np.append(0, np.cumsum(stays))[self.starts]
        return replace(self, starts=starts, members=self.members[stays])

    def search(self, task: Task) -> Found:
        """Neighbours for new rows: the nearest in the cells that each one visits."""
        found, Q = task.nothing_found(task.Q.shape[0]), task.Q
        step = max(1, VISITS_AT_ONCE // self.n_probes)
        for rows in np.split(task.queries, range(step, len(task.queries), step)):
            regions = self.centres.regions_of(Q, rows)
            probes = self.centres.ranked(Q, rows, regions, range(self.n_probes))
            if probes.size < FEW_VISITORS * self.n_cells and Q.shape[1] >= LANES:
                self._visit_plainly(task, rows, probes, found)
            else:
                self.seed(task, rows, probes[:, 0], found)
                self.visit(task, rows, probes[:, 1:], found)
        return task.for_queries(found)

    def seed(self, task: Task, rows: Array, homes: Array, found: Found) -> None:
        """Fill the empty lists of `rows` with the nearest in their own cells."""
        sizes = np.diff(self.starts)
        if sizes.max() > MOST_CANDIDATES:
            # Such a cell holds copies. An even sample finds each kind, wherever its rows lie.
            strides = np.repeat(-(-sizes // MOST_CANDIDATES), sizes)
            self._keeping(np.arange(len(strides)) % strides == 0).seed(task, rows, homes, found)
            is_sampled = sizes[homes] > MOST_CANDIDATES
            return self.visit(task, rows[is_sampled], homes[is_sampled, None], found)
        size = self._largest()
        room = per_thread(lambda: (new_workspace(size, task.X.shape[1]), new_keys(size)))
        self._run(_seed_cells, task, self._visits(rows, homes[:, None]), lambda: (*room(), *found))

    def visit(self, task: Task, rows: Array, probes: Array, found: Found) -> None:
        """Offer `rows[i]` the cells `probes[i]`. In a search of X for itself they gain it too."""
        lists, size = lists_of(found, self.centres.scale), min(self._largest(), MOST_MEMBERS)
        if (lists.limits < 0).any():  # rows with only copies stay at home
            is_out = lists.limits[rows] >= 0
            rows, probes = rows[is_out], probes[is_out]
        visits = self._visits(rows, probes)
        room = per_thread(lambda: new_workspace(size, task.X.shape[1]))
        self._run(_join_cells, task, visits, lambda: (lists, room()))

    def _visit_plainly(self, task: Task, rows: Array, probes: Array, found: Found) -> None:
        lists = lists_of(found, self.centres.scale)
        visits = self._visits(rows, probes)
        room = per_thread(lambda: np.zeros((FEW_VISITORS, task.Q.shape[1]), _precision(task)))
        self._run(_join_cells_plainly, task, visits, lambda: (lists, room()))

    def _visits(self, rows: Array, probes: Array) -> tuple[Array, Array]:
        """The visitors of each cell, as `grouped` gives them."""
        starts = probes.shape[1] * np.arange(len(rows) + 1, dtype=np.int32)
        parts = np.ones(probes.size, bool), probes.ravel(), starts
        visits = sp.csr_array(parts, shape=(len(rows), self.n_cells)).tocsc()
        return visits.indptr.astype(np.intp), rows.astype(np.int32).take(visits.indices)

    def _largest(self) -> int:
        return int(np.diff(self.starts).max())

    def _run(self, function: Kernel, task: Task, visits: Any, more: Callable[[], tuple]) -> None:
        X, Q = in_one_type(task.X, task.Q)
        origins = for_kernels(self.centres.points.astype(_precision(task), copy=False))
        arguments = X, (self.starts, self.members, origins), Q, visits, task.skip_self
        map_ranges(
            lambda first, last: function(first, last, *arguments, self.centres.scale, *more()),
            self.n_cells,
            step=-(-self.n_cells // TASKS_PER_ROUND),
            stage=task.stage,
        )


def train_centres(X: Matrix, members: Array, k: int, seed: int) -> Centres:
    """Centres for cells that mostly hold several times k rows."""
    return Centres.trained(X, members, max(1, len(members) // max(ROWS_PER_CELL, 4 * k)), seed)


def _precision(task: Task) -> Any:
    return np.result_type(task.X.dtype, task.Q.dtype)


@inner_kernel
def _seed_cells(
    first: int,
    last: int,
    X: Any,
    cells: Any,
    Q: Any,
    visits: Any,
    skip_self: bool,
    scale: float,
    work: Workspace,
    room: Keys,
    ids: Array,
    keys: Array,
) -> None:
    (starts, members, centres), (visit_starts, visitors) = cells, visits
    for cell in range(first, last):
        rows = members[starts[cell] : starts[cell + 1]]
        queries = visitors[visit_starts[cell] : visit_starts[cell + 1]]
        if len(rows) and len(queries):
            origin = centres[cell : cell + 1]
            seed_cell(X, rows, Q, queries, skip_self, origin, scale, work, room, ids, keys)


@inner_kernel
def _join_cells(
    first: int,
    last: int,
    X: Any,
    cells: Any,
    Q: Any,
    visits: Any,
    both_ways: bool,
    scale: float,
    lists: Lists,
    work: Workspace,
) -> None:
    (starts, members, centres), (visit_starts, visitors) = cells, visits
    for cell in range(first, last):
        rows = members[starts[cell] : starts[cell + 1]]
        queries = visitors[visit_starts[cell] : visit_starts[cell + 1]]
        if len(queries):
            join_cell(X, rows, Q, queries, both_ways, centres[cell : cell + 1], scale, lists, work)


@inner_kernel
def _join_cells_plainly(
    first: int,
    last: int,
    X: Any,
    cells: Any,
    Q: Any,
    visits: Any,
    _both_ways: bool,
    _scale: float,
    lists: Lists,
    wide: Array,
) -> None:
    (starts, members, _), (visit_starts, visitors) = cells, visits
    for cell in range(first, last):
        queries = visitors[visit_starts[cell] : visit_starts[cell + 1]]
        join_plainly(X, members[starts[cell] : starts[cell + 1]], Q, queries, lists, wide)
