"""Orders of rows."""

import numpy as np

from sparsetc._runtime.jit import kernel
from sparsetc._runtime.matrix import Array


def grouped(groups: Array, n_groups: int = 0) -> tuple[Array, Array]:
    """`starts` and `rows`: group g holds `rows[starts[g]:starts[g + 1]]`, ascending.

    This counts, where NumPy's stable sort would compare and take several times as long.
    """
    starts = np.append(0, np.cumsum(np.bincount(groups, minlength=n_groups)))
    return starts, _scatter(np.ascontiguousarray(groups, np.int32), starts.copy())


def inverse_of(order: Array) -> Array:
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order), dtype=np.int32)
    return position


@kernel
def _scatter(groups: Array, places: Array) -> Array:
    rows = np.empty(len(groups), np.int64)
    for row, group in enumerate(groups):
        rows[places[group]] = row
        places[group] += 1
    return rows


def ranks_within(groups: Array, values: Array) -> Array:
    """0 for the largest value of each group, 1 for the next, and so on."""
    order = np.lexsort((-values, groups))
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
