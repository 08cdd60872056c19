"""Write a regularizer: each row's score should be a weighted mean of its neighbours' scores.

    python examples/own_regularizer.py [--rows N]

With those weights as the rows of A, the penalty is R = (I − A)ᵀ(I − A). The solvers, leave-one-out
and calibration then work as they do for the built-in regularizers.
"""

import argparse
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import make_moons
from sparsetc import NeighborGraph, TransductiveClassifier, leave_one_out
from sparsetc.regularizers import Penalty


class RankWeighted:
    """The j-th nearest neighbour counts in proportion to 1 / √j."""

    n_neighbors = 15

    def penalty(self, X: Any, graph: NeighborGraph) -> Penalty:
        return Penalty.from_weights(self.weights(graph, X.shape[0]))

    def extend(
        self, penalty: Penalty, X: Any, scores: Any, X_new: Any, neighbors: NeighborGraph
    ) -> Any:
        """The scores of new rows. Only `predict` needs this."""
        return self.weights(neighbors, X.shape[0]) @ scores

    def weights(self, graph: NeighborGraph, n_fitted: int) -> sp.csr_array:
        nearest = graph.indices[:, : self.n_neighbors]
        rows, ranks = np.nonzero(nearest >= 0)  # -1 pads a row that has fewer neighbours
        weights = 1 / np.sqrt(ranks + 1)
        weights /= np.bincount(rows, weights)[rows]
        return sp.csr_array((weights, (rows, nearest[rows, ranks])), (len(nearest), n_fitted))


parser = argparse.ArgumentParser(description="Label two moons with a regularizer of one's own.")
parser.add_argument("--rows", type=int, default=20_000)
X, truth = make_moons(parser.parse_args().rows, noise=0.08, random_state=0)
y = np.where(np.arange(len(X)) < 20, truth, -1)

model = TransductiveClassifier(RankWeighted(), random_state=0).fit(X, y)

print(f"{len(X):,} points, 20 of them labelled")
print(f"accuracy: {np.mean(model.transduction_[20:] == truth[20:]):.1%}")
print(f"expected from leave-one-out: {1 - leave_one_out(model).error:.1%}")
print(f"on new points: {model.score(*make_moons(500, noise=0.08, random_state=1)):.1%}")
