"""The learner of `AutoClassifier()`: try the candidates, and pool those that earn their cost."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.threads import blas_threads, side_by_side
from sparsetc.graph._graph import narrowed
from sparsetc.model._fit import Fit
from sparsetc.model._learner import Learner
from sparsetc.model._space import NO_VIEW, Space, space_of_views
from sparsetc.model._views import view_widths
from sparsetc.model.auto._candidates import (
    FALLBACK,
    LAPLACIAN,
    LOCAL_LINEAR,
    MOST_JUDGED,
    candidates_for,
)
from sparsetc.model.auto._hint_candidates import HintCandidates
from sparsetc.model.auto._reach import reached_rows
from sparsetc.model.auto._spec import Candidate, Trial, fit_candidates, view_shares
from sparsetc.model.auto._trial import TrialResult, specs_by_view, try_candidates
from sparsetc.model.auto._weighting import Evidence, Weighting, cross_fitted
from sparsetc.model.classes._cut import cut_share
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import Convergence, Predictor, add_in_blocks, scores_in_blocks
from sparsetc.model.predictors._kernel_ridge import merge_kernels
from sparsetc.model.predictors._pool import Pool
from sparsetc.model.predictors._recipe import Recipe
from sparsetc.model.predictors._score_table import ScoreTable
from sparsetc.model.predictors._training import Training
from sparsetc.model.predictors._viewed import Viewed
from sparsetc.model.representations._representations import N_NEIGHBORS

# Above this, a candidate needs all of its `least_share`, both in the trial and after it, and the
# required solves are prepared beside the walk. Fewer rows ask for less.
MANY_ROWS = 60_000
LEAST_SOLVED_SHARE = 0.15  # in a trial on a sample of rows, to be solved again on all
MOST_TRAINED = 10_000  # labels for a supervised predictor; the solves of eq. 3 use them all
REFITTED = (Trial.FEW_LABELS_FIRST, Trial.AFTER_SCOUT)
OTHERS = "others"  # the pool's member that holds the sum of those that cannot read new rows

# Peak bytes beside X, as measured: see docs/performance.md.
BYTES_PER_ROW, BYTES_PER_SCORE, BYTES_PER_LABEL_SCORE = 1700, 20, 100
BYTES_PER_JUDGED_SCORE, BYTES_PER_KERNEL_VALUE = 150, 45


@dataclass(frozen=True)
class DefaultLearner(Learner):
    """`views` are the columns of each, if there are any."""

    views: dict[str, Array] | None = None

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

    @blas_threads(1)  # they gain nothing beside ours, and their number would change the rounding
    def solve(self, space: Space, labels: Classes, seed: int, last: Fit | None) -> Fit:
        if space.X is not None and space.graph:
            narrowed(space.graph, N_NEIGHBORS)  # refuses a graph that has too few
        space = space.led_by(_following_hints(space))
        hints = HintCandidates.of(space, labels)
        if len(labels.rows):
            space, pool = _pooled(space, labels, hints, seed)
        else:
            pool = hints.alone(labels)
            pool.members = _in_view(space, space.leading, pool.members)
        scores = scores_in_blocks(pool, space.n_rows)
        scores[~(reached := reached_rows(space, labels, view_shares(pool.shares)))] = 0
        return self.decide(space, labels, pool, scores, reached, seed)


def view_bytes(widths: list[int], n_classes: int) -> float:
    """What views of these widths add to each row: their columns, and each further graph."""
    return 4 * sum(widths) + max(len(widths) - 1, 0) * (BYTES_PER_ROW + 4 * n_classes)


def _following_hints(space: Space) -> str:
    """The view whose graph agrees best with any hints; without them, the first."""
    spaces, hints = space.by_view, space.hints
    if hints is None or len(spaces) == 1:
        return next(iter(spaces))
    return min(spaces, key=lambda view: cut_share(spaces[view], hints.evidence))


def _pooled(space: Space, given: Classes, hints: HintCandidates, seed: int) -> tuple[Space, Pool]:
    """The space under the view that is to lead, and the pool."""
    labels = hints.with_pseudo_labels(given)
    spaces = {NO_VIEW: space} | space.by_view
    trainings = {view: training_of(own, labels, seed) for view, own in spaces.items()}
    candidates = candidates_for(space, labels, hints.specs)
    required = [each for each in candidates if each.spec.is_required(space, labels)]
    if space.X is not None and space.n_rows > MANY_ROWS:  # ordering a graph takes only one thread
        walks = [partial(getattr, own.representations, "walk") for own in space.by_view.values()]
        early = [partial(spec.prepare, trainings[view], spec.options) for view, spec in required]
        side_by_side(*walks, *early)
    trial = try_candidates(candidates, trainings)
    finalists = _finalists(trial, trainings, required)

    evidence = {
        candidate: Evidence(
            each.withheld(labels.rows),
            scores_in_blocks(each, trial.sample),
            trial.evidence[candidate].prior,
        )
        for candidate, each in finalists.items()
    }
    weighting = Weighting.of(evidence, labels)
    if space.n_rows > MANY_ROWS:  # spare the scoring of those that have lost their share
        # A solve has scored all rows already, so it stays.
        earning = _earning(weighting.shares, space.n_rows)
        kept = [
            each
            for each in evidence
            if each in earning or each.spec.cost.trial is Trial.FEW_ROWS_FIRST
        ]
        weighting = Weighting.of({each: evidence[each] for each in kept}, labels)
    if len(labels.rows) > len(trainings[NO_VIEW].judged.rows):  # the trial saw only some of them
        withheld = cross_fitted({each: evidence[each] for each in weighting.shares}, labels, seed)
    else:
        choose = partial(_earning, n_rows=space.n_rows)
        withheld = cross_fitted(trial.evidence | evidence, labels, seed, choose)

    hints.overrule(given)
    shares = {each.name: weighting.shares.get(each, 0.0) for each in candidates}
    space = space.led_by(_leading(space, view_shares(shares)))
    members, weights = _members(space, weighting, finalists)
    withheld = withheld[np.isin(labels.rows, given.rows)]
    return space, Pool(given, members, weights, shares, withheld)


def _leading(space: Space, shares: dict[str, float]) -> str:
    """The view with the most weight on rows that it can tell from their neighbours."""

    def worth(view: str) -> float:
        distinct = 1 - space.by_view[view].among_copies(N_NEIGHBORS).mean()
        return float((shares.get(view, 0.0) + 1e-3 * (view == space.leading)) * (distinct + 1e-3))

    return max(space.by_view, key=worth) if space.views else NO_VIEW


def training_of(space: Space, labels: Classes, seed: int) -> Training:
    judged = labels.sample(MOST_JUDGED, seed)
    rows = np.union1d(labels.sample(MOST_TRAINED, seed).rows, judged.rows)
    return Training(space, labels, labels.subset(np.searchsorted(labels.rows, rows)), judged, seed)


def _finalists(
    trial: TrialResult, trainings: dict[str, Training], required: list[Candidate]
) -> dict[Candidate, Predictor]:
    """The candidates that earned their cost, fitted to all rows and to more of the labels."""
    full = trainings[NO_VIEW]
    earning = _earning(trial.shares, full.space.n_rows)
    finalists = {each: own for each, own in trial.predictors.items() if each in earning}
    has_more = len(full.targets.rows) > len(full.judged.rows)
    again = [each for each in finalists if has_more and each.spec.cost.trial in REFITTED]
    again += [
        each
        for each, share in trial.shares.items()
        if each not in trial.predictors and (share >= LEAST_SOLVED_SHARE or each in required)
    ]
    for view, specs in specs_by_view(again).items():
        fitted = fit_candidates(specs, partial(lambda own, _: own, trainings[view]))
        finalists |= {Candidate(view, spec): own for spec, own in fitted.items()}
    if finalists:
        return finalists
    best = max(trial.predictors, key=lambda each: (trial.shares[each], each.spec is FALLBACK))
    return {best: trial.predictors[best]}


def _earning(shares: dict[Candidate, float], n_rows: int) -> list[Candidate]:
    """The candidates whose share is worth scoring so many rows, or else the best one."""

    def payer(each: Candidate) -> Hashable:
        return (each.view, each.spec.reads) if each.spec.cost.is_shared else each

    earned: dict[Hashable, float] = defaultdict(float)
    for each, share in shares.items():
        earned[payer(each)] += share
    strictness = np.clip((n_rows / MANY_ROWS) ** 2, 0.05, 1)
    earning = [
        each
        for each, share in shares.items()
        if share > 1e-3 and earned[payer(each)] >= strictness * each.spec.cost.least_share
    ]
    return earning or [max(shares, key=shares.__getitem__)]


def _members(
    space: Space, weighting: Weighting, finalists: dict[Candidate, Predictor]
) -> tuple[dict[str, Predictor], dict[str, float]]:
    """The pool's members and weights. In each view, those that are not inductive are one table."""
    members, weights = dict[str, Predictor](), dict[str, float]()

    def weighted(weight: float, predictor: Predictor, rows: slice) -> Array:
        return weight * predictor.scores(rows)

    for view in space.by_view:
        terms = {
            each.name: (weight, finalists[each])
            for each, weight in weighting.weights.items()
            if weight and (each.view or space.leading) == view
        }
        own, others = dict[str, Predictor](), list[tuple[float, Predictor]]()
        for name, (weight, predictor) in merge_kernels(terms).items():
            if predictor.is_inductive:
                own[name], weights[name] = predictor, weight
            else:
                others.append((weight, predictor))
        if others or view == space.leading:
            table = np.tile(weighting.bias * (view == space.leading), (space.n_rows, 1))
            for term in others:
                add_in_blocks(partial(weighted, *term), table, "scoring the rows")
            solved = Convergence.of_all([ScoreTable(table), *(each for _, each in others)])
            name = f"{view}/{OTHERS}".removeprefix("/")
            own[name], weights[name] = ScoreTable(table, None, solved), 1.0
        members |= _in_view(space, view, own)
    return members, weights


def _in_view(space: Space, view: str, members: dict[str, Predictor]) -> dict[str, Predictor]:
    return {name: Viewed(view, each) if space.views else each for name, each in members.items()}
