"""Judge every default candidate on a few rows and labels, to see which are worth solving for."""

from dataclasses import dataclass, replace

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc._runtime.notices import collecting_warnings
from sparsetc.graph._index import Index
from sparsetc.heads._head import stratified_sample
from sparsetc.linalg._system import DENSE_ROWS, Settings
from sparsetc.model._advisers import Advisers
from sparsetc.model._candidates import (
    MOST_JUDGED,
    PRIOR,
    SOLVED,
    Candidate,
    fit_heads,
    head_names,
    solved,
)
from sparsetc.model._cut import cut_share
from sparsetc.model._features import N_NEIGHBORS, Features
from sparsetc.model._labels import Labels
from sparsetc.model._member import Member
from sparsetc.model._network import NETWORK_PRIOR, network_candidates
from sparsetc.model._space import Space
from sparsetc.selection._pooling import Pool, fit_pool

# Rows × classes that a trial solve may have: on a sample, and on all rows, which saves a second.
CORE_SCORES, WHOLE_SCORES = 16_000, 64_000
MOST_EXACT = 150  # labels; with more, iterating and probing beats a column for each
SAMPLED_ROWS, FEWEST_SAMPLED = 500, 20  # for the spread of a candidate's scores
NO_SPREAD = 1e-5  # scaling a smaller one up would make evidence of rounding
CUT_POWER, MOST_FAVOUR = 3.0, 1000.0
LABELS_PER_HALVING = 5  # for each class; that many halve the power


@dataclass(frozen=True, eq=False)
class Audition:
    """The `members` were solved on the space itself. Without them, a smaller one stood in."""

    judged: Labels
    sample: Array
    candidates: dict[str, Candidate]
    members: dict[str, Member]
    prior: dict[str, float]
    shares: dict[str, float]


def audition(features: Features, labels: Labels, advisers: Advisers, seed: int) -> Audition:
    space = features.space
    judged = labels.subset(stratified_sample(labels.codes, MOST_JUDGED, seed))
    if space.X is None:
        candidates = network_candidates(features, labels, seed) | advisers.candidates(judged)
        sample = _unlabeled_sample(space.n_rows, labels.rows, seed)
        withheld = [candidate.withheld_at(judged.rows) for candidate in candidates.values()]
        samples = [candidate.at(sample) for candidate in candidates.values()]
        prior = {name: (NETWORK_PRIOR | advisers.prior)[name] for name in candidates}
        shares = _shares(withheld, samples, prior, judged)
        return Audition(judged, sample, candidates, {}, prior, shares)
    names = head_names(features, len(labels.classes))
    candidates = fit_heads(names, features, judged, judged.rows, seed)
    candidates |= advisers.candidates(judged)
    if features.on_edges:
        candidates |= network_candidates(features.on_edges, labels, seed)

    core = _core(space.n_rows, judged, seed)
    is_whole = len(core) == space.n_rows and len(judged.rows) == len(labels.rows)
    small = space if is_whole else _space_of(features, core, seed)
    placed = Labels(labels.classes, np.searchsorted(core, judged.rows), judged.codes)
    settings = Settings("auto" if len(placed.rows) <= MOST_EXACT else "amg")
    members = {n: Member(replace(r, settings=settings), small, placed) for n, r in SOLVED.items()}
    progress.report("judging the candidates")
    with collecting_warnings():  # a solve that fails scores badly, or is reported by its fit
        trials = {name: solved(member, seed) for name, member in members.items()}

    free = _unlabeled_sample(len(core), placed.rows, seed)
    samples = [candidate.at(core[free]) for candidate in candidates.values()]
    samples += [trial.at(free) for trial in trials.values()]
    assert small.graph is not None
    usual_cut = cut_share(small.graph, candidates["diffused-0.03"].at(core))
    prior = {name: (PRIOR | NETWORK_PRIOR | advisers.prior)[name] for name in candidates}
    for name, trial in trials.items():
        prior[name] = PRIOR[name] * _favour(
            usual_cut / cut_share(small.graph, trial.source), judged
        )

    withheld = [candidate.withheld_at(judged.rows) for candidate in candidates.values()]
    withheld += [trial.withheld for trial in trials.values()]
    shares, candidates = _shares(withheld, samples, prior, judged), candidates | trials
    return Audition(judged, core[free], candidates, members if is_whole else {}, prior, shares)


def _unlabeled_sample(n_rows: int, labelled: Array, seed: int) -> Array:
    free = np.delete(np.arange(n_rows), labelled)
    free = free if len(free) >= FEWEST_SAMPLED else np.arange(n_rows)
    return free[sample_rows(len(free), SAMPLED_ROWS, seed)]


def _shares(
    withheld: list[Array], samples: list[Array], prior: dict[str, float], judged: Labels
) -> dict[str, float]:
    scaled, _, usual = at_unit_spread(withheld, samples, prior)
    pool = fit_pool(scaled, judged.codes, judged.usable, judged.log_shares, usual, usual)
    return dict(zip(prior, (pool.weights / pool.weights.sum()).tolist(), strict=True))


def at_unit_spread(
    withheld: list[Array], samples: list[Array], prior: dict[str, float]
) -> tuple[Array, Array, Pool]:
    """The withheld scores, each candidate's gain that scaled them, and the prior pool."""
    sampled = np.stack(samples)
    spreads = np.sqrt(sampled.var(axis=1).sum(axis=1))
    gains = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > NO_SPREAD)
    usual = Pool.usual(np.array(list(prior.values())), sampled * gains[:, None, None])
    scaled = np.stack(withheld)
    scaled *= gains[:, None, None]
    return scaled, gains, usual


def _core(n_rows: int, judged: Labels, seed: int) -> Array:
    """The rows of the trial solves."""
    n_classes = len(judged.classes)
    if n_rows * n_classes <= WHOLE_SCORES:
        return np.arange(n_rows)
    size = max(max(DENSE_ROWS, CORE_SCORES // n_classes) - len(judged.rows), SAMPLED_ROWS)
    free = np.delete(np.arange(n_rows), judged.rows)
    return np.union1d(judged.rows, free[sample_rows(len(free), size, seed)])


def _space_of(features: Features, rows: Array, seed: int) -> Space:
    points = features.smoothed.view(features.space.X[rows])
    return Space(points, Index(points, "euclidean", seed).graph(N_NEIGHBORS), "euclidean")


def _favour(cleaner: float, labels: Labels) -> float:
    """A solve whose classes cut far fewer edges has followed a shape that no head can.

    This is all that a few labels have to go by. More of them can speak for themselves.
    """
    evidence = labels.usable.sum() / (LABELS_PER_HALVING * len(labels.classes))
    return float(np.clip(cleaner ** (CUT_POWER / (1 + evidence)), 1, MOST_FAVOUR))
