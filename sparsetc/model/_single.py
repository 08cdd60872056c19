"""The learners that solve one model."""

from dataclasses import dataclass

import numpy as np

from sparsetc._runtime.matrix import sample_rows
from sparsetc._runtime.notices import WeakGraph, warn
from sparsetc.model._fit import Fit
from sparsetc.model._labels import Labels
from sparsetc.model._learner import Learner
from sparsetc.model._member import Member, Recipe
from sparsetc.model._poisson import PoissonMember
from sparsetc.model._relabeling import carried_over
from sparsetc.model._space import Space

FADED_SCORE = 1e-4  # about what the solver's own error can be
FADED_SHARE, FADED_SAMPLE = 0.02, 10_000  # fewer rows than this may just lie on a boundary
SWAMPING_SHARE, SWAMPING_EXCESS = 0.5, 0.3
CROWDED_SHARE = 0.2  # with fewer rows trapped among copies, the local models lost little


@dataclass(frozen=True)
class SingleLearner(Learner):
    recipe: Recipe

    def recipes(self) -> dict[str, Recipe]:
        return {"model": self.recipe}

    def solve(self, space: Space, labels: Labels, seed: int, last: Fit | None) -> Fit:
        member = last.active[0].with_labels(labels) if last else Member(self.recipe, space, labels)
        scores = member.solve(carried_over(last.scores, last.labels, labels) if last else None)
        fit = self.decide({"model": member}, None, scores, member.reached, seed)
        if not member.recipe.C_unlabeled and member.converged:
            _warn_if_faded(fit)
            _warn_if_crowded(member)
            _warn_if_swamped(fit)
        return fit


@dataclass(frozen=True)
class PoissonLearner(Learner):
    recipe: Recipe

    def recipes(self) -> dict[str, Recipe]:
        return {"poisson": self.recipe}

    def solve(self, space: Space, labels: Labels, seed: int, last: Fit | None) -> Fit:
        if last and not last.has_leave_one_out:
            member = last.active[0].with_labels(labels)
        else:
            member = PoissonMember(self.recipe, space, labels)
        return self.decide({"poisson": member}, None, member.solve(), member.reached, seed)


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
        warn(WeakGraph(problem, cure))


def _warn_if_swamped(fit: Fit) -> None:
    """Among hubs, a Laplacian's scores are flat, and the slightest lead takes nearly all rows."""
    if fit.space.network is None:
        return
    counts = np.bincount(fit.decided.codes[fit.reached])
    share, labelled = counts.max() / counts.sum(), fit.labels.counts / len(fit.labels.rows)
    if share > max(SWAMPING_SHARE, labelled[counts.argmax()] + SWAMPING_EXCESS):
        problem = (
            f"one class takes {share:.0%} of the rows, but has {labelled[counts.argmax()]:.0%} of "
            "the labels, which is how a Laplacian fails on a graph with hubs"
        )
        warn(WeakGraph(problem, "use AutoClassifier"))


def _warn_if_crowded(member: Member) -> None:
    anchors, components = member.anchors(), member.form.components()
    trapped = member.form.unanchored(anchors) > anchors.C_u
    # Skip groups of copies in small components: no other row has them as neighbours.
    trapped &= np.bincount(components)[components] > CROWDED_SHARE * len(components)
    share = np.mean(trapped & member.space.among_copies(member.recipe.width))
    if share > CROWDED_SHARE:
        problem = (
            f"{share:.0%} of the rows have only copies of themselves for neighbours, which makes a "
            "local model unreliable"
        )
        warn(WeakGraph(problem, "drop the repeats, or use Laplacian or AutoClassifier"))
