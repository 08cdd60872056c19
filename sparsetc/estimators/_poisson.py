"""Poisson learning (Calder, Cook, Thorpe and Slepčev, 2020)."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array
from sparsetc.estimators._base import Classifier
from sparsetc.estimators._data import Data
from sparsetc.estimators._labels import Labels
from sparsetc.estimators._member import Member, Recipe
from sparsetc.estimators._outcome import Outcome
from sparsetc.estimators._parameters import checked_regularizer, checked_settings
from sparsetc.linalg._system import Anchors, Settings
from sparsetc.regularizers._laplacian import Laplacian
from sparsetc.selection._calibration import spread, usual_temperature
from sparsetc.selection._leave_one_out import LeaveOneOut, Request

SHIFT = 1e-9  # makes L invertible, and lies far below its smallest other eigenvalue


class PoissonMember(Member):
    """Solves L u = Σ_j (y_j − ȳ) δ_j with Σ_i d_i u_i = 0, in each component of the graph.

    With C = C_u = SHIFT, that is eq. 3 for the targets (y_j − ȳ) / SHIFT.
    """

    def _anchors(self) -> Anchors:
        return Anchors(self.labels.rows, SHIFT, SHIFT)

    def solve(self, start: Array | None = None, *, scores: bool = True) -> None:
        penalty: Any = self.penalty
        reached, rows = self.reached, self.labels.rows
        components = np.unique(penalty._components()[reached], return_inverse=True)[1]
        places = np.cumsum(reached) - 1
        one_hot = (self.labels.targets() + 1) / 2
        shares = _means(one_hot, components[places[rows]], np.ones(len(rows)))
        sources = one_hot - shares[components[places[rows]]]
        solution = self.system.solve(sources / SHIFT)

        potentials = solution.scores[reached]
        potentials -= _means(potentials, components, penalty._degrees[reached] + 1e-300)[components]
        # Potentials say nothing of a class that has no label in the component.
        size = spread(potentials)
        potentials += (size * ((shares == 1) * 1.0 - (shares == 0))).astype(potentials.dtype)[
            components
        ]
        solution.scores[reached] = potentials
        self.solution = replace(solution, rough=False)

    def leave_one_out(self, request: Request) -> LeaveOneOut:
        raise TypeError(
            "Poisson learning is not of the form of eq. 2, so it has no leave-one-out; "
            "AutoClassifier uses it while most classes have fewer than three labels"
        )


def _means(values: Array, groups: Array, weights: Array) -> Array:
    members = sp.csr_array((weights, (groups, np.arange(len(groups)))))
    return members @ values / members.sum(axis=1)[:, None]


def poisson_recipe(n_neighbors: int = 10, settings: Settings | None = None) -> Recipe:
    regularizer = checked_regularizer(Laplacian(n_neighbors, neighborhood="directed"))
    return Recipe(regularizer, SHIFT, SHIFT, settings or Settings())


def poisson_outcome(recipe: Recipe, data: Data, labels: Labels, last: Outcome | None) -> Outcome:
    earlier = last.members.get("poisson") if last else None
    member = (
        earlier if isinstance(earlier, PoissonMember) else PoissonMember(recipe, data)
    ).with_labels(labels)
    member.solve()
    outcome = Outcome(labels, {"poisson": member}, member.solution.scores, member.reached)
    outcome.later["temperature"] = usual_temperature(outcome.scores)
    return outcome


class PoissonClassifier(Classifier):
    """Label all rows from one to five labels per class, by Poisson learning.

    Each label is a source on the graph's Laplacian, not a fixed value, so the scores do not flatten
    out far from the labels. `predict_proba` and `label_distributions_` are normalised scores, and
    are not calibrated.

    Parameters
    ----------
    n_neighbors : int
    tol, max_iter, metric, class_prior, unlabeled, n_jobs, random_state, verbose
        As in `TransductiveClassifier`, whose attributes it also has.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> PoissonClassifier().fit(X, [0, -1, -1, -1, -1, 2]).transduction_.tolist()
    [0, 0, 0, 2, 2, 2]
    """

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        tol: float | str = "auto",
        max_iter: int | None = None,
        metric: str = "euclidean",
        class_prior: Any = None,
        unlabeled: Any = "auto",
        n_jobs: int | None = -1,
        random_state: Any = None,
        verbose: bool | str = "auto",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.tol = tol
        self.max_iter = max_iter
        self.metric = metric
        self.class_prior = class_prior
        self.unlabeled = unlabeled
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _recipes(self) -> dict[str, Recipe]:
        settings = checked_settings("auto", self.tol, self.max_iter)
        return {"poisson": poisson_recipe(self.n_neighbors, settings)}

    def _solve(self, data: Data, labels: Labels, last: Outcome | None) -> Outcome:
        return poisson_outcome(self._recipes()["poisson"], data, labels, last)
