"""Exact search: a k-d tree in a few dimensions, and a scan of all pairs otherwise."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, for_kernels, in_one_type, read_only, squared_norms
from sparsetc._runtime.threads import per_thread, thread_count
from sparsetc.graph._scan import new_tiles, scan_dense, scan_sparse
from sparsetc.graph._task import Found, Task

TREE_COLUMNS = 6  # beyond this a k-d tree visits most of its leaves
TREE_PAIRS = 1e8  # fewer pairs are scanned in a fraction of a second, with ties in row order
QUERIES_PER_TASK = 512
FEWEST_QUERIES = 32
SELECTION_COST = 16  # looking at one product costs about as much as this many columns of it
SPARSE_STEP_COST = 16  # a scattered multiply-add, against one inside BLAS


def suits_tree(task: Task) -> bool:
    many_pairs = len(task.members) * len(task.queries) > TREE_PAIRS and len(task.queries) > 1000
    return many_pairs and not sp.issparse(task.X) and task.X.shape[1] <= TREE_COLUMNS


def pair_cost(task: Task) -> float:
    """The work of scanning one pair of rows, in dense multiply-adds."""
    if not sp.issparse(task.X):
        return task.X.shape[1] + SELECTION_COST
    shares = np.unique(task.X.indices, return_counts=True)[1] / task.X.shape[0]
    return SELECTION_COST + SPARSE_STEP_COST * float(shares @ shares)


def scan_cost(task: Task) -> float:
    return len(task.members) * len(task.queries) * pair_cost(task)


def search_exact(task: Task) -> Found:
    if suits_tree(task):
        return Tree(task).search(task)
    # Each task reads all of X, so a few queries are shared out evenly.
    n_tasks = -(-len(task.queries) // (QUERIES_PER_TASK * thread_count())) * thread_count()
    return task.run(scanner(task), max(FEWEST_QUERIES, -(-len(task.queries) // max(n_tasks, 1))))


def scanner(task: Task) -> Callable[[Array], Found]:
    """A function from query rows to their exact neighbours."""
    X, Q = in_one_type(task.X, task.Q)
    members = read_only(task.members.astype(np.intp, copy=False))
    room = per_thread(lambda: new_tiles(task.X.shape[1]))

    def search_dense(rows: Array) -> Found:
        found = task.nothing_found(len(rows))
        scan_dense(X, members, Q, rows.astype(np.intp), task.skip_self, room(), *found)
        return found

    if not sp.issparse(task.X):
        return search_dense

    own = task.X[members]
    by_column, halves = for_kernels(own.T.tocsr()), -0.5 * squared_norms(own)

    def search_sparse(rows: Array) -> Found:
        found, queries = task.nothing_found(len(rows)), (Q, rows.astype(np.intp), task.skip_self)
        scan_sparse(X, members, by_column, halves, *queries, np.empty_like(halves), *found)
        return found

    return search_sparse


class Tree:
    """A k-d tree of a task's members, for up to that task's number of neighbours."""

    def __init__(self, task: Task) -> None:
        from scipy.spatial import KDTree

        kept = _without_surplus_copies(task.X[task.members], task.k + task.skip_self)
        self.tree = KDTree(task.X[task.members[kept]], leafsize=32, balanced_tree=False)
        self.positions = np.append(kept, -1)  # a missing neighbour is reported as one past the end

    def search(self, task: Task) -> Found:
        wanted = task.k + task.skip_self

        def search(rows: Array) -> Found:
            offers = self.tree.query(task.Q[rows], wanted)[1].reshape(len(rows), wanted)
            return task.rank(rows, self.positions[offers])

        # In the tree's own order, consecutive queries visit the same leaves.
        in_order = task.skip_self and self.tree.n == len(task.queries)
        return task.run(search, 8 * QUERIES_PER_TASK, self.tree.indices if in_order else None)


def _without_surplus_copies(points: Array, limit: int) -> Array:
    """The positions of each point's first `limit` copies. A tree is quadratic in the rest."""
    mixture = np.zeros(len(points))
    for weight, column in zip(np.sqrt([2, 3, 5, 7, 11, 13]), points.T, strict=False):
        mixture += weight * column
    order = np.argsort(mixture, kind="stable")
    points = points[order]
    starts_run = np.append(True, (points[1:] != points[:-1]).any(axis=1))
    places = np.arange(len(points))
    copy_number = places - np.maximum.accumulate(np.where(starts_run, places, 0))
    return np.sort(order[copy_number < limit])
