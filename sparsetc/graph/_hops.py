"""A hop offers the rows that are linked to a row to each other.

It is one round of NN-descent (Dong, Charikar and Li, 2011). The last few neighbours lie in ever
more cells as n grows, while a hop costs the same for each row at any size.
"""

from typing import Any

import numpy as np

from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc._runtime.prefetch import prefetch_row
from sparsetc._runtime.threads import map_ranges, per_thread, run_kernel, thread_count
from sparsetc.graph._byte_products import BLOCK
from sparsetc.graph._codes import Workspace, new_workspace
from sparsetc.graph._join import Lists, join_group, lists_of
from sparsetc.graph._scan import ROWS_AHEAD
from sparsetc.graph._task import Found, Task

MOST_LINKS_OUT = 20  # of the BLOCK rows of a group; the others link in


def group_size(k: int) -> int:
    """About how many rows a hop joins around each."""
    return min(2 * k + 1, BLOCK)


def hop(task: Task, found: Found, order: Array, scale: float) -> None:
    """Improve the lists of all rows of X. `order` lists the members, with nearby rows together."""
    n, n_columns = task.X.shape
    groups = np.full((n, BLOCK), -1, np.int32)
    n_out = min(task.k, MOST_LINKS_OUT)
    run_kernel(_link, n, found[0], order, n_out, groups, step=-(-n // thread_count()))
    arguments = for_kernels(task.X), order, groups, scale, lists_of(found, scale)
    room = per_thread(
        lambda: (np.empty((1, n_columns), task.X.dtype), new_workspace(BLOCK, n_columns))
    )
    map_ranges(lambda a, b: _join_groups(a, b, *arguments, *room()), len(order), stage=task.stage)


@inner_kernel
def _link(start: int, stop: int, ids: Array, order: Array, n_out: int, groups: Array) -> None:
    """For the rows start..stop: the row, its nearest neighbours, and the first that list it."""
    for row in range(start, stop):
        groups[row, 0] = row
        for slot in range(n_out):
            groups[row, 1 + slot] = ids[row, slot]
    for place, source in enumerate(order):
        prefetch_row(ids, order[min(place + ROWS_AHEAD, len(order) - 1)])
        for listed in range(n_out):
            row = ids[source, listed]
            if start <= row < stop:
                for slot in range(BLOCK):
                    if groups[row, slot] == source:
                        break
                    if groups[row, slot] < 0:
                        groups[row, slot] = source
                        break


@inner_kernel
def _join_groups(
    start: int,
    stop: int,
    X: Any,
    order: Array,
    groups: Array,
    scale: float,
    lists: Lists,
    origin: Array,
    work: Workspace,
) -> None:
    for place in range(start, stop):
        prefetch_row(groups, order[min(place + 2, stop - 1)])
        group, count = groups[order[place]], 0
        while count < BLOCK and group[count] >= 0:
            count += 1
        join_group(X, group[:count], origin, scale, lists, work)
