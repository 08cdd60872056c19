"""Regression trees with random cuts (Geurts, Ernst and Wehenkel, 2006), bagged or boosted.

scikit-learn's cannot be saved without pickle.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from sparsetc._runtime.jit import inlined_kernel, inner_kernel
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.saved import State, are_below, require
from sparsetc.model.predictors._descending import leaves_of
from sparsetc.model.predictors._partition import partition

NODE_TYPES = {"columns": np.int32, "cuts": np.float64, "children": np.int32, "values": np.float64}
DRAWS_PER_TRIAL = 4  # a column that is constant in a node is drawn again, this often at most
BETTER = 1.00001  # or rounding would choose among cuts that split the same rows
BOOSTED_SHARE = 0.7  # of the rows, for each tree


class Shape(NamedTuple):
    """Each node keeps the best of `n_tried` random cuts."""

    depth: int
    smallest_leaf: int
    n_tried: int


@dataclass(frozen=True, eq=False)
class RandomTrees:
    """The nodes are as `leaves_of` reads them, and a row's value is the sum of its leaves'."""

    roots: Array
    columns: Array
    cuts: Array
    children: Array
    values: Array

    def leaves(self, table: Array) -> Array:
        return leaves_of(table, self.roots, self.columns, self.cuts, self.children)

    def sums(self, table: Array) -> Array:
        return np.asarray(self.values.take(self.leaves(table)).sum(axis=0))

    @classmethod
    def from_state(cls, state: State, n_columns: int) -> Self:
        trees, size = cls(**state), len(state["columns"])
        for name, dtype in NODE_TYPES.items():
            require(state[name].shape == (size,) and state[name].dtype == dtype, "trees")
        splits = np.flatnonzero(trees.columns >= 0)
        onwards = (splits < trees.children[splits]) & (trees.children[splits] < size - 1)
        require(trees.columns.max() < n_columns and onwards.all(), "trees")
        require(trees.roots.ndim == 1 and are_below(trees.roots, size), "trees")
        return trees


class _Nursery:
    """Trees in the making. `gains` is how much squared error each column's cuts have removed."""

    def __init__(self, table: Array, n_trees: int, share: float, shape: Shape, seed: int) -> None:
        self.by_column, self.shape = np.array(table.T, float, order="C"), shape
        self.generator, self.size = np.random.default_rng(seed), max(1, int(share * len(table)))
        most = 2 * min(2**shape.depth, max(1, self.size // shape.smallest_leaf))
        self.nodes = tuple(np.empty(n_trees * most, dtype) for dtype in NODE_TYPES.values())
        self.spans, self.gains = np.zeros((most, 3), np.intp), np.zeros(table.shape[1])
        self.starts = [0]

    def grow(self, y: Array, weight: float) -> Array:
        """One more tree, whose leaves are `weight` times their means. Returns its rows."""
        rows, root = self.generator.permutation(len(y))[: self.size], self.starts[-1]
        luck, room = self.generator.integers(2**63, size=1, dtype=np.uint64), self.spans
        given = self.by_column, y, rows, self.shape, luck
        self.starts.append(_grow(*given, room, self.nodes, root, self.gains))
        self.nodes[-1][root : self.starts[-1]] *= weight
        return rows

    def trees(self) -> RandomTrees:
        parts = (part[: self.starts[-1]].copy() for part in self.nodes)
        return RandomTrees(np.array(self.starts[:-1]), *parts)


def grow_bagged(
    table: Array, y: Array, n_trees: int, share: float, shape: Shape, seed: int
) -> tuple[RandomTrees, Array, Array]:
    """The trees; each row's value from those that did not see it; and each column's gain."""
    nursery, y = _Nursery(table, n_trees, share, shape, seed), np.array(y, float)
    is_out = np.ones((n_trees, len(y)), bool)
    for own in is_out:
        own[nursery.grow(y, 1 / n_trees)] = False
    trees = nursery.trees()
    sums = (trees.values.take(trees.leaves(table)) * is_out).sum(axis=0)
    return trees, n_trees * sums / is_out.sum(axis=0).clip(1), nursery.gains


def grow_boosted(
    table: Array, y: Array, n_trees: int, rate: float, shape: Shape, seed: int
) -> RandomTrees:
    nursery, residuals = _Nursery(table, n_trees, BOOSTED_SHARE, shape, seed), np.array(y, float)
    for _ in range(n_trees):
        nursery.grow(residuals, rate)
        residuals -= RandomTrees(np.array(nursery.starts[-2:-1]), *nursery.nodes).sums(table)
    return nursery.trees()


@inlined_kernel
def _uniform(luck: Array) -> float:
    """The next of Knuth's linear congruential numbers, in [0, 1)."""
    luck[0] = luck[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(luck[0] >> np.uint64(11)) * 2.0**-53


@inner_kernel
def _grow(
    by_column: Array,
    y: Array,
    rows: Array,
    shape: Shape,
    luck: Array,
    spans: Array,
    nodes: Any,
    root: int,
    gains: Array,
) -> int:
    """Grow one tree from the node `root`, and return the first node that is still free."""
    columns, cuts, children, values = nodes
    spans[0, 1] = len(rows)
    node, free = root, root + 1
    while node < free:
        start, stop, depth = spans[node - root, 0], spans[node - root, 1], spans[node - root, 2]
        total = 0.0
        for place in range(start, stop):
            total += y[rows[place]]
        columns[node], cuts[node], children[node], values[node] = -1, 0, 0, total / (stop - start)
        best, n_left = 1e-14, shape.n_tried
        may_split = depth < shape.depth and stop - start >= 2 * shape.smallest_leaf
        for _ in range(DRAWS_PER_TRIAL * shape.n_tried if may_split else 0):
            column = int(_uniform(luck) * len(by_column))
            gain, cut = _random_cut(by_column[column], y, rows[start:stop], total, shape, luck)
            if gain > best * BETTER:
                best, columns[node], cuts[node] = gain, column, cut
            n_left -= gain >= 0
            if n_left == 0:
                break
        if columns[node] >= 0:
            gains[columns[node]] += best
            partition(
                by_column[columns[node]], 1, cuts[node], rows, spans, node - root, free - root
            )
            children[node] = free
            free += 2
        node += 1
    return free


@inner_kernel
def _random_cut(
    values: Array, y: Array, rows: Array, total: float, shape: Shape, luck: Array
) -> tuple[float, float]:
    """A cut and its gain, which is −1 if it is no cut.

    It lies between two rows' values, since a skewed column's range is mostly empty.
    """
    n, one = len(rows), values[rows[int(_uniform(luck) * len(rows))]]
    other, first = one, int(_uniform(luck) * n)
    for step in range(n):
        other = values[rows[first + step - n * (first + step >= n)]]
        if other != one:
            break
    if other == one:
        return -1.0, 0.0
    cut, left, count = one + _uniform(luck) * (other - one), 0.0, 0
    for place in range(n):
        row = np.uint64(rows[place])
        is_left = values[row] <= cut
        left, count = left + y[row] * is_left, count + is_left
    if min(count, n - count) < shape.smallest_leaf:
        return -1.0, 0.0
    return (left - total * count / n) ** 2 * n / (count * (n - count)), cut
