"""Poisson learning (Calder, Cook, Thorpe and Slepčev, 2020)."""

from dataclasses import replace
from typing import Self, cast

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.saved import State, require
from sparsetc.linalg._system import Anchors, Settings
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.classes._settling import SettledClasses
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.predictors._recipe import Recipe
from sparsetc.regularizers._affinity import AffinityForm
from sparsetc.regularizers._laplacian import Laplacian
from sparsetc.selection._calibration import spread
from sparsetc.selection._leave_one_out import LeaveOneOut, Request

FOLDS = 4  # each is one more solve
SHIFT = 1e-9  # makes L invertible, and lies far below its smallest other eigenvalue


class PoissonSolve(GraphSolve, kind="poisson"):
    """Solves L u = Σ_j (y_j − ȳ) δ_j with Σ_i d_i u_i = 0, in each component of the graph.

    With C = C_u = SHIFT, that is eq. 3 for the targets (y_j − ȳ) / SHIFT.
    """

    has_leave_one_out = False

    @property
    def surest_score(self) -> float:
        return np.inf  # potentials have no scale

    def anchors(self) -> Anchors:
        return Anchors(self.targets.rows, SHIFT, SHIFT)

    def solve(self, start: Array | None = None) -> Array:
        reached, rows = self.reached, self.targets.rows
        components = np.unique(self.form.components()[reached], return_inverse=True)[1]
        homes = components[(np.cumsum(reached) - 1)[rows]]
        one_hot = (self.targets.columns() + 1) / 2
        shares = _means(one_hot, homes, np.ones(len(rows)))
        solution = self.system.solve((one_hot - shares[homes]) / SHIFT, None, SettledClasses)
        self.solution = replace(solution, rough=False)

        scores, degrees = self.solved(), cast(AffinityForm, self.form).degrees
        potentials = scores[reached]
        potentials -= _means(potentials, components, degrees[reached] + 1e-300)[components]
        # Potentials say nothing of a class that has no label in the component.
        certainties = spread(potentials) * ((shares == 1) * 1.0 - (shares == 0))
        scores[reached] = potentials + certainties.astype(scores.dtype)[components]
        return scores

    def leave_one_out(self, request: Request) -> LeaveOneOut:
        raise TypeError(
            "Poisson learning is not of the form of eq. 2, so it has no leave-one-out; use "
            "AutoClassifier or TransductiveClassifier"
        )

    def _withheld_scores(self) -> Array:
        """Each labelled row's scores from a fit without its fold; zero for a class's only label."""
        targets = self.targets
        folds = targets.folds(FOLDS, self.seed)
        withheld = np.zeros((len(folds), targets.n_columns))
        for fold in np.unique(folds[folds >= 0]):
            scores = self.with_targets(targets.subset(folds != fold)).solve()
            withheld[folds == fold] = scores[targets.rows[folds == fold]]
        return withheld

    @classmethod
    def from_state(cls, state: State, space: Space, targets: Targets) -> Self:
        require(isinstance(state["regularizer"], Laplacian), "regularizer")
        return super().from_state(state, space, targets)


def _means(values: Array, groups: Array, weights: Array) -> Array:
    members = sp.csr_array((weights, (groups, np.arange(len(groups)))))
    return members @ values / members.sum(axis=1)[:, None]


def poisson_recipe(n_neighbors: int = 10, settings: Settings | None = None) -> Recipe:
    laplacian = Laplacian(n_neighbors, neighborhood="directed")
    laplacian.check_parameters()
    return Recipe(laplacian, SHIFT, SHIFT, settings or Settings())
