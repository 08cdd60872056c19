"""Choose the candidates that are worth running on all rows, and fit those in full."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.model._space import NO_VIEW
from sparsetc.model.auto._candidates import FALLBACK
from sparsetc.model.auto._spec import Candidate, CandidateSpec, Trial, fit_candidates, view_shares
from sparsetc.model.auto._trial import TrialResult, specs_by_view
from sparsetc.model.predictors._base import Predictor, scores_in_blocks
from sparsetc.model.predictors._training import Training

# Above this, a candidate needs all of its `least_share`, both in the trial and after it. Fewer rows
# ask for less.
MANY_ROWS = 60_000
LEAST_SOLVED_SHARE = 0.15  # in a trial on a sample of rows, to be solved again on all
LEAST_COVERED = 0.75  # of the pool, or costly candidates that share the weight would all be dropped
REFITTED = (Trial.FEW_LABELS_FIRST, Trial.AFTER_SCOUT)
SAMPLED, FOLDS = (*REFITTED, Trial.FEW_LABELS), 4


def finalists_of(
    trial: TrialResult, trainings: dict[str, Training], required: list[Candidate]
) -> dict[Candidate, Predictor]:
    """The candidates that earned their cost, fitted to all rows and to more of the labels."""
    full = trainings[NO_VIEW]
    earning = earning_their_cost(trial.shares, full.space.n_rows)
    finalists = {each: own for each, own in trial.predictors.items() if each in earning}
    views = view_shares({each.name: share for each, share in trial.shares.items()})
    wanted = [
        each for each in required if each.view == NO_VIEW or views[each.view] >= LEAST_SOLVED_SHARE
    ]
    has_more = len(full.targets.rows) > len(full.judged.rows)
    again = [each for each in finalists if has_more and each.spec.cost.trial in REFITTED]
    again += [
        each
        for each, share in trial.shares.items()
        if each not in trial.predictors and (share >= LEAST_SOLVED_SHARE or each in wanted)
    ]
    for view, specs in specs_by_view(again).items():
        fitted = fit_candidates(specs, partial(lambda own, _: own, trainings[view]))
        finalists |= {Candidate(view, spec): own for spec, own in fitted.items()}
    if finalists:
        return finalists
    best = max(trial.predictors, key=lambda each: (trial.shares[each], each.spec is FALLBACK))
    return {best: trial.predictors[best]}


def validated_by_groups(
    finalists: dict[Candidate, Predictor], trainings: dict[str, Training]
) -> dict[Candidate, Array]:
    """Withheld scores from refits on folds, for those that learn from a sample of the labels.

    A label outside the sample may be a copy of one within it.
    """
    full = trainings[NO_VIEW]
    labels, sampled = full.targets, [each for each in finalists if each.spec.cost.trial in SAMPLED]
    if labels.groups is None or len(labels.rows) == len(full.judged.rows):
        return {}
    folds = labels.folds(FOLDS, full.seed)
    found = {each: np.zeros((len(folds), labels.n_columns), np.float32) for each in sampled}
    for fold in np.unique(folds[folds >= 0]):
        others, own = labels.subset(folds != fold).in_groups(None), folds == fold
        for view, specs in specs_by_view(sampled).items():
            training = Training.of(trainings[view].space, others, full.seed)
            for spec, each in fit_candidates(specs, partial(_afforded, training)).items():
                found[Candidate(view, spec)][own] = scores_in_blocks(each, labels.rows[own])
    return found


def _afforded(training: Training, spec: CandidateSpec) -> Training:
    return training if spec.cost.trial in REFITTED else replace(training, sample=training.judged)


def earning_their_cost(shares: dict[Candidate, float], n_rows: int) -> list[Candidate]:
    """The candidates whose share is worth scoring so many rows, and enough others."""

    def payer(each: Candidate) -> Hashable:
        return (each.view, each.spec.reads) if each.spec.cost.is_shared else each

    earned: dict[Hashable, float] = defaultdict(float)
    for each, share in shares.items():
        earned[payer(each)] += share
    strictness = np.clip((n_rows / MANY_ROWS) ** 2, 0.05, 1)

    def worth(each: Candidate) -> float:
        return float(earned[payer(each)] / (strictness * each.spec.cost.least_share))

    kept, covered = set(), 0.0
    for each in sorted(shares, key=worth, reverse=True):
        if shares[each] > 1e-3 and (
            worth(each) >= 1 or covered < LEAST_COVERED * sum(shares.values())
        ):
            kept.add(each)
            covered += shares[each]
    return [each for each in shares if each in kept]
