"""`Panel`: the default candidates that earned a weight, as far as new rows need them."""

from dataclasses import dataclass

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix, stored_like
from sparsetc.graph._graph import NeighborGraph, edges_of
from sparsetc.heads._head import Head, in_blocks
from sparsetc.model._features import N_NEIGHBORS
from sparsetc.model._space import Space
from sparsetc.regularizers._alpha import local_weights
from sparsetc.regularizers._base import weighted_scores


@dataclass(frozen=True, eq=False)
class Panel:
    """A row's scores are the weighted sum of the `heads`, which read X, and of `on_graph`.

    `on_graph` holds all the rest, for the fitted rows. A new row gets it from them by eq. 13.
    """

    shares: dict[str, float]
    heads: list[tuple[float, Head]]
    on_graph: Array
    converged: bool
    n_iter: int
    width = N_NEIGHBORS

    def extend(self, space: Space, rows: Matrix, neighbors: NeighborGraph) -> Array:
        rows = stored_like(rows, space.X)
        edges = edges_of(neighbors, space.n_rows)
        weights = local_weights(space.X, rows, edges, 1.0, relative=True)
        return self.add_heads(rows, weighted_scores(weights, self.on_graph).astype(np.float64))

    def add_heads(self, rows: Matrix, scores: Array) -> Array:
        def total(block: Matrix) -> Array:
            parts = [weight * head.scores(block) for weight, head in self.heads]
            return np.sum(parts, axis=0)

        return in_blocks(total, rows, None, scores) if self.heads else scores
