"""The learner of `AutoClassifier()`: try the candidates, and pool those that earn their cost."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.threads import blas_threads, side_by_side
from sparsetc.graph._graph import narrowed
from sparsetc.model._fit import Fit
from sparsetc.model._learner import Learner
from sparsetc.model._space import Space
from sparsetc.model.auto._candidates import (
    FALLBACK,
    LAPLACIAN,
    LOCAL_LINEAR,
    MOST_JUDGED,
    candidates_for,
)
from sparsetc.model.auto._hint_candidates import HintCandidates
from sparsetc.model.auto._spec import CandidateSpec, Trial, fit_candidates
from sparsetc.model.auto._trial import TrialResult, try_candidates
from sparsetc.model.auto._weighting import Evidence, weighting_of
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import Convergence, Predictor, add_in_blocks, scores_in_blocks
from sparsetc.model.predictors._kernel_ridge import merge_kernels
from sparsetc.model.predictors._pool import Pool
from sparsetc.model.predictors._recipe import Recipe
from sparsetc.model.predictors._score_table import ScoreTable
from sparsetc.model.predictors._training import Training
from sparsetc.model.representations._representations import N_NEIGHBORS

# Above this, a candidate needs all of its `least_share`, both in the trial and after it, and the
# required solves are prepared beside the walk. Fewer rows ask for less.
MANY_ROWS = 60_000
LEAST_SOLVED_SHARE = 0.15  # in a trial on a sample of rows, to be solved again on all
MOST_TRAINED = 10_000  # labels for a supervised predictor; the solves of eq. 3 use them all
OTHERS = "others"  # the pool's member that holds the sum of those that cannot read new rows

# Peak bytes beside X, as measured: see docs/performance.md.
BYTES_PER_ROW, BYTES_PER_SCORE, BYTES_PER_LABEL_SCORE = 1700, 20, 100
BYTES_PER_JUDGED_SCORE, BYTES_PER_KERNEL_VALUE = 150, 45


@dataclass(frozen=True)
class DefaultLearner(Learner):
    @property
    def recipes(self) -> list[Recipe]:
        return [LOCAL_LINEAR, LAPLACIAN]

    def check_edges_are_used(self) -> None:
        """Its own candidates follow them."""

    def memory_needed(self, n_rows: int, n_classes: int, n_labels: int = 0) -> float:
        judged = min(n_labels, max(MOST_JUDGED, n_classes))
        per_class = BYTES_PER_SCORE * n_rows + BYTES_PER_LABEL_SCORE * n_labels
        # The kernels are gone before the judged scores are pooled.
        work = judged * max(BYTES_PER_KERNEL_VALUE * judged, BYTES_PER_JUDGED_SCORE * n_classes)
        return float(BYTES_PER_ROW * n_rows + per_class * n_classes + work)

    @blas_threads(1)  # they gain nothing beside ours, and their number would change the rounding
    def solve(self, space: Space, labels: Classes, seed: int, last: Fit | None) -> Fit:
        if space.X is not None and space.graph:
            narrowed(space.graph, N_NEIGHBORS)  # refuses a graph that has too few
        hints = HintCandidates.of(space, labels)
        pool = _pooled(space, labels, hints, seed) if len(labels.rows) else hints.alone(labels)
        scores, reached = scores_in_blocks(pool, space.n_rows), _reached(space, labels)
        scores[~reached] = 0
        return self.decide(space, labels, pool, scores, reached, seed)


def _pooled(space: Space, given: Classes, hints: HintCandidates, seed: int) -> Pool:
    labels = hints.with_pseudo_labels(given)
    training, specs = _training(space, labels, seed), candidates_for(space, labels, hints.specs)
    required = [spec for spec in specs if spec.is_required(space, labels)]
    if space.X is not None and space.n_rows > MANY_ROWS:  # ordering a graph takes only one thread
        early = [partial(spec.prepare, training, spec.options) for spec in required]
        side_by_side(lambda: space.representations.walk, *early)
    trial = try_candidates(specs, training)
    finalists = _finalists(trial, training, required)

    evidence = {
        spec: Evidence(
            each.withheld(labels.rows), scores_in_blocks(each, trial.sample), trial.priors[spec]
        )
        for spec, each in finalists.items()
    }
    weighting = weighting_of(evidence, labels, seed)
    if space.n_rows > MANY_ROWS:  # spare the scoring of those that have lost their share
        # A solve has scored all rows already, so it stays.
        earning = _earning(weighting.shares, space.n_rows)
        kept = [
            spec for spec in evidence if spec in earning or spec.cost.trial is Trial.FEW_ROWS_FIRST
        ]
        weighting = weighting_of({spec: evidence[spec] for spec in kept}, labels, seed)

    hints.overrule(given)
    solved = Convergence.of_all(
        finalists[spec] for spec, share in weighting.shares.items() if share
    )
    terms = {
        spec.name: (weight, finalists[spec]) for spec, weight in weighting.weights.items() if weight
    }
    members, weights = _compacted(space, merge_kernels(terms), weighting.bias, solved)
    shares = {spec.name: weighting.shares.get(spec, 0.0) for spec in trial.shares}
    return Pool(given, members, weights, shares, weighting.logits[np.isin(labels.rows, given.rows)])


def _training(space: Space, labels: Classes, seed: int) -> Training:
    judged = labels.sample(MOST_JUDGED, seed)
    rows = np.union1d(labels.sample(MOST_TRAINED, seed).rows, judged.rows)
    return Training(space, labels, labels.subset(np.searchsorted(labels.rows, rows)), judged, seed)


def _finalists(
    trial: TrialResult, training: Training, required: list[CandidateSpec]
) -> dict[CandidateSpec, Predictor]:
    """The candidates that earned their cost, fitted to all rows and to more of the labels."""
    earning = _earning(trial.shares, training.space.n_rows)
    finalists = {spec: each for spec, each in trial.predictors.items() if spec in earning}
    if len(training.targets.rows) > len(training.judged.rows):
        again = [spec for spec in finalists if spec.cost.trial is Trial.FEW_LABELS_FIRST]
        finalists |= fit_candidates(again, lambda _: training)
    sampled = [spec for spec in trial.shares if spec not in trial.predictors]
    solves = [
        spec for spec in sampled if trial.shares[spec] >= LEAST_SOLVED_SHARE or spec in required
    ]
    finalists |= fit_candidates(solves, lambda _: training)
    return finalists or {FALLBACK: trial.predictors[FALLBACK]}


def _earning(shares: dict[CandidateSpec, float], n_rows: int) -> list[CandidateSpec]:
    """The candidates whose share is worth scoring so many rows, or else the best one."""

    def payer(spec: CandidateSpec) -> Hashable:
        return spec.reads if spec.cost.is_shared else spec

    earned: dict[Hashable, float] = defaultdict(float)
    for spec, share in shares.items():
        earned[payer(spec)] += share
    strictness = np.clip((n_rows / MANY_ROWS) ** 2, 0.05, 1)
    earning = [
        spec
        for spec, share in shares.items()
        if share > 1e-3 and earned[payer(spec)] >= strictness * spec.cost.least_share
    ]
    return earning or [max(shares, key=shares.__getitem__)]


def _compacted(
    space: Space, terms: dict[str, tuple[float, Predictor]], bias: Array, solved: Convergence
) -> tuple[dict[str, Predictor], dict[str, float]]:
    """The pool's members and weights. All terms that are not inductive become one table."""
    members, weights = dict[str, Predictor](), dict[str, float]()
    table = np.tile(bias, (space.n_rows, 1))

    def weighted(weight: float, predictor: Predictor, rows: slice) -> Array:
        return weight * predictor.scores(rows)

    for name, (weight, predictor) in terms.items():
        if predictor.is_inductive:
            members[name], weights[name] = predictor, weight
        else:
            add_in_blocks(partial(weighted, weight, predictor), table, "scoring the rows")
    return members | {OTHERS: ScoreTable(table, None, solved)}, weights | {OTHERS: 1.0}


def _reached(space: Space, labels: Classes) -> Array:
    """A mask of the rows that a path connects to a label, to a hint or to duplicates.

    Duplicate rows can form a component with no label. The supervised predictors score those.
    """
    served = space.among_copies(N_NEIGHBORS) & (space.X is not None)
    served[labels.rows] = True
    if space.hints is not None:
        served |= space.hints.evidence.any(axis=1)
    return space.representations.reached_from(np.flatnonzero(served))
