"""`Index`: the rows of X, arranged once for any number of searches."""

from sparsetc._runtime.matrix import Array, Matrix, stored_like
from sparsetc.graph._graph import NeighborGraph
from sparsetc.graph._search import build_graph, nearest_rows


class Index:
    """X is already checked, and in the metric."""

    def __init__(self, X: Matrix, metric: str, seed: int) -> None:
        self.X, self.metric, self.seed = X, metric, seed

    def graph(self, k: int) -> NeighborGraph:
        """Each row's k nearest other rows."""
        return build_graph(self.X, k, self.metric, self.seed)

    def query(self, rows: Matrix, k: int, members: Array | None = None) -> NeighborGraph:
        """For each new row, its k nearest among the rows `members` of X, or among all of them."""
        return nearest_rows(self.X, stored_like(rows, self.X), k, self.metric, members)
