"""Grow and read regression trees on ranks.

scikit-learn's boosting takes seconds for what must be fitted five times here, and cannot be saved
without pickle.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsetc._runtime.jit import kernel
from sparsetc._runtime.matrix import Array
from sparsetc.regularizers._ranks import QUANTILES

RANKS_PER_BIN = 4
BINS = 2 * QUANTILES // RANKS_PER_BIN + 1
SMALLEST_LEAF = 2
SMALLEST_GAIN = 1e-3


class Growth(NamedTuple):
    """How trees are grown.

    `rate` scales the leaves, and `ridge` shrinks them. `n_columns` are tried at each node, and
    `n_rows` drawn for each tree.
    """

    rounds: int
    rate: float
    depth: int
    ridge: float
    n_columns: int
    n_rows: int


@kernel
def grow_trees(ranks: Array, codes: Array, shares: Array, growth: Growth, seed: int) -> Any:
    """The roots and the nodes of boosted trees, one for each round and class."""
    np.random.seed(seed)  # noqa: NPY002  (numba's own generator, of this thread alone)
    n, n_classes = len(codes), len(shares)
    bins = np.ascontiguousarray((ranks // RANKS_PER_BIN).astype(np.uint8).T)
    size = growth.rounds * n_classes * min(2 ** (growth.depth + 1), growth.n_rows + 1)
    columns, cuts = np.empty(size, np.int16), np.empty(size, np.int16)
    nodes = columns, cuts, np.empty(size, np.int32), np.empty(size, np.float32)
    roots, used = np.empty((growth.rounds, n_classes), np.int32), 0
    sums, chances = np.zeros((n, n_classes)), np.empty((n, n_classes))
    order, slopes = np.arange(n), np.ones((n, 2))
    for turn in range(growth.rounds):
        _draw(order, growth.n_rows)
        for row in range(n):
            total = 0.0
            for label in range(n_classes):
                chances[row, label] = shares[label] * np.exp(sums[row, label])
                total += chances[row, label]
            for label in range(n_classes):
                chances[row, label] /= total
        for label in range(n_classes):
            for row in range(n):
                chance = chances[row, label]
                slopes[row, 0] = (codes[row] == label) - chance
                slopes[row, 1] = chance * (1 - chance)
            roots[turn, label] = used
            used = _grow(bins, slopes, order[: growth.n_rows].copy(), growth, nodes, used)
            _add_leaves(ranks, order, roots[turn, label], nodes, sums[:, label])
    kept = columns[:used].copy(), cuts[:used].copy(), nodes[2][:used].copy(), nodes[3][:used].copy()
    return roots, kept


@kernel
def sum_trees(ranks: Array, roots: Array, nodes: Any) -> Array:
    sums, rows = np.zeros((len(ranks), roots.shape[1])), np.arange(len(ranks))
    for turn in range(len(roots)):
        for label in range(roots.shape[1]):
            _add_leaves(ranks, rows, roots[turn, label], nodes, sums[:, label])
    return sums


@kernel
def _add_leaves(ranks: Array, rows: Array, root: int, nodes: Any, sums: Array) -> None:
    """Add one tree's value for each of the rows to `sums`.

    All rows descend a level at a time, with no branch that could be mispredicted.
    """
    columns, cuts, children, values = nodes
    room = np.empty((2, len(rows)), np.uint32)
    moving, at = room[0], room[1]
    for first in range(len(rows)):
        moving[first], at[first] = first, root
    count = np.uint64(len(rows) if columns[root] >= 0 else 0)
    while count:
        still = np.uint64(0)
        for turn in range(count):
            place = moving[turn]
            node, row = at[place], np.uint64(rows[place])
            child = np.uint32(children[node] + (ranks[row, np.uint16(columns[node])] > cuts[node]))
            at[place], moving[still] = child, place
            still += np.uint64(columns[child] >= 0)
        count = still
    for last in range(len(rows)):
        sums[np.uint64(rows[last])] += values[at[last]]


@kernel
def _draw(items: Array, count: int) -> None:
    """Bring a random `count` of the items to the front."""
    for place in range(count):
        other = place + int(np.random.random() * (len(items) - place))  # noqa: NPY002
        items[place], items[other] = items[other], items[place]


@kernel
def _grow(bins: Array, slopes: Array, rows: Array, growth: Growth, nodes: Any, root: int) -> int:
    """Grow one tree from the node `root`, and return the first node that is still free.

    `slopes` holds each row's negative gradient and its curvature; a leaf is their Newton step.
    """
    columns, cuts, children, values = nodes
    spans = np.zeros((len(rows) + 1, 3), np.int64)  # start, stop and depth
    spans[0, 1] = len(rows)
    tried, histogram = np.arange(len(bins)), np.zeros((BINS, 3))
    node, free = root, root + 1
    while node < free:
        start, stop, depth = spans[node - root]
        own = rows[start:stop]
        pull, weight, squares = 0.0, 0.0, 0.0
        for row in own:
            pull, weight = pull + slopes[row, 0], weight + slopes[row, 1]
            squares += slopes[row, 0] ** 2 / (slopes[row, 1] + 1e-12)
        values[node] = growth.rate * pull / (weight + growth.ridge)
        columns[node], cuts[node], children[node] = -1, 0, 0
        best = pull**2 / (weight + growth.ridge) + SMALLEST_GAIN
        # No split can gain more than a leaf for each row would.
        if depth < growth.depth and len(own) >= 2 * SMALLEST_LEAF and squares > best:
            _draw(tried, growth.n_columns)
            for column in tried[: growth.n_columns]:
                gain, cut = _best_cut(bins[column], slopes, own, pull, weight, growth, histogram)
                if gain > best * (1 + 1e-9):
                    best, columns[node], cuts[node] = gain, column, cut
        if columns[node] >= 0:
            middle = start
            for place in range(start, stop):
                if bins[columns[node], rows[place]] * RANKS_PER_BIN <= cuts[node]:
                    rows[middle], rows[place] = rows[place], rows[middle]
                    middle += 1
            children[node], left = free, free - root
            spans[left, 0], spans[left, 1], spans[left, 2] = start, middle, depth + 1
            spans[left + 1, 0], spans[left + 1, 1], spans[left + 1, 2] = middle, stop, depth + 1
            free += 2
        node += 1
    return free


@kernel
def _best_cut(
    bins: Array,
    slopes: Array,
    rows: Array,
    pull: float,
    weight: float,
    growth: Growth,
    histogram: Array,
) -> tuple[float, int]:
    """The best split's gain, and the rank midway between its sides. `histogram` stays zero."""
    for row in rows:
        place, source = bins[np.uint64(row)], np.uint64(row)
        histogram[place, 0] += slopes[source, 0]
        histogram[place, 1] += slopes[source, 1]
        histogram[place, 2] += 1
    best, cut, last = 0.0, 0, 0
    left_pull, left_weight, count = 0.0, growth.ridge, 0.0
    for place in range(BINS):
        if histogram[place, 2] == 0:
            continue
        if SMALLEST_LEAF <= count <= len(rows) - SMALLEST_LEAF:
            right_weight = weight + 2 * growth.ridge - left_weight
            gain = left_pull**2 / left_weight + (pull - left_pull) ** 2 / right_weight
            if gain > best * (1 + 1e-9):
                best, cut = gain, (last + 1 + place) * RANKS_PER_BIN // 2 - 1
        left_pull, left_weight = left_pull + histogram[place, 0], left_weight + histogram[place, 1]
        count, last = count + histogram[place, 2], place
        histogram[place, 0] = histogram[place, 1] = histogram[place, 2] = 0
    return best, cut
