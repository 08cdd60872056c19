"""Choose a search engine by its cost, and check what an approximate one found."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.notices import PoorRecallWarning, warn
from sparsetc.graph._cell_search import CODED_PAIR_COST, CellSearch
from sparsetc.graph._cells import Cells
from sparsetc.graph._descent import descent_is_usable, descent_width, search_descent
from sparsetc.graph._exact import Tree, pair_cost, scan_cost, search_exact, suits_tree
from sparsetc.graph._recall import FOR_LABELS, Goal, RecallSample
from sparsetc.graph._sparse_cells import SparseCells, SparseCellSearch
from sparsetc.graph._task import Found, Task

ALGORITHMS = ("auto", "exact", "approximate", "cells", "pynndescent")
Arrangement: TypeAlias = Tree | Cells | SparseCells | None  # of X, for new rows; None is a scan

# Costs are in multiply-adds of the scan, which does about 2e10 a second on two cores.
CHEAP_SCAN = 3e10
DESCENT_START_COST = 4e11  # importing pynndescent, and compiling what it does not cache
DESCENT_PAIRS_PER_ROW = 20_000  # scanned pairs that take as long as one row's descent


def exact_is_cheap(task: Task) -> bool:
    return suits_tree(task) or scan_cost(task) <= CHEAP_SCAN


def search_all(task: Task, goal: Goal, algorithm: str, seed: int) -> tuple[Found, Arrangement]:
    """The neighbours of a task's own members, and what was built on the way that new rows need."""
    n, sparse = len(task.members), sp.issparse(task.X)
    if algorithm == "exact" or n <= task.k + 1 or (algorithm == "auto" and exact_is_cheap(task)):
        tree = Tree(task) if suits_tree(task) else None
        return (tree.search if tree else search_exact)(task), tree
    sample = RecallSample(task, goal, seed)
    if algorithm == "pynndescent":
        return _checked_descent(task, sample, seed), None

    search = _cell_search(task, sample, seed)
    if algorithm != "cells":
        row_cost = max(pair_cost(task), 8 * task.X.nnz / n) if sparse else pair_cost(task)
        descent_cost = DESCENT_START_COST + n * DESCENT_PAIRS_PER_ROW * row_cost
        # Where cells fail, pynndescent's recall is poor too, so it must be much cheaper.
        if min(search.cost, scan_cost(task)) > 2 * descent_cost and descent_is_usable():
            return _checked_descent(task, sample, seed), _worth_keeping(search)
        if scan_cost(task) <= search.cost:
            return search_exact(task), None
    found = filled(task, search.run())
    _warn_if_short(sample, found)
    return found, _worth_keeping(search)


def arrange(task: Task, seed: int) -> Arrangement:
    """What `search_all` would build for a fit, without the search."""
    if len(task.members) <= task.k + 1 or exact_is_cheap(task):
        return Tree(task) if suits_tree(task) else None
    return _worth_keeping(_cell_search(task, RecallSample(task, FOR_LABELS, seed), seed))


def filled(task: Task, found: Found) -> Found:
    """Search exactly for the few rows that an approximate engine left short of neighbours."""
    ids, keys = found
    short = np.flatnonzero(ids[:, -1] < 0)
    if len(short):
        ids[short], keys[short] = search_exact(replace(task, queries=task.queries[short]))
    return found


def _cell_search(task: Task, sample: RecallSample, seed: int) -> CellSearch | SparseCellSearch:
    return (SparseCellSearch if sp.issparse(task.X) else CellSearch)(task, sample, seed)


def _worth_keeping(search: CellSearch | SparseCellSearch) -> Arrangement:
    """New rows scan X, unless cells are cheaper even for a batch that shares little work."""
    share = CODED_PAIR_COST / 4 if isinstance(search, CellSearch) else 1
    return search.cells if search.cost < share * scan_cost(search.task) else None


def _checked_descent(task: Task, sample: RecallSample, seed: int) -> Found:
    for width in (descent_width(task), min(2 * descent_width(task), len(task.members) - 1)):
        found = search_descent(task, seed, width)
        if sample.is_met(sample.of(found)):
            break
    _warn_if_short(sample, filled(task, found))
    return found


def _warn_if_short(sample: RecallSample, found: Found) -> None:
    if not sample.is_met(keys := sample.of(found)) and sample.recall(keys) < sample.goal.promised:
        share = sample.recall(keys)
        problem = f"the approximate search found only about {share:.0%} of the true neighbours"
        cure = "reduce the columns (PCA, TruncatedSVD), or pass a graph made with algorithm='exact'"
        warn(PoorRecallWarning(problem, cure))
