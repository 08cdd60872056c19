"""`neighbor_graph`: the search, for users."""

from typing import Any

from sparsetc._runtime.checks import check_choice, check_count, check_share, draw_seed
from sparsetc._runtime.matrix import as_matrix, in_metric
from sparsetc._runtime.progress import showing
from sparsetc._runtime.threads import use_threads
from sparsetc.graph._engines import ALGORITHMS
from sparsetc.graph._graph import METRICS, NeighborGraph
from sparsetc.graph._index import Index
from sparsetc.graph._recall import DEFAULT_RECALL, at_recall


def neighbor_graph(
    X: Any,
    n_neighbors: int = 20,
    *,
    metric: str = "euclidean",
    algorithm: str = "auto",
    n_jobs: int | None = -1,
    random_state: Any = None,
    verbose: bool | str = "auto",
    recall: float = DEFAULT_RECALL,
) -> NeighborGraph:
    """Find each row's nearest other rows.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame of shape (n_rows, n_columns)
    n_neighbors : int
        Reduced to ``n_rows - 1`` if it is larger. Models use the nearest that they need, so search
        once with the largest number.
    metric : {"euclidean", "cosine"}
        Under cosine an all-zero row has no direction, and so no neighbours.
    algorithm : {"auto", "exact", "approximate", "cells", "pynndescent"}
        "auto" is exact where that is cheap. "approximate" takes the cheaper of the last two, or an
        exact scan of sparse X if that is cheaper still.
    n_jobs : int
        Threads; -1 is all cores.
    random_state : int, NumPy generator or None
    verbose : bool or "auto"
        "auto" shows progress on long work, in a terminal or notebook.
    recall : float
        The share of the true neighbours that an approximate search must find, as measured on a
        sample of rows. 1 makes the search exact.

    Examples
    --------
    >>> neighbor_graph([[0.0], [1.0], [3.0]], n_neighbors=1).indices.ravel().tolist()
    [1, 0, 1]
    """
    check_choice("metric", metric, METRICS)
    check_choice("algorithm", algorithm, ALGORITHMS)
    k = check_count("n_neighbors", n_neighbors)
    goal = at_recall(check_share("recall", recall))
    with use_threads(n_jobs), showing(verbose):
        index = Index(in_metric(as_matrix(X), metric), metric, draw_seed(random_state))
        return index.graph(k, goal, "exact" if recall == 1 else algorithm)
