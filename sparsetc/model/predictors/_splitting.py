"""Grow and read classification trees, at a cost that does not depend on the number of classes.

scikit-learn sums over all classes at each possible cut, and cannot be saved without pickle.
"""

from typing import Any

import numpy as np

from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.matrix import Array

DRAWS_PER_TRIAL = 5  # a column that is constant in a node is drawn again, this often at most


def grow_forest(
    orders: Array, codes: Array, bags: Array, drawn: Array, n_tried: int, smallest_leaf: int
) -> Any:
    """The roots, the nodes, the leaf of each row of the `bags`, and each column's total gain.

    `orders[column, row]` is the place of a row's value among the column's different ones. Each bag
    holds a tree's rows, and is reordered. The columns are tried in the order `drawn`, round and
    round. A node is its column or −1, its first child, and the places on either side of its cut.
    """
    nodes, roots = np.zeros((2 * bags.size, 4), np.int32), np.empty(len(bags), np.int32)
    homes, gains, size = np.empty(bags.shape, np.int32), np.zeros(len(orders)), 2 * bags.shape[1]
    spans, counts = np.zeros((size, 2), np.intp), np.zeros((2, codes.max() + 1), np.intp)
    given, room = (
        (orders, codes, bags, drawn, n_tried, smallest_leaf),
        np.empty((3, size), np.int32),
    )
    n_nodes = _grow_forest(*given, spans, counts, room, roots, nodes, homes, gains)
    return roots, nodes[:n_nodes], homes, gains


@inner_kernel
def _grow_forest(
    orders: Array,
    codes: Array,
    bags: Array,
    drawn: Array,
    n_tried: int,
    smallest_leaf: int,
    spans: Array,
    counts: Array,
    room: Array,
    roots: Array,
    nodes: Array,
    homes: Array,
    gains: Array,
) -> int:
    n_trees, n_rows = bags.shape
    node, free, turn = 0, 0, 0
    for tree in range(n_trees):
        root = roots[tree] = free
        free, spans[0, 0], spans[0, 1] = free + 1, 0, n_rows
        while node < free:
            start, stop = spans[node - root, 0], spans[node - root, 1]
            rows, squares = bags[tree, start:stop], 0
            for row in rows:
                squares += 2 * counts[0, codes[row]] + 1
                counts[0, codes[row]] += 1
            best, column, below, n_left = 0.0, -1, 0, n_tried
            for _ in range(DRAWS_PER_TRIAL * n_tried if squares < len(rows) ** 2 else 0):
                turn = (turn + 1) % len(drawn)
                own = orders[drawn[turn]]
                purity, place = _best_cut(own, codes, rows, squares, smallest_leaf, counts, room)
                if purity > best:
                    best, column, below = purity, drawn[turn], place
                n_left -= purity > 0
                if n_left == 0:
                    break
            for row in rows:
                counts[0, codes[row]] = 0
            nodes[node, 0] = column
            if column >= 0:
                gains[column] += best - squares / len(rows)
                middle, above = _partition(orders[column], rows, below)
                nodes[node, 1], nodes[node, 2], nodes[node, 3] = free, below, above
                spans[free - root, 0], spans[free - root, 1] = start, start + middle
                spans[free - root + 1, 0], spans[free - root + 1, 1] = start + middle, stop
                free += 2
            else:
                for place in range(start, stop):
                    homes[tree, place] = node
            node += 1
    return free


@inner_kernel
def _best_cut(
    orders: Array,
    codes: Array,
    rows: Array,
    squares: int,
    smallest_leaf: int,
    counts: Array,
    room: Array,
) -> tuple[float, int]:
    """The highest purity, Σ counts² / size over both sides, and the last place on its left.

    That is the least Gini impurity. It is 0 if no cut is possible. The rows are put in order by
    twice as many buckets, and a later cut can part those that share one.
    """
    n, places, heads, links = len(rows), room[0], room[1], room[2]
    low, high = len(orders), 0
    for at in range(n):
        places[at] = orders[np.uint32(rows[at])]
        low, high = min(low, places[at]), max(high, places[at])
    if low == high:
        return 0.0, 0
    n_buckets = min(high - low + 1, 2 * n)
    step = n_buckets / (high - low + 1)
    for bucket in range(n_buckets):
        heads[bucket] = -1
    for at in range(n):
        home = np.uint32((places[at] - low) * step)
        links[at], heads[home] = heads[home], at
    best, below, top, left, right, size = 0.0, 0, 0, 0, squares, 0
    for bucket in range(n_buckets):
        member = heads[bucket]
        if member >= 0 and smallest_leaf <= size <= n - smallest_leaf:
            purity = left / size + right / (n - size)
            if purity > best:
                best, below = purity, top
        while member >= 0:
            code = np.uint32(codes[np.uint32(rows[np.uint32(member)])])
            left += 2 * counts[1, code] + 1
            counts[1, code] += 1
            right -= 2 * (counts[0, code] - counts[1, code]) + 1
            size, top = size + 1, max(top, places[np.uint32(member)])
            member = links[np.uint32(member)]
    for at in range(n):
        counts[1, np.uint32(codes[np.uint32(rows[at])])] = 0
    return best, below


@inner_kernel
def _partition(orders: Array, rows: Array, below: int) -> tuple[int, int]:
    """How many rows have places up to `below`, which go to the front; and the next place."""
    middle, above = 0, len(orders)
    for at in range(len(rows)):
        if orders[rows[at]] <= below:
            rows[middle], rows[at] = rows[at], rows[middle]
            middle += 1
        else:
            above = min(above, orders[rows[at]])
    return middle, above
