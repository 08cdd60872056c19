"""The default learners: try the candidates, and pool those that earn their cost."""

from abc import ABC
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.threads import blas_threads, meanwhile, side_by_side
from sparsetc.graph._graph import narrowed
from sparsetc.model._class_learner import ClassLearner
from sparsetc.model._fit import Fit
from sparsetc.model._learner import F, Learner, T
from sparsetc.model._space import NO_VIEW, Space, space_of_views
from sparsetc.model._targets import Targets
from sparsetc.model._views import view_widths
from sparsetc.model.auto._candidates import (
    LAPLACIAN,
    LOCAL_LINEAR,
    candidates_for,
)
from sparsetc.model.auto._finalists import (
    MANY_ROWS,
    earning_their_cost,
    finalists_of,
    validated_by_groups,
)
from sparsetc.model.auto._hint_candidates import HintCandidates
from sparsetc.model.auto._members import in_view, members_of
from sparsetc.model.auto._reach import reached_rows
from sparsetc.model.auto._spec import CandidateSpec, Trial, view_shares
from sparsetc.model.auto._trial import try_candidates
from sparsetc.model.auto._updating import can_update, updated
from sparsetc.model.auto._weighting import Evidence, Weighting, cross_fitted
from sparsetc.model.classes._cut import cut_share
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import Predictor, scores_in_blocks
from sparsetc.model.predictors._pool import Pool
from sparsetc.model.predictors._recipe import Recipe
from sparsetc.model.predictors._training import MOST_JUDGED, Training
from sparsetc.model.real._fit import RealFit
from sparsetc.model.real._learner import RealLearner
from sparsetc.model.real._targets import RealTargets
from sparsetc.model.representations._representations import N_NEIGHBORS

# Peak bytes beside X, as measured: see docs/performance.md.
BYTES_PER_ROW, BYTES_PER_SCORE, BYTES_PER_LABEL_SCORE = 1700, 20, 100
BYTES_PER_JUDGED_SCORE, BYTES_PER_KERNEL_VALUE = 150, 45


class _Default(Learner[T, F], ABC):
    """`views` are the columns of each, if there are any."""

    views: dict[str, Array] | None

    @property
    def recipes(self) -> list[Recipe]:
        return [LOCAL_LINEAR, LAPLACIAN]

    def check_edges_are_used(self) -> None:
        """Its own candidates follow them."""

    def space_of(self, X: Any, graph: Any) -> Space:
        if self.views is None:
            return super().space_of(X, graph)
        return space_of_views(X, self.views, graph, self.metric)

    def memory_needed(self, n_rows: int, n_classes: int, n_labels: int = 0) -> float:
        judged = min(n_labels, max(MOST_JUDGED, n_classes))
        per_class = BYTES_PER_SCORE * n_rows + BYTES_PER_LABEL_SCORE * n_labels
        # The kernels are gone before the judged scores are pooled.
        work = judged * max(BYTES_PER_KERNEL_VALUE * judged, BYTES_PER_JUDGED_SCORE * n_classes)
        widths = view_widths(self.views or {})
        per_row = BYTES_PER_ROW + view_bytes(widths, n_classes)
        return float(per_row * n_rows + per_class * n_classes + work)


@dataclass(frozen=True)
class DefaultLearner(_Default[Classes, Fit], ClassLearner):
    views: dict[str, Array] | None = None

    @blas_threads(1)  # they gain nothing beside ours, and their number would change the rounding
    def solve(self, space: Space, labels: Classes, seed: int, last: Fit | None) -> Fit:
        if last and can_update(last, labels):
            return self.decide(space, labels, *updated(last, labels), last.reached, seed)
        _check_graph(space)
        space = space.led_by(_following_hints(space))
        hints = HintCandidates.of(space, labels)
        if len(labels.rows):
            with_pseudo = hints.with_pseudo_labels(labels)
            space, pool = _pooled(
                space, with_pseudo, seed, hints.specs, partial(hints.overrule, labels)
            )
            assert pool.known_withheld is not None
            withheld = pool.known_withheld[np.isin(with_pseudo.rows, labels.rows)]
            pool = replace(pool, targets=labels, known_withheld=withheld)
        else:
            pool = hints.alone(labels)
            pool.members = in_view(space, space.leading, pool.members)
        scores = scores_in_blocks(pool, space.n_rows)
        scores[~(reached := reached_rows(space, labels, view_shares(pool.shares)))] = 0
        return self.decide(space, labels, pool, scores, reached, seed)


@dataclass(frozen=True)
class DefaultRealLearner(_Default[RealTargets, RealFit], RealLearner):
    views: dict[str, Array] | None = None

    @blas_threads(1)
    def scored(
        self, space: Space, targets: RealTargets, seed: int, last: RealFit | None
    ) -> tuple[Space, Predictor, Array, Array]:
        _check_graph(space)
        space, pool = _pooled(space, targets, seed)
        reached = reached_rows(space, targets, view_shares(pool.shares))
        return space, pool, scores_in_blocks(pool, space.n_rows), reached


def _check_graph(space: Space) -> None:
    if space.X is not None and space.graph:
        narrowed(space.graph, N_NEIGHBORS)  # refuses a graph that has too few


def view_bytes(widths: list[int], n_classes: int) -> float:
    """What views of these widths add to each row: their columns, and each further graph."""
    return 4 * sum(widths) + max(len(widths) - 1, 0) * (BYTES_PER_ROW + 4 * n_classes)


def _following_hints(space: Space) -> str:
    """The view whose graph agrees best with any hints; without them, the first."""
    spaces, hints = space.by_view, space.hints
    if hints is None or len(spaces) == 1:
        return next(iter(spaces))
    return min(spaces, key=lambda view: cut_share(spaces[view], hints.evidence))


def _pooled(
    space: Space,
    labels: Targets,
    seed: int,
    hints: Sequence[CandidateSpec] = (),
    once_judged: Callable[[], object] = lambda: None,
) -> tuple[Space, Pool]:
    """The space under the view that is to lead, and the pool."""
    spaces = {NO_VIEW: space} | space.by_view
    trainings = {view: Training.of(own, labels, seed) for view, own in spaces.items()}
    candidates = candidates_for(space, labels, hints)
    required = [each for each in candidates if each.spec.is_required(space, labels)]
    # Preparing a solve takes mostly one thread. With views, only the trial shows which count.
    early = required if space.n_rows > MANY_ROWS and not space.views else []
    if space.X is not None and space.n_rows > MANY_ROWS and space.views:
        views = space.by_view.values()
        side_by_side(*(partial(getattr, own.representations, "walk") for own in views))
    with meanwhile(*(partial(each.prepare, trainings[view], each.options) for view, each in early)):
        trial = try_candidates(candidates, trainings)
    finalists = finalists_of(trial, trainings, required)

    refitted = validated_by_groups(finalists, trainings)
    evidence = {
        candidate: Evidence(
            refitted[candidate] if candidate in refitted else each.withheld(labels.rows),
            scores_in_blocks(each, trial.sample),
            trial.evidence[candidate].prior,
        )
        for candidate, each in finalists.items()
    }
    weighting = Weighting.of(evidence, labels)
    if space.n_rows > MANY_ROWS:  # spare the scoring of those that have lost their share
        # A solve has scored all rows already, so it stays.
        earning = earning_their_cost(weighting.shares, space.n_rows)
        kept = [
            each
            for each in evidence
            if each in earning or each.spec.cost.trial is Trial.FEW_ROWS_FIRST
        ]
        weighting = Weighting.of({each: evidence[each] for each in kept}, labels)
    if len(labels.rows) > len(trainings[NO_VIEW].judged.rows):  # the trial saw only some of them
        withheld = cross_fitted({each: evidence[each] for each in weighting.shares}, labels, seed)
    else:
        choose = partial(earning_their_cost, n_rows=space.n_rows)
        withheld = cross_fitted(trial.evidence | evidence, labels, seed, choose)

    once_judged()
    shares = {each.name: weighting.shares.get(each, 0.0) for each in candidates}
    space = space.led_by(_leading(space, view_shares(shares)))
    members, weights = members_of(space, weighting, finalists)
    return space, Pool(labels, members, weights, shares, withheld)


def _leading(space: Space, shares: dict[str, float]) -> str:
    """The view with the most weight on rows that it can tell from their neighbours."""

    def worth(view: str) -> float:
        distinct = 1 - space.by_view[view].among_copies(N_NEIGHBORS).mean()
        return float((shares.get(view, 0.0) + 1e-3 * (view == space.leading)) * (distinct + 1e-3))

    return max(space.by_view, key=worth) if space.views else NO_VIEW
