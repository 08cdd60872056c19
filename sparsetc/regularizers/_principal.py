"""A local model on the first principal components, for clusters that noise hides from kNN."""

from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix, stored_like
from sparsetc.graph._index import Index
from sparsetc.linalg._penalty import Penalty
from sparsetc.linalg._wide import Centred
from sparsetc.regularizers._base import Regularizer
from sparsetc.regularizers._global_linear import linear_spectrum
from sparsetc.regularizers._local_linear import LocalLinear

MOST_DECOMPOSED = 500  # beyond this, Lanczos finds a few components faster


class PrincipalLocalLinear(Regularizer):
    """It searches its own graph, of `width` neighbours, and so asks for none."""

    n_neighbors = 0

    def __init__(self, n_components: int = 5, width: int = 20) -> None:
        self.n_components = n_components
        self.width = width

    def _check(self) -> None:
        """Only AutoClassifier makes this model."""

    def penalty(self, X: Any, graph: Any = None) -> Penalty:
        X = self._rows(X, graph)
        if min(X.shape) <= MOST_DECOMPOSED:
            spectrum = linear_spectrum(X)
            project = _Projection(
                spectrum.combine, np.eye(len(spectrum.squares), self.n_components)
            )
        else:
            centred = Centred(X)
            project = _Projection(centred.of_rows, centred.principal_axes(self.n_components)[1])
        index = Index(project(X), "euclidean", seed=0)
        penalty: Any = LocalLinear(self.width).penalty(index.X, index.graph(self.width))
        penalty._principal = project, index
        return penalty

    def extend(
        self, penalty: Any, X: Matrix, scores: Array, X_new: Matrix, neighbors: Any
    ) -> Array:
        project, index = penalty._principal
        new_points = project(stored_like(X_new, X))
        nearest = index.query(new_points, self.width)
        return LocalLinear(self.width).extend(penalty, index.X, scores, new_points, nearest)


class _Projection:
    def __init__(self, combine: Any, axes: Array) -> None:
        self.combine, self.axes = combine, axes

    def __call__(self, rows: Matrix) -> Array:
        return np.ascontiguousarray(self.combine(rows, self.axes))
