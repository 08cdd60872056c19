"""The learners that solve one model."""

from dataclasses import dataclass

import numpy as np

from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc._runtime.notices import WeakGraphWarning, warn
from sparsetc.model._class_learner import ClassLearner
from sparsetc.model._fit import Fit
from sparsetc.model._space import Space
from sparsetc.model.classes._cut import gap_offsets
from sparsetc.model.classes._relabeling import carried_over
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.predictors._poisson import PoissonSolve
from sparsetc.model.predictors._recipe import Recipe

FADED_SCORE = 1e-4  # about what the solver's own error can be
FADED_SHARE, FADED_SAMPLE = 0.02, 10_000  # fewer rows than this may just lie on a boundary
SWAMPING_SHARE, SWAMPING_EXCESS = 0.5, 0.3
CROWDED_SHARE = 0.2  # with fewer rows trapped among copies, the local models lost little


@dataclass(frozen=True)
class SingleLearner(ClassLearner):
    recipe: Recipe

    @property
    def recipes(self) -> list[Recipe]:
        return [self.recipe]

    def solve(self, space: Space, labels: Classes, seed: int, last: Fit | None) -> Fit:
        solve = _next_solve(GraphSolve(self.recipe, space, labels, seed), last)
        scores = solve.solve(carried_over(last.scores, last.targets, labels) if last else None)
        fit = self.decide(space, labels, solve, scores, solve.reached, seed)
        if not solve.recipe.C_unlabeled and solve.convergence.converged:
            _warn_if_faded(fit)
            _warn_if_crowded(solve)
            _warn_if_swamped(fit)
        return fit

    def offsets(self, space: Space, labels: Classes, scores: Array) -> Array:
        return gap_offsets(space, labels, scores)


@dataclass(frozen=True)
class PoissonLearner(SingleLearner):
    def offsets(self, space: Space, labels: Classes, scores: Array) -> Array:
        return np.zeros(labels.n_columns)  # its sources are balanced already

    def solve(self, space: Space, labels: Classes, seed: int, last: Fit | None) -> Fit:
        solve = _next_solve(PoissonSolve(self.recipe, space, labels, seed), last)
        return self.decide(space, labels, solve, solve.solve(), solve.reached, seed)


def _next_solve(fresh: GraphSolve, last: Fit | None) -> GraphSolve:
    """The last fit's model with the new targets, which saves making its penalty; else `fresh`."""
    if last and isinstance(last.predictor, type(fresh)):
        return last.predictor.with_targets(fresh.targets)
    return fresh


def _warn_if_faded(fit: Fit) -> None:
    rows = sample_rows(len(fit.scores), FADED_SAMPLE)
    share = np.mean(fit.reached[rows] & (np.abs(fit.scores[rows]).max(axis=1) < FADED_SCORE))
    if share > max(FADED_SHARE, 2 / len(rows)):
        problem = (
            f"the scores of about {share:.0%} of the rows have faded to nearly zero, so their "
            "classes are unreliable: the graph ties them to the labels only by very long or weak "
            "paths"
        )
        cure = "label some of them, raise n_neighbors or bandwidth, or try AutoClassifier"
        warn(WeakGraphWarning(problem, cure))


def _warn_if_swamped(fit: Fit) -> None:
    """Among hubs, a Laplacian's scores are flat, and the slightest lead takes nearly all rows."""
    if fit.space.network is None:
        return
    counts = np.bincount(fit.decided.codes[fit.reached])
    share, labelled = counts.max() / counts.sum(), fit.targets.counts / len(fit.targets.rows)
    if share > max(SWAMPING_SHARE, labelled[counts.argmax()] + SWAMPING_EXCESS):
        problem = (
            f"one class takes {share:.0%} of the rows, but has {labelled[counts.argmax()]:.0%} of "
            "the labels, which is how a Laplacian fails on a graph with hubs"
        )
        warn(WeakGraphWarning(problem, "use AutoClassifier"))


def _warn_if_crowded(solve: GraphSolve) -> None:
    anchors, components = solve.anchors(), solve.form.components()
    trapped = solve.form.unanchored(anchors) > anchors.C_u
    # Skip groups of copies in small components: no other row has them as neighbours.
    trapped &= np.bincount(components)[components] > CROWDED_SHARE * len(components)
    share = np.mean(trapped & solve.space.among_copies(solve.n_neighbors))
    if share > CROWDED_SHARE:
        problem = (
            f"{share:.0%} of the rows have only copies of themselves for neighbours, which makes a "
            "local model unreliable"
        )
        warn(WeakGraphWarning(problem, "drop the repeats, or use Laplacian or AutoClassifier"))
