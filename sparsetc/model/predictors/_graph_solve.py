"""`GraphSolve`: one regularizer's solution of eq. 3 for one set of targets."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.notices import NotConvergedWarning, warn
from sparsetc._runtime.saved import State, is_shaped, require
from sparsetc.graph._graph import NeighborGraph
from sparsetc.graph._lists import first
from sparsetc.linalg._form import Form
from sparsetc.linalg._global import GlobalForm
from sparsetc.linalg._system import Anchors, Solution, System
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.predictors._base import Convergence, Predictor, Withheld
from sparsetc.model.predictors._recipe import Recipe, checked_settings, make_penalty, readable_by
from sparsetc.regularizers._base import GlobalModel
from sparsetc.regularizers._penalty import Penalty
from sparsetc.selection._leave_one_out import LeaveOneOut, Request, from_forces

FEWEST_FOLDS, MOST_FOLDS, MANY_ROWS = 4, 10, 60_000  # each fold of groups is one more solve


class GraphSolve(Predictor, kind="graph-solve"):
    """The penalty R and the system R + C are made on demand, since a saved model holds neither.

    `seed` is for the probes of leave-one-out.
    """

    def __init__(
        self,
        recipe: Recipe,
        space: Space,
        targets: Targets,
        seed: int,
        penalty: Penalty | None = None,
    ) -> None:
        self.recipe, self.space, self.targets, self.seed = recipe, space, targets, seed
        self.solution: Solution | None = None
        self.known_withheld: Array | None = None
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
        return self.form.reached(self.targets.rows)

    @property
    def n_neighbors(self) -> int:
        return self.recipe.n_neighbors

    @property
    def keeps_labels(self) -> bool:
        return bool(np.isinf(self.recipe.C))

    @property
    def surest_score(self) -> float:
        """Beyond the targets' ±1, a local model extrapolates, and a global one is merely sure."""
        return 1.0 if self.n_neighbors else np.inf

    @property
    def convergence(self) -> Convergence:
        solution = self.solution
        return (
            Convergence(solution.converged, solution.n_iter) if solution else Convergence(False, 0)
        )

    def anchors(self) -> Anchors:
        return self.recipe.anchors(self.targets.rows)

    def with_targets(self, targets: Targets) -> Self:
        """An unsolved copy on the same penalty, so that this one stays whole if that one fails."""
        return type(self)(self.recipe, self.space, targets, self.seed, self.penalty)

    def solve(self, start: Array | None = None) -> Array:
        """f of eq. 3 for all rows, solved from any earlier scores `start`."""
        until_settled = self.recipe.settings.tol is None
        self.solution = self.targets.solve(self.system, start, until_settled=until_settled)
        return self.solved()

    def solved(self) -> Array:
        """f for all rows, which is solved for only if it is not at hand."""
        if self.solution is None or self.solution.scores is None:
            return self.solve()
        return self.solution.scores

    def scores(self, rows: Array | slice) -> Array:
        return self.solved()[rows]

    def cross_validate(self) -> Withheld:
        if self.known_withheld is None:
            self.known_withheld = self._withheld_scores()
        return Withheld(self.targets.rows, self.known_withheld)

    def _withheld_scores(self) -> Array:
        return self.leave_one_out(Request(seed=self.seed, decisions=False)).scores

    def scores_to_judge(self) -> Array:
        """The labels' withheld scores, as exact as weighing this among candidates needs."""
        method = "auto" if self.system.exact_is_cheap() else "stochastic"
        return self.leave_one_out(Request(method, seed=self.seed, decisions=False)).scores

    def release(self, *, scores: bool = False) -> None:
        """Free the system, and if asked, the scores."""
        self._system = None
        if scores and self.solution is not None:
            self.solution = replace(self.solution, scores=None)

    def leave_one_out(self, request: Request) -> LeaveOneOut:
        """Eq. 24; but a label that has others in its group is scored by a solve without them."""
        result, targets = self._each_alone(request), self.targets
        units = targets.units
        if not (is_shared := np.bincount(units)[units] > 1).any():
            return result
        n_folds = FEWEST_FOLDS if self.space.n_rows > MANY_ROWS else MOST_FOLDS
        n_folds = len(units) if request.method == "exact" else n_folds
        folds, scores = np.where(is_shared, targets.folds(n_folds, self.seed), -1), result.scores
        scores[is_shared] = 0
        for fold in np.unique(folds[folds >= 0]):
            without = self.with_targets(targets.subset(folds != fold))
            scores[folds == fold] = without.solve()[targets.rows[folds == fold]]
            if not without.convergence.converged:
                problem = "a solve that withholds a group did not converge"
                warn(NotConvergedWarning(problem, "raise max_iter"))
        return replace(result, doubtful=result.doubtful & ~is_shared)

    def _each_alone(self, request: Request) -> LeaveOneOut:
        """Eq. 24. It needs only the forces, so it does not solve for all rows' scores."""
        targets = self.targets.columns()
        if self.solution is None:
            self.solution = Solution(None, *self.system.forces(targets))
        elif self.solution.rough:
            forces, converged = self.system.forces(targets, self.solution.scores)
            if not converged:
                warn(
                    NotConvergedWarning(
                        "the solve for leave-one-out did not converge", "raise max_iter"
                    )
                )
            self.solution = replace(self.solution, forces=forces, rough=not converged)
        return from_forces(self.system, self.form, targets, self.solution.forces, request)

    def predict(self, space: Space, rows: Matrix, neighbors: NeighborGraph | None) -> Array:
        """The scores of new rows, by the regularizer's own `extend`."""
        regularizer, width = self.recipe.regularizer, self.n_neighbors
        if not hasattr(regularizer, "extend"):
            raise TypeError(
                f"{type(regularizer).__name__} has no extend method, so it cannot predict new "
                "rows; the fitted rows' classes are in transduction_"
            )
        own = first(neighbors, width) if neighbors and width else None
        X, rows = readable_by(regularizer, self.space.X), readable_by(regularizer, rows)
        scores = np.asarray(regularizer.extend(self.penalty, X, self.solved(), rows, own))
        if scores.shape != (wanted := (rows.shape[0], self.targets.n_columns)):
            raise InputError(f"extend must return the shape {wanted}, got {scores.shape}")
        return scores

    def state(self) -> State:
        recipe = self.recipe
        return {
            "regularizer": recipe.regularizer,
            "C": recipe.C,
            "C_unlabeled": recipe.C_unlabeled,
            **vars(recipe.settings),
            "seed": self.seed,
            "solution": self.solution and vars(self.solution),
            "withheld": self.known_withheld,
        }

    @classmethod
    def from_state(cls, state: State, space: Space, targets: Targets) -> Self:
        settings = checked_settings(state["solver"], state["tol"] or "auto", state["max_iter"])
        C_u = None if state["C_unlabeled"] is None else float(state["C_unlabeled"])
        recipe = Recipe(state["regularizer"], float(state["C"]), C_u, settings)
        state["regularizer"].check_parameters()
        require(recipe.C > 0 and (C_u is None or 0 <= C_u <= recipe.C), "C")
        solve = cls(recipe, space, targets, int(state["seed"]))
        shape, solve.known_withheld = (len(targets.rows), targets.n_columns), state["withheld"]
        require(solve.seed >= 0 and is_shaped(solve.known_withheld, "f", *shape), "solution")
        if saved := state["solution"]:
            require(is_shaped(saved["scores"], "f", space.n_rows, targets.n_columns), "solution")
            require(saved["forces"].shape == shape, "solution")
            flags = {name: bool(saved[name]) for name in ("converged", "rough")}
            solve.solution = Solution(**saved | flags)
        return solve

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_system": None}


def graph_solves(
    recipes: list[Recipe], space: Space, targets: Targets, seed: int
) -> Iterator[GraphSolve]:
    """Unsolved models for recipes of one `sharing_key`. They share what work they can."""
    models = [r.regularizer for r in recipes if isinstance(r.regularizer, GlobalModel)]
    if models:
        family = models[0].penalty_family(space.X)
        penalties = (family(model.reg) for model in models)
    else:
        shared = make_penalty(recipes[0].regularizer, space)
        penalties = (shared for _ in recipes)
    return (GraphSolve(r, space, targets, seed, p) for r, p in zip(recipes, penalties, strict=True))
