"""A local model on the first principal components, for clusters that noise hides from kNN."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix, stored_like
from sparsetc.graph._index import Index
from sparsetc.linalg._form import Form
from sparsetc.linalg._wide import Centred
from sparsetc.regularizers._base import Regularizer
from sparsetc.regularizers._global_linear import linear_spectrum
from sparsetc.regularizers._local_linear import LocalLinear
from sparsetc.regularizers._penalty import Penalty

MOST_DECOMPOSED = 500  # beyond this, Lanczos finds a few components faster


class PrincipalLocalLinear(Regularizer):
    """It searches its own graph, of `width` neighbours, and so asks for none."""

    n_neighbors = 0

    def __init__(self, n_components: int = 5, width: int = 20) -> None:
        self.n_components = n_components
        self.width = width

    def check_parameters(self) -> None:
        """Only version 1 files of AutoClassifier hold this model."""

    def penalty(self, X: Any, graph: Any = None) -> Penalty:
        X = self._rows(X, graph)
        combine: Callable[[Matrix, Array], Array]
        if min(X.shape) <= MOST_DECOMPOSED:
            spectrum = linear_spectrum(X)
            combine, axes = spectrum.combine, np.eye(len(spectrum.squares), self.n_components)
        else:
            centred = Centred(X)
            combine, axes = centred.of_rows, centred.principal_axes(self.n_components)[1]
        index = Index(np.ascontiguousarray(combine(X, axes)), "euclidean", seed=0)
        local = LocalLinear(self.width).penalty(index.X, index.graph(self.width))
        return _PrincipalPenalty(local.form, combine, axes, index)

    def extend(
        self, penalty: "_PrincipalPenalty", X: Matrix, scores: Array, X_new: Matrix, neighbors: None
    ) -> Array:
        points = np.ascontiguousarray(penalty.combine(stored_like(X_new, X), penalty.axes))
        nearest = penalty.index.query(points, self.width)
        return LocalLinear(self.width).extend(penalty, penalty.index.X, scores, points, nearest)


@dataclass(eq=False, repr=False)
class _PrincipalPenalty(Penalty):
    """`combine(rows, axes)` projects rows into the space that `index` holds."""

    form: Form
    combine: Callable[[Matrix, Array], Array]
    axes: Array
    index: Index
