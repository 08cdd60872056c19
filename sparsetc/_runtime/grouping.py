"""Orders of rows."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array


def grouped(groups: Array, n_groups: int = 0) -> tuple[Array, Array]:
    """`starts` and `rows`: group g holds `rows[starts[g]:starts[g + 1]]`, ascending.

    SciPy's transpose counts, where a stable sort would compare and take several times as long.
    """
    members = membership(groups, n_groups)
    return members.indptr.astype(np.intp), members.indices.astype(np.intp)


def membership(groups: Array, n_groups: int = 0) -> Any:
    """A CSR array with a row for each group, which is 1 in the columns of its members."""
    n, n_groups = len(groups), max(n_groups, int(groups.max(initial=-1)) + 1)
    parts = np.ones(n, np.float32), groups.astype(np.int32), np.arange(n + 1, dtype=np.int32)
    return sp.csc_array(parts, shape=(n_groups, n)).tocsr()


def inverse_of(order: Array) -> Array:
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order), dtype=np.int32)
    return position


def ranks_within(groups: Array, values: Array) -> Array:
    """0 for the largest value of each group, 1 for the next, and so on."""
    order = np.lexsort((-values, groups))
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
