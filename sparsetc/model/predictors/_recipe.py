"""`Recipe`: a regularizer, with the weights and the solver of eq. 3."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone

from sparsetc._runtime.checks import check_choice, check_count, check_positive, is_auto
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, Matrix, widened
from sparsetc.linalg._system import SOLVERS, Anchors, Settings
from sparsetc.model._space import Space
from sparsetc.regularizers._affinity import AffinityModel
from sparsetc.regularizers._base import GlobalModel, Regularizer
from sparsetc.regularizers._penalty import Penalty

# The paper's 1e-6 pulls f to zero far from the labels of a large graph, and 0 leaves R singular.
AUTO_C_UNLABELED = 1e-12


class AnyRegularizer(Protocol):
    """Ours, or a user's own. To predict new rows it also needs `extend`."""

    n_neighbors: int

    def penalty(self, X: Any, graph: Any) -> Penalty: ...


@dataclass(frozen=True)
class Recipe:
    """A `C_unlabeled` of None is "auto"."""

    regularizer: AnyRegularizer
    C: float = 10.0
    C_unlabeled: float | None = None
    settings: Settings = Settings()  # noqa: RUF009  (frozen)

    @property
    def n_neighbors(self) -> int:
        """0 for a model with no graph."""
        return int(self.regularizer.n_neighbors or 0)

    def anchors(self, rows: Array) -> Anchors:
        C_u = self.C_unlabeled or min(AUTO_C_UNLABELED, AUTO_C_UNLABELED * self.C)
        return Anchors(rows, self.C, C_u, holds_traps=not self.C_unlabeled)


def checked_settings(solver: Any, tol: Any, max_iter: Any) -> Settings:
    return Settings(
        check_choice("solver", solver, SOLVERS),
        None if is_auto(tol) else check_positive("tol, unless it is 'auto',", tol),
        None if max_iter is None else check_count("max_iter", max_iter),
    )


def checked_regularizer(regularizer: Any) -> AnyRegularizer:
    """The regularizer; a copy if it has parameters, which may be changed after the fit."""
    whole = hasattr(regularizer, "n_neighbors") and callable(getattr(regularizer, "penalty", None))
    if not whole or isinstance(regularizer, type):
        raise TypeError(
            "regularizer must be an object with n_neighbors and penalty(X, graph), such as "
            f"sparsetc.regularizers.LocalLinear(); got {regularizer!r}"
        )
    if isinstance(regularizer, Regularizer):
        regularizer.check_parameters()
    elif regularizer.n_neighbors:
        check_count("n_neighbors", regularizer.n_neighbors)
    return clone(regularizer) if hasattr(regularizer, "get_params") else regularizer


def readable_by(regularizer: AnyRegularizer, X: Matrix) -> Matrix:
    """X as the regularizer takes it. A user's own is promised an ordinary array."""
    return X if type(regularizer).__module__.startswith("sparsetc.") else widened(X)


def follows_edges(regularizer: AnyRegularizer) -> bool:
    """Whether it takes a `WeightedGraph` in place of the neighbours."""
    return isinstance(regularizer, AffinityModel)


def make_penalty(regularizer: AnyRegularizer, space: Space) -> Penalty:
    graph = space.network if space.network and follows_edges(regularizer) else space.graph
    penalty = regularizer.penalty(readable_by(regularizer, space.X), graph)
    name = type(regularizer).__name__
    if not isinstance(penalty, Penalty):
        raise TypeError(
            f"{name}.penalty must return a Penalty, got {type(penalty).__name__}; wrap the matrix "
            "with Penalty.from_weights(A) or Penalty.from_matrix(R)"
        )
    if penalty.form.n_rows != space.n_rows:
        raise InputError(
            f"{name}.penalty has {penalty.form.n_rows:,} rows, but the data has {space.n_rows:,}"
        )
    return penalty


def sharing_key(regularizer: AnyRegularizer) -> Hashable:
    """A key that is equal for regularizers that can share a penalty or a decomposition.

    Only plain values are compared, since others may print alike and yet differ.
    """
    if not hasattr(regularizer, "get_params"):
        return id(regularizer)
    parameters = regularizer.get_params(deep=False)
    if isinstance(regularizer, GlobalModel):
        del parameters["reg"]
    values = parameters.values()
    return type(regularizer), *(v if np.isscalar(v) or v is None else id(v) for v in values)
