"""Finish a rough cell search by hops, which offer each row its neighbours' neighbours.

The last few neighbours lie in ever more cells as n grows, while a hop, which is one round of
NN-descent (Dong, Charikar and Li, 2011), costs the same for each row at any size.
Every row reads a frozen copy of the links and writes only its own list, so threads cannot race.
"""

from typing import Any

import numpy as np

from sparsetc._runtime.grouping import grouped, inverse_of, take_rows
from sparsetc._runtime.jit import inner_kernel, kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc._runtime.prefetch import prefetch_row
from sparsetc._runtime.threads import map_ranges, run_kernel, thread_count
from sparsetc.graph._cells import CellSearch, Plan
from sparsetc.graph._scan import ROWS_AHEAD, dense_distance, offer
from sparsetc.graph._task import Found, Task

MOST_LINKS_OUT, LINKS_IN = 16, 10
TABLE_BITS = 12  # of the table of rows seen, which is about ten times a row's candidates
PAIRS_PER_PATH = 4.5  # scanned pairs that take as long as one path of two links
# Gathering short rows waits for memory, so they are copied in the cells' order. The copy is smaller
# than what a solve needs later. Rows in float64 are never copied.
LONGEST_COPIED_ROW = 512  # bytes
ROUGH_RECALL = 0.85
SECOND_HOP_RECALL = 0.92  # a second hop finds a third to a half of what is still missing
ENOUGH_RECALL = 0.96  # on the sample, so that 0.95 holds on all rows


def search_with_hops(cells: CellSearch) -> Found:
    """Scan a few cells and hop, where that saves work. If hops fall short, scan the other cells."""
    task, rough, full = cells.task, cells.plan(ROUGH_RECALL), cells.plan()
    paths = (min(task.k, MOST_LINKS_OUT) + LINKS_IN) ** 2
    if full.pairs - rough.pairs < PAIRS_PER_PATH * paths:
        return cells.run(full)
    if task.X.itemsize > 4 or task.X[0].nbytes > LONGEST_COPIED_ROW:
        return _scan_and_hop(cells, rough, full)
    ids, keys = _scan_and_hop(cells.in_cell_order(), rough, full)
    places = inverse_of(grouped(cells.cells.cell_of)[1])
    originals = np.append(cells.cells.members, -1).astype(np.int32)
    return take_rows(take_rows(originals, ids), places), take_rows(keys, places)


def _scan_and_hop(cells: CellSearch, rough: Plan, full: Plan) -> Found:
    task = cells.task
    found = hop(task, cells.run(rough), cells.cells.members)
    if SECOND_HOP_RECALL <= cells.recall(found) < ENOUGH_RECALL:
        found = hop(task, found, cells.cells.members)
    return found if cells.recall(found) >= ENOUGH_RECALL else cells.run(full, (rough, found))


def hop(task: Task, found: Found, order: Array) -> Found:
    """For a task whose queries are its members, which `order` lists with nearby rows together."""
    ids, keys = task.for_all_rows(found)
    n, n_out = len(ids), min(task.k, MOST_LINKS_OUT)
    links = np.full((n, n_out + LINKS_IN), -1, np.int32)
    run_kernel(_link, n, ids, order, n_out, links, step=-(-n // thread_count()))
    arguments = for_kernels(task.X), order, links, ids, keys
    map_ranges(lambda start, stop: _hop(start, stop, *arguments), len(order), stage=task.stage)
    return (ids, keys) if len(order) == n else (ids[task.queries], keys[task.queries])


@kernel
def _link(start: int, stop: int, ids: Array, order: Array, n_out: int, links: Array) -> None:
    """The nearest neighbours of the rows start..stop, then the first other rows that list them."""
    links[start:stop, :n_out] = ids[start:stop, :n_out]
    for place, source in enumerate(order):
        prefetch_row(ids, order[min(place + ROWS_AHEAD, len(order) - 1)])
        for row in ids[source, :n_out]:
            if start <= row < stop:
                for slot in range(links.shape[1]):
                    if links[row, slot] == source:
                        break
                    if links[row, slot] < 0:
                        links[row, slot] = source
                        break


@inner_kernel
def _is_new(seen: Array, query: int, row: int) -> Any:
    """Rows that collide are forgotten, which costs a second look at them and nothing else."""
    slot = np.uint32(np.uint32(row) * np.uint32(2654435761)) >> np.uint32(32 - TABLE_BITS)
    mark = (np.int64(query) << 32) | np.int64(row)
    is_new = seen[slot] != mark
    seen[slot] = mark
    return is_new


@kernel
def _hop(
    start: int, stop: int, X: Array, order: Array, links: Array, ids: Array, keys: Array
) -> None:
    width, last = links.shape[1], ids.shape[1] - 1
    seen = np.full(1 << TABLE_BITS, -1, np.int64)
    candidates = np.zeros(width * (width + 1) + ROWS_AHEAD + 1, np.int32)
    for place in range(start, stop):
        query, upcoming = order[place], order[min(place + 1, stop - 1)]
        prefetch_row(links, order[min(place + 2, stop - 1)])
        prefetch_row(ids, upcoming)
        prefetch_row(keys, upcoming)
        for slot in range(width):
            prefetch_row(links, max(links[upcoming, slot], 0))
        if keys[query, last] == 0:
            continue
        for slot in range(last + 1):
            _is_new(seen, query, ids[query, slot])
        count = 0
        for slot in range(-1, width):
            via = query if slot < 0 else links[query, slot]
            if via < 0:
                break
            for other in range(width):
                row = links[via, other]
                if row < 0:
                    break
                candidates[count] = row
                count += _is_new(seen, query, row) & (row != query)
        for index in range(count):
            prefetch_row(X, candidates[index + ROWS_AHEAD])
            row = candidates[index]
            distance = dense_distance(X, query, X, row)
            if distance < keys[query, last]:
                offer(ids, keys, query, row, distance)
