"""Grow regression trees on ranks.

scikit-learn's boosting takes seconds for what must be fitted five times here, and cannot be saved
without pickle.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.matrix import Array
from sparsetc.model.predictors._descending import descend
from sparsetc.model.predictors._partition import partition
from sparsetc.regularizers._ranks import QUANTILES

RANKS_PER_BIN = 4
BINS = 2 * QUANTILES // RANKS_PER_BIN + 1
LUCK = 4099  # random numbers, used round and round; a prime, so that nodes do not repeat each other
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


class Room(NamedTuple):
    """`spans` has each node's start and stop in the drawn `rows`, and its depth."""

    rows: Array
    tried: Array
    spans: Array
    slopes: Array
    histogram: Array
    moving: Array
    leaves: Array


def grow_trees(ranks: Array, codes: Array, shares: Array, growth: Growth, seed: int) -> Any:
    """The roots and the nodes of boosted trees, one for each round and class."""
    (n, d), n_classes, generator = ranks.shape, len(shares), np.random.default_rng(seed)
    bins = np.ascontiguousarray((ranks // RANKS_PER_BIN).astype(np.uint8).T)
    most = min(2 ** (growth.depth + 1), growth.n_rows + 1)
    size = growth.rounds * n_classes * most
    nodes = tuple(np.empty(size, kind) for kind in (np.int16, np.int16, np.int32, np.float32))
    sums, roots, used = np.zeros((n_classes, n)), np.empty((growth.rounds, n_classes), np.int32), 0
    truth = codes == np.arange(n_classes)[:, None]
    lists = np.empty(growth.n_rows, np.intp), np.arange(d), np.zeros((most + 1, 3), np.intp)
    room = Room(*lists, np.empty((n, 2)), np.zeros((BINS, 3)), *np.empty((2, n), np.uint32))
    luck = generator.random(LUCK)
    for own in roots:
        chances = shares[:, None] * np.exp(sums)
        chances /= chances.sum(axis=0)
        drawn, slopes = generator.permutation(n)[: growth.n_rows], (truth - chances, chances)
        used = _grow_round(ranks, bins, *slopes, drawn, luck, growth, room, nodes, used, own, sums)
    return roots, tuple(part[:used].copy() for part in nodes)


@inner_kernel
def _grow_round(
    ranks: Array,
    bins: Array,
    misses: Array,
    chances: Array,
    drawn: Array,
    luck: Array,
    growth: Growth,
    room: Room,
    nodes: Any,
    used: int,
    roots: Array,
    sums: Array,
) -> int:
    """Grow a tree for each class, and add its leaves to `sums`. Returns the nodes now used."""
    for label in range(len(sums)):
        for place in range(len(drawn)):
            row = room.rows[place] = drawn[place]
            room.slopes[row, 0] = misses[label, row]
            room.slopes[row, 1] = chances[label, row] * (1 - chances[label, row])
        roots[label], root = used, used
        used = _grow(bins, luck, growth, room, nodes, root)
        descend(ranks, root, nodes[:3], room.moving, room.leaves)
        for row in range(len(ranks)):
            sums[label, row] += nodes[3][room.leaves[row]]
    return used


@inner_kernel
def _grow(bins: Array, luck: Array, growth: Growth, room: Room, nodes: Any, root: int) -> int:
    """Grow one tree from the node `root`, and return the first node that is still free.

    `slopes` holds each row's negative gradient and its curvature; a leaf is their Newton step.
    """
    (columns, cuts, children, values), (rows, tried, spans, slopes, histogram) = nodes, room[:5]
    spans[0, 1] = len(rows)
    node, free = root, root + 1
    while node < free:
        start, stop, depth = spans[node - root, 0], spans[node - root, 1], spans[node - root, 2]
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
            for turn in range(growth.n_columns):  # a shuffle, as far as it is needed
                other = turn + int(
                    luck[(node * growth.n_columns + turn) % LUCK] * (len(tried) - turn)
                )
                column, tried[other] = tried[other], tried[turn]
                tried[turn] = column
                gain, cut = _best_cut(bins[column], slopes, own, pull, weight, growth, histogram)
                if gain > best * (1 + 1e-9):
                    best, columns[node], cuts[node] = gain, column, cut
        if columns[node] >= 0:
            partition(
                bins[columns[node]],
                RANKS_PER_BIN,
                cuts[node],
                rows,
                spans,
                node - root,
                free - root,
            )
            children[node] = free
            free += 2
        node += 1
    return free


@inner_kernel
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
