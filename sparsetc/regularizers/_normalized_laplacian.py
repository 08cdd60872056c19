"""NLap-Reg."""

from typing import Any, cast

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc.graph._graph import NeighborGraph
from sparsetc.graph._lists import first
from sparsetc.graph._weighted import WeightedGraph
from sparsetc.regularizers._affinity import AffinityForm, AffinityModel, inverse_or_zero
from sparsetc.regularizers._base import weighted_scores
from sparsetc.regularizers._penalty import Penalty


class NormalizedLaplacian(AffinityModel):
    """As `Laplacian`, whose parameters it takes, with R = I − D^(−1/2) W D^(−1/2) (eq. 7, 8)."""

    def penalty(self, X: Any, graph: NeighborGraph | WeightedGraph) -> Penalty:
        """L_n of eq. 7. X may be None, and a `WeightedGraph` is W itself."""
        W = self._affinities(X, graph)
        degrees = W.sum(axis=1)
        roots = np.sqrt(degrees)
        W.data /= np.repeat(roots, np.diff(W.indptr)) * roots[W.indices]
        return Penalty(AffinityForm(sp.eye_array(len(roots), format="csr") - W, degrees))

    def extend(
        self, penalty: Penalty, X: Matrix, scores: Array, X_new: Matrix, neighbors: NeighborGraph
    ) -> Array:
        """The scores of new rows by eq. 20. `neighbors` lists their nearest rows of X."""
        W = self._one_way(first(neighbors, self.n_neighbors), len(scores))
        degrees = cast(AffinityForm, penalty.form).degrees
        own, theirs = (inverse_or_zero(np.sqrt(d)) for d in (W.sum(axis=1), degrees))
        return weighted_scores(own @ W @ theirs, scores)
