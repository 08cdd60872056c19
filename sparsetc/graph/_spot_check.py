"""Check a graph that was searched elsewhere against the rows that it claims to describe."""

import numpy as np

from sparsetc._runtime.matrix import Matrix, sample_rows, squared_norms
from sparsetc._runtime.notices import SparsetcWarning, warn
from sparsetc.graph._graph import NeighborGraph
from sparsetc.graph._lists import squared

CHECKED_ROWS, CHECKED_NEIGHBORS = 100, 10  # enough for a median, and a few milliseconds
TOLERANCE = 0.25  # of a distance; compressed indexes are usually nearer than this
ROUNDING = 0.01


def warn_if_mismatched(graph: NeighborGraph, X: Matrix) -> None:
    """Warn if the listed distances are not those of X, which is in the graph's metric."""
    rows = sample_rows(len(graph.indices), CHECKED_ROWS)
    owners, places = np.nonzero(graph.indices[rows, :CHECKED_NEIGHBORS] >= 0)
    if len(rows := rows[owners]) == 0:
        return
    true = np.sqrt(squared_norms(X[rows] - X[graph.indices[rows, places]]))
    given, true = graph.distances[rows, places][true > 0], true[true > 0]
    if len(true) == 0:
        return

    def miss(distances: np.ndarray) -> float:
        return float(np.median(np.abs(distances / true - 1)))

    plain = miss(np.sqrt(squared(graph, given)))
    if plain > ROUNDING and miss(np.sqrt(given)) < plain / 4:
        cause, cure = "are squared Euclidean ones, as faiss gives them", "pass their square roots"
    elif plain > TOLERANCE:
        cause = f"differ from the {graph.metric} distances of X, typically by {plain:.0%}"
        cure = "pass distances, not similarities, for the same rows, columns and metric as X"
    else:
        return
    warn(SparsetcWarning(f"the graph's distances {cause}", cure))
