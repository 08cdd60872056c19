"""What the regularizers share: checks of their input, and the two ways of predicting new rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, cast

from sklearn.base import BaseEstimator

from sparsetc._runtime.checks import check_choice, check_count
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, Matrix, as_matrix, in_metric, stored_like
from sparsetc.graph._graph import NEIGHBORHOODS, NeighborGraph, check_graph, edges_of
from sparsetc.graph._lists import first
from sparsetc.linalg._global import GlobalForm
from sparsetc.linalg._sparse import SparseForm
from sparsetc.regularizers._penalty import Penalty


class Regularizer(BaseEstimator, ABC):
    n_neighbors: int

    @abstractmethod
    def check_parameters(self) -> None:
        """Refuse bad parameters. Estimators call this before they search for neighbours."""

    def _rows(self, X: Any, graph: NeighborGraph | None) -> Matrix:
        if X is None:
            raise InputError(f"{type(self).__name__} needs X; on a graph alone, use AutoClassifier")
        X = as_matrix(X)
        return X if graph is None else in_metric(X, check_graph(graph, X.shape[0]).metric)


class GraphRegularizer(Regularizer):
    neighborhood: str

    def check_parameters(self) -> None:
        check_count("n_neighbors", self.n_neighbors)
        check_choice("neighborhood", self.neighborhood, NEIGHBORHOODS)


class LocalModel(GraphRegularizer):
    """A model of the form of eq. 13."""

    @abstractmethod
    def _weights(self, X: Matrix, Q: Matrix, edges: Any) -> Any:
        """α for each row of Q, on its `edges` into X."""

    def penalty(self, X: Any, graph: NeighborGraph) -> Penalty:
        """R = (I − A)ᵀ(I − A) of eq. 16, kept factored."""
        self.check_parameters()
        X = self._rows(X, check_graph(graph))
        weights = self._weights(X, X, graph.tocsr(self.n_neighbors, neighborhood=self.neighborhood))
        weights.eliminate_zeros()
        return Penalty(SparseForm(weights, factored=True))

    def extend(
        self, penalty: Penalty, X: Matrix, scores: Array, X_new: Matrix, neighbors: NeighborGraph
    ) -> Array:
        """The scores of new rows by eq. 13. `neighbors` lists their nearest rows of X."""
        edges = edges_of(first(neighbors, self.n_neighbors), X.shape[0])
        return weighted_scores(self._weights(X, stored_like(X_new, X), edges), scores)


class GlobalModel(Regularizer):
    """A model of the form of eq. 17, which needs no neighbours."""

    n_neighbors = 0
    reg: float

    @abstractmethod
    def _forms(self, X: Matrix) -> Callable[[float], GlobalForm]: ...

    def penalty(self, X: Any, graph: NeighborGraph | None = None) -> Penalty:
        """R = (I − A)ᵀ(I − A) with the A of eq. 18. A graph gives only its metric."""
        self.check_parameters()
        return self.penalty_family(self._rows(X, graph))(self.reg)

    def penalty_family(self, X: Matrix) -> Callable[[float], Penalty]:
        """The penalty for any `reg`, from one decomposition."""
        forms = self._forms(self._rows(X, None))
        return lambda reg: Penalty(forms(reg))

    def extend(
        self, penalty: Penalty, X: Matrix, scores: Array, X_new: Matrix, neighbors: Any
    ) -> Array:
        """The scores of new rows, by eq. 17's fit to `scores`."""
        return cast(GlobalForm, penalty.form).predict(scores, stored_like(X_new, X))


def weighted_scores(weights: Any, scores: Array) -> Array:
    """weights @ scores. SciPy would first convert all the scores to the weights' type."""
    return weights.astype(scores.dtype, copy=False) @ scores
