"""One regularizer's model of one data set: its penalty, its system and its solution."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sparsetc._runtime.checks import warn
from sparsetc._runtime.matrix import Array, Matrix, widened
from sparsetc.estimators._data import Data
from sparsetc.estimators._labels import Labels
from sparsetc.graph._graph import NeighborGraph
from sparsetc.linalg._penalty import Penalty
from sparsetc.linalg._system import Anchors, Settings, Solution, System
from sparsetc.selection._leave_one_out import LeaveOneOut, Request, from_forces

# The paper's 1e-6 pulls f to zero far from the labels of a large graph, and 0 leaves R singular.
AUTO_C_UNLABELED = 1e-12


@dataclass(frozen=True)
class Recipe:
    """A `C_unlabeled` of None is "auto"."""

    regularizer: Any
    C: float = 10.0
    C_unlabeled: float | None = None
    settings: Settings = Settings()  # noqa: RUF009  (frozen)

    @property
    def width(self) -> int:
        return int(self.regularizer.n_neighbors or 0)

    def anchors(self, rows: Array) -> Anchors:
        C_u = self.C_unlabeled or min(AUTO_C_UNLABELED, AUTO_C_UNLABELED * self.C)
        return Anchors(rows, self.C, C_u, holds_traps=not self.C_unlabeled)


class Member:
    """The penalty and the system are made on demand, since a saved model holds neither."""

    labels: Labels
    solution: Solution

    def __init__(self, recipe: Recipe, data: Data, penalty: Penalty | None = None) -> None:
        self.recipe, self.data = recipe, data
        self._penalty = penalty
        self._system: System | None = None

    @property
    def penalty(self) -> Penalty:
        if self._penalty is None:
            self._penalty = make_penalty(self.recipe.regularizer, self.data)
        return self._penalty

    @property
    def system(self) -> System:
        if self._system is None:
            self._system = self.penalty._system(self._anchors(), self.recipe.settings)
        return self._system

    @property
    def reached(self) -> Array:
        return self.penalty._reached(self.labels.rows)

    @property
    def solved(self) -> bool:
        """False after `solve(scores=False)` and after `release(scores=True)`."""
        return hasattr(self, "solution") and self.solution.scores.size > 0

    def with_labels(self, labels: Labels) -> "Member":
        """A new member on the same penalty, which leaves this one whole if its solve fails."""
        member = type(self)(self.recipe, self.data, self.penalty)
        member.labels = labels
        return member

    def solve(self, start: Array | None = None, *, scores: bool = True) -> None:
        """Eq. 3, for one class against all."""
        targets = self.labels.targets()
        if not scores:
            forces, converged = self.system.forces(targets)
            self.solution = Solution(np.empty((0, targets.shape[1])), forces, converged)
        elif targets.shape[1] == 2:
            half = self.system.solve(targets[:, 1:], None if start is None else start[:, 1:])
            mirrored = (np.hstack([0 - part, part]) for part in (half.scores, half.forces))
            self.solution = replace(half, scores=next(mirrored), forces=next(mirrored))
        elif self.recipe.settings.tol is not None:
            self.solution = self.system.solve(targets, start)
        else:
            # In ±1 columns the −1 that they all share would dominate the residual.
            self.solution = self.system.solve((targets + 1) / 2, _to_shares(start))
            for part in (self.solution.scores, self.solution.forces):
                total = part.sum(axis=1, keepdims=True)
                part *= 2
                part -= total

    def release(self, *, scores: bool = False) -> None:
        """Free the system, and if asked, the scores."""
        self._system = None
        if scores and self.solved:
            self.solution = replace(self.solution, scores=self.solution.scores[:0].copy())

    def leave_one_out(self, request: Request) -> LeaveOneOut:
        targets, forces = self.labels.targets(), self.solution.forces
        if self.solution.rough:
            forces, converged = self.system.forces(
                targets, self.solution.scores if self.solved else None
            )
            if not converged:
                warn(
                    "the solve for leave-one-out did not converge; raise max_iter",
                    ConvergenceWarning,
                )
            self.solution = replace(self.solution, forces=forces, rough=not converged)
        return from_forces(self.system, self.penalty, targets, forces, request)

    def extend(self, rows: Matrix, neighbors: NeighborGraph | None) -> Array:
        regularizer = self.recipe.regularizer
        if not hasattr(regularizer, "extend"):
            raise TypeError(
                f"{type(regularizer).__name__} has no extend method, so it cannot predict new "
                "rows; the fitted rows' classes are in transduction_"
            )
        own = neighbors._first(self.recipe.width) if neighbors and self.recipe.width else None
        X, rows = _readable_by(regularizer, self.data.X), _readable_by(regularizer, rows)
        scores = np.asarray(regularizer.extend(self.penalty, X, self.solution.scores, rows, own))
        if scores.shape != (wanted := (rows.shape[0], len(self.labels.classes))):
            raise ValueError(f"extend must return the shape {wanted}, got {scores.shape}")
        return scores

    def _anchors(self) -> Anchors:
        return self.recipe.anchors(self.labels.rows)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_system": None}


def _to_shares(scores: Array | None) -> Array | None:
    """u from f = 2u − Σu."""
    if scores is None:
        return None
    return (scores + scores.sum(axis=1, keepdims=True) / (2 - scores.shape[1])) / 2


def _readable_by(regularizer: Any, X: Matrix) -> Matrix:
    """A user's own regularizer is promised an ordinary array."""
    return X if type(regularizer).__module__.startswith("sparsetc.") else widened(X)


def make_penalty(regularizer: Any, data: Data) -> Penalty:
    penalty = regularizer.penalty(_readable_by(regularizer, data.X), data.graph)
    name, n_rows = type(regularizer).__name__, data.n_rows
    if not isinstance(penalty, Penalty):
        raise TypeError(
            f"{name}.penalty must return a Penalty, got {type(penalty).__name__}; wrap the matrix "
            "with Penalty.from_weights(A) or Penalty.from_matrix(R)"
        )
    if penalty._n_rows != n_rows:
        raise ValueError(
            f"{name}.penalty has {penalty._n_rows:,} rows, but the data has {n_rows:,}"
        )
    return penalty


def members_of(recipes: list[Recipe], data: Data) -> Iterator[Member]:
    """For recipes with one `sharing_key`: they share a penalty, or at least a decomposition."""
    first = recipes[0].regularizer
    if hasattr(first, "_family"):
        family = first._family(first._rows(data.X, None))
        return (Member(recipe, data, family(recipe.regularizer.reg)) for recipe in recipes)
    penalty = make_penalty(first, data)
    return (Member(recipe, data, penalty) for recipe in recipes)


def sharing_key(regularizer: Any) -> Any:
    """Only plain values are compared, since others may print alike and yet differ."""
    if not hasattr(regularizer, "get_params"):
        return id(regularizer)
    parameters = regularizer.get_params(deep=False)
    if hasattr(regularizer, "_family"):
        del parameters["reg"]
    plain = (
        value if np.isscalar(value) or value is None else id(value) for value in parameters.values()
    )
    return type(regularizer), *plain
