"""`Member`: one regularizer's solution of eq. 3 for one set of labels."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, Matrix, widened
from sparsetc._runtime.notices import NotConverged, warn
from sparsetc.graph._graph import NeighborGraph
from sparsetc.graph._lists import first
from sparsetc.linalg._form import Form
from sparsetc.linalg._global import GlobalForm
from sparsetc.linalg._system import Anchors, Settings, Solution, System
from sparsetc.model._labels import Labels
from sparsetc.model._settling import Decisions
from sparsetc.model._space import Space
from sparsetc.regularizers._affinity import AffinityModel
from sparsetc.regularizers._base import GlobalModel
from sparsetc.regularizers._penalty import Penalty
from sparsetc.selection._leave_one_out import LeaveOneOut, Request, from_forces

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
    def width(self) -> int:
        """The neighbours that it needs; 0 for a model with no graph."""
        return int(self.regularizer.n_neighbors or 0)

    def anchors(self, rows: Array) -> Anchors:
        C_u = self.C_unlabeled or min(AUTO_C_UNLABELED, AUTO_C_UNLABELED * self.C)
        return Anchors(rows, self.C, C_u, holds_traps=not self.C_unlabeled)


class Member:
    """The penalty and the system are made on demand, since a saved model holds neither."""

    def __init__(
        self, recipe: Recipe, space: Space, labels: Labels, penalty: Penalty | None = None
    ) -> None:
        self.recipe, self.space, self.labels = recipe, space, labels
        self.solution: Solution | None = None
        self._penalty = penalty
        self._system: System | None = None

    @property
    def penalty(self) -> Penalty:
        if self._penalty is None:
            self._penalty = make_penalty(self.recipe.regularizer, self.space)
        return self._penalty

    @property
    def form(self) -> Form:
        return self.penalty.form

    @property
    def is_global(self) -> bool:
        """Whether leave-one-out is far cheaper than scores for all rows."""
        return isinstance(self.form, GlobalForm)

    @property
    def system(self) -> System:
        if self._system is None:
            self._system = self.form.system(self.anchors(), self.recipe.settings)
        return self._system

    @property
    def reached(self) -> Array:
        return self.form.reached(self.labels.rows)

    @property
    def converged(self) -> bool:
        return self.solution is not None and self.solution.converged

    def anchors(self) -> Anchors:
        return self.recipe.anchors(self.labels.rows)

    def with_labels(self, labels: Labels) -> Self:
        """A new member on the same penalty, which leaves this one whole if its solve fails."""
        return type(self)(self.recipe, self.space, labels, self.penalty)

    def scores(self) -> Array:
        """f for all rows, which is solved for if it is not at hand."""
        if self.solution is None or self.solution.scores is None:
            return self.solve()
        return self.solution.scores

    def solve(self, start: Array | None = None) -> Array:
        """Eq. 3, for one class against all. Returns the scores."""
        targets = self.labels.targets()
        if targets.shape[1] == 2:
            start = None if start is None else start[:, 1:]
            half = self.system.solve(targets[:, 1:], start, Decisions)
            scores, forces = (np.hstack([0 - part, part]) for part in half.parts())
            self.solution = replace(half, scores=scores, forces=forces)
        elif self.recipe.settings.tol is not None:
            self.solution = self.system.solve(targets, start, Decisions)
        else:
            # In ±1 columns the −1 that they all share would dominate the residual.
            self.solution = self.system.solve((targets + 1) / 2, _to_shares(start), Decisions)
            for part in self.solution.parts():
                total = part.sum(axis=1, keepdims=True)
                part *= 2
                part -= total
        return self.scores()

    def release(self, *, scores: bool = False) -> None:
        """Free the system, and if asked, the scores."""
        self._system = None
        if scores and self.solution is not None:
            self.solution = replace(self.solution, scores=None)

    def leave_one_out(self, request: Request) -> LeaveOneOut:
        """Eq. 24. It needs only the forces, so a member that is not yet solved gets no scores."""
        targets = self.labels.targets()
        if self.solution is None:
            self.solution = Solution(None, *self.system.forces(targets))
        elif self.solution.rough:
            forces, converged = self.system.forces(targets, self.solution.scores)
            if not converged:
                warn(NotConverged("the solve for leave-one-out did not converge", "raise max_iter"))
            self.solution = replace(self.solution, forces=forces, rough=not converged)
        return from_forces(self.system, self.form, targets, self.solution.forces, request)

    def extend(self, rows: Matrix, neighbors: NeighborGraph | None) -> Array:
        """The scores of new rows."""
        regularizer, width = self.recipe.regularizer, self.recipe.width
        if not hasattr(regularizer, "extend"):
            raise TypeError(
                f"{type(regularizer).__name__} has no extend method, so it cannot predict new "
                "rows; the fitted rows' classes are in transduction_"
            )
        own = first(neighbors, width) if neighbors and width else None
        X, rows = _readable_by(regularizer, self.space.X), _readable_by(regularizer, rows)
        scores = np.asarray(regularizer.extend(self.penalty, X, self.scores(), rows, own))
        if scores.shape != (wanted := (rows.shape[0], len(self.labels.classes))):
            raise InputError(f"extend must return the shape {wanted}, got {scores.shape}")
        return scores

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_system": None}


def _to_shares(scores: Array | None) -> Array | None:
    """u from f = 2u − Σu."""
    if scores is None:
        return None
    return (scores + scores.sum(axis=1, keepdims=True) / (2 - scores.shape[1])) / 2


def _readable_by(regularizer: AnyRegularizer, X: Matrix) -> Matrix:
    """A user's own regularizer is promised an ordinary array."""
    return X if type(regularizer).__module__.startswith("sparsetc.") else widened(X)


def follows_edges(regularizer: AnyRegularizer) -> bool:
    """Whether it takes a `WeightedGraph` in place of the neighbours."""
    return isinstance(regularizer, AffinityModel)


def make_penalty(regularizer: AnyRegularizer, space: Space) -> Penalty:
    graph = space.network if space.network and follows_edges(regularizer) else space.graph
    penalty = regularizer.penalty(_readable_by(regularizer, space.X), graph)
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


def members_of(recipes: list[Recipe], space: Space, labels: Labels) -> Iterator[Member]:
    """For recipes with one `sharing_key`: they share a penalty, or at least a decomposition."""
    models = [r.regularizer for r in recipes if isinstance(r.regularizer, GlobalModel)]
    if models:
        family = models[0].penalty_family(space.X)
        penalties = (family(model.reg) for model in models)
    else:
        shared = make_penalty(recipes[0].regularizer, space)
        penalties = (shared for _ in recipes)
    return (Member(r, space, labels, p) for r, p in zip(recipes, penalties, strict=True))


def sharing_key(regularizer: AnyRegularizer) -> Hashable:
    """Only plain values are compared, since others may print alike and yet differ."""
    if not hasattr(regularizer, "get_params"):
        return id(regularizer)
    parameters = regularizer.get_params(deep=False)
    if isinstance(regularizer, GlobalModel):
        del parameters["reg"]
    values = parameters.values()
    return type(regularizer), *(v if np.isscalar(v) or v is None else id(v) for v in values)
