"""`first_queries`: the rows to label while there are no labels to fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.checks import check_choice, check_count, draw_seed
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, in_metric
from sparsetc.graph._graph import METRICS
from sparsetc.graph._spot_check import warn_if_mismatched
from sparsetc.labeling._covering import covering_rows
from sparsetc.model._input_checks import warn_of_units
from sparsetc.model._space import Space, unsearched_space

NO_ROWS = np.empty(0, np.intp)


def first_queries(
    X: Any, n: int, metric: str = "euclidean", graph: Any = None, random_state: Any = None
) -> Array:
    """The `n` rows to label first: a typical one from each of `n` clusters, the largest first.

    Ask for about three times as many as there may be classes. Then fit, and go on with
    `suggest_queries`. A large X is sampled, so the time hardly grows with its rows.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame of shape (n_rows, n_columns)
        May be None, with a `WeightedGraph`.
    n : int
        At most the number of rows.
    metric : {"euclidean", "cosine"}
    graph : NeighborGraph or WeightedGraph, optional
        The first saves the search, and brings its own metric.
    random_state : int, RandomState or None

    Returns
    -------
    integer array of shape (n,)
        Positions in X.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, truth = load_digits(return_X_y=True)
    >>> len(set(truth[first_queries(X, 15, random_state=0)]))
    10
    """
    n, seed = check_count("n", n), draw_seed(random_state)
    space = unsearched_space(X, graph, check_choice("metric", metric, METRICS))
    if n > space.n_rows:
        raise InputError(f"n={n:,} is more than the number of rows, {space.n_rows:,}")
    if space.X is not None:
        warn_of_units(space.X, getattr(X, "columns", None))
        space = replace(space, X=in_metric(space.X, space.metric))
        if space.graph:
            warn_if_mismatched(space.graph, space.X)
    with progress.showing("auto"):
        return first_rows(space, n, NO_ROWS, NO_ROWS, seed)


def first_rows(space: Space, n: int, known: Array, barred: Array, seed: int) -> Array:
    progress.report("choosing rows to label")
    free = np.delete(np.arange(space.n_rows), np.append(known, barred))
    return free if len(free) < 2 else covering_rows(space, n, known, barred, seed)
