"""Lap-Reg."""

from typing import Any

import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc.graph._graph import NeighborGraph
from sparsetc.graph._lists import first
from sparsetc.graph._weighted import WeightedGraph
from sparsetc.regularizers._affinity import AffinityForm, AffinityModel, inverse_or_zero
from sparsetc.regularizers._base import weighted_scores
from sparsetc.regularizers._penalty import Penalty


class Laplacian(AffinityModel):
    """Neighbours should have similar scores: R = D − W (eq. 4 to 6).

    Parameters
    ----------
    n_neighbors : int
    bandwidth : float or "auto"
        γ in exp(−d²/γ). "auto" gives each row a quarter of the squared distance to its farthest
        neighbour.
    neighborhood : {"union", "mutual", "directed"}
        W must be symmetric, so these take the larger, the smaller and the mean of w_ij and w_ji.
    """

    def penalty(self, X: Any, graph: NeighborGraph | WeightedGraph) -> Penalty:
        """L of eq. 4. X may be None, and a `WeightedGraph` is W itself."""
        W = self._affinities(X, graph)
        degrees = W.sum(axis=1)
        return Penalty(AffinityForm(sp.diags_array(degrees, format="csr") - W, degrees))

    def extend(
        self, penalty: Penalty, X: Matrix, scores: Array, X_new: Matrix, neighbors: NeighborGraph
    ) -> Array:
        """The scores of new rows by eq. 19. `neighbors` lists their nearest rows of X."""
        W = self._one_way(first(neighbors, self.n_neighbors), len(scores), rescale=True)
        return weighted_scores(inverse_or_zero(W.sum(axis=1)) @ W, scores)
