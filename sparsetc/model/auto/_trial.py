"""Try every candidate on a few rows and labels, to see which are worth fitting in full."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc._runtime.notices import collecting_warnings
from sparsetc.graph._index import Index
from sparsetc.linalg._system import DENSE_ROWS, Settings
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.auto._candidates import REFERENCE, SCOUT
from sparsetc.model.auto._spec import Candidate, CandidateSpec, Trial, fit_candidates
from sparsetc.model.auto._weighting import Evidence, Weighting
from sparsetc.model.classes._cut import cut_share
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import Predictor, scores_in_blocks
from sparsetc.model.predictors._training import Training
from sparsetc.model.representations._representations import N_NEIGHBORS

# Rows × classes that a trial solve may have: on a sample, and on all rows, which saves a second.
SAMPLED_SCORES, WHOLE_SCORES = 16_000, 64_000
MOST_EXACT = 150  # labels; with more, iterating and probing beats a column for each
SAMPLED_ROWS, FEWEST_SAMPLED = 500, 20  # for the spread of a candidate's scores
CUT_POWER, MOST_FAVOUR = 3.0, 1000.0
KEEPING_UP = 0.9  # of the best candidate's right answers beyond chance, less a standard error
LABELS_PER_HALVING = 5  # for each class; that many halve the power


@dataclass(frozen=True, eq=False)
class TrialResult:
    """Each candidate's evidence and its share. `sample` holds the unlabelled rows that scaled them.

    `predictors` lacks those that were tried on a sample of the rows, as they cannot score the rest.
    """

    predictors: dict[Candidate, Predictor]
    evidence: dict[Candidate, Evidence]
    shares: dict[Candidate, float]
    sample: Array


def try_candidates(candidates: Sequence[Candidate], trainings: dict[str, Training]) -> TrialResult:
    """`trainings` are by view, and differ only in their spaces."""
    predictors, evidence = dict[Candidate, Predictor](), dict[Candidate, Evidence]()
    for view, specs in specs_by_view(candidates).items():
        own, their_evidence, sample = _tried(specs, trainings[view])
        predictors |= {Candidate(view, spec): each for spec, each in own.items()}
        evidence |= {Candidate(view, spec): each for spec, each in their_evidence.items()}
    shares = Weighting.of(evidence, trainings[view].judged).shares
    return TrialResult(predictors, evidence, shares, sample)


def specs_by_view(candidates: Iterable[Candidate]) -> dict[str, list[CandidateSpec]]:
    specs = defaultdict(list)
    for view, spec in candidates:
        specs[view].append(spec)
    return specs


def _tried(
    specs: Sequence[CandidateSpec], full: Training
) -> tuple[dict[CandidateSpec, Predictor], dict[CandidateSpec, Evidence], Array]:
    space, judged, seed = full.space, full.judged, full.seed
    solves = [spec for spec in specs if spec.cost.trial is Trial.FEW_ROWS_FIRST]
    few_labels = replace(full, sample=judged)
    trees = [spec for spec in specs if spec.cost.trial is Trial.AFTER_SCOUT]
    predictors = fit_candidates(
        [spec for spec in specs if spec not in solves + trees],
        lambda spec: full if spec.cost.trial is Trial.IN_FULL else few_labels,
    )
    if trees and _scout_keeps_up(predictors, judged):
        predictors |= fit_candidates(trees, lambda _: few_labels)
    has_rows = space.X is not None  # and so solves, in this view or in another
    rows = _trial_rows(space.n_rows, judged, seed) if has_rows else np.arange(space.n_rows)
    labelled = np.searchsorted(rows, (judged if has_rows else full.targets).rows)
    free = _unlabeled_sample(len(rows), labelled, seed)
    evidence = {
        spec: Evidence(each.withheld(judged.rows), scores_in_blocks(each, rows[free]), spec.prior)
        for spec, each in predictors.items()
    }
    if solves:
        is_whole = len(rows) == space.n_rows and len(judged.rows) == len(full.targets.rows)
        small = _on_rows(full, space if is_whole else _subspace(space, rows, seed), rows)
        progress.report("judging the candidates")
        with collecting_warnings():  # a solve that fails scores badly, or is reported by its fit
            solved = fit_candidates(solves, lambda _: small)
        for spec, each in solved.items():
            prior = spec.prior
            if isinstance(judged, Classes):
                usual_cut = cut_share(small.space, scores_in_blocks(predictors[REFERENCE], rows))
                prior *= _favour(
                    usual_cut / cut_share(small.space, each.scores(slice(None))), judged
                )
            evidence[spec] = Evidence(each.withheld(labelled), each.scores(free), prior)
        predictors |= solved if is_whole else {}
    return predictors, evidence, rows[free]


def _scout_keeps_up(predictors: dict[CandidateSpec, Predictor], judged: Classes) -> bool:
    """Whether a model of a few columns is near the best. On embeddings it is not, nor are trees."""
    usable = judged.usable
    if SCOUT not in predictors or not usable.any():
        return True
    codes = judged.codes[usable]

    def skill(predictor: Predictor) -> float:
        guesses = predictor.withheld(judged.rows)[usable].argmax(axis=1)
        by_chance = np.bincount(codes, minlength=judged.n_columns)[guesses].sum() / len(codes)
        return float(np.count_nonzero(guesses == codes) - by_chance)

    best = max(map(skill, predictors.values()))
    return skill(predictors[SCOUT]) >= KEEPING_UP * best - np.sqrt(len(codes)) / 2


def _unlabeled_sample(n_rows: int, labelled: Array, seed: int) -> Array:
    free = np.delete(np.arange(n_rows), labelled)
    free = free if len(free) >= FEWEST_SAMPLED else np.arange(n_rows)
    return free[sample_rows(len(free), SAMPLED_ROWS, seed)]


def _trial_rows(n_rows: int, judged: Targets, seed: int) -> Array:
    """The rows of the trial solves: the judged labels, and as many others as are cheap."""
    if n_rows * judged.n_columns <= WHOLE_SCORES:
        return np.arange(n_rows)
    size = max(max(DENSE_ROWS, SAMPLED_SCORES // judged.n_columns) - len(judged.rows), SAMPLED_ROWS)
    free = np.delete(np.arange(n_rows), judged.rows)
    return np.union1d(judged.rows, free[sample_rows(len(free), size, seed)])


def _subspace(space: Space, rows: Array, seed: int) -> Space:
    """These rows alone, on their principal components, with a graph of their own."""
    points = space.representations.averages.transform(space.X[rows])
    return Space(points, Index(points, "euclidean", seed).graph(N_NEIGHBORS), "euclidean")


def _on_rows(full: Training, space: Space, rows: Array) -> Training:
    labels = full.judged.renumbered(rows)
    settings = Settings("auto" if len(labels.rows) <= MOST_EXACT else "amg")
    return Training(space, labels, labels, labels, full.seed, settings)


def _favour(cleaner: float, labels: Classes) -> float:
    """The factor on the prior of a solve whose classes cut `cleaner` times fewer edges than usual.

    It has then followed a shape that no supervised model can. With a few labels there is no other
    evidence of that; with more, the factor fades.
    """
    evidence = labels.usable.sum() / (LABELS_PER_HALVING * labels.n_columns)
    return float(np.clip(cleaner ** (CUT_POWER / (1 + evidence)), 1, MOST_FAVOUR))
