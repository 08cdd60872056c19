"""Take a few more labels into a fitted pool, without fitting its members again.

What the pool misses at the new labels is spread over all rows by one kernel regression, which is
held at zero on the earlier labels nearby. That is how a Gaussian process would be updated.
"""

import numpy as np
import scipy.linalg

from sparsetc._runtime.matrix import Array
from sparsetc.model._fit import Fit
from sparsetc.model._space import Space
from sparsetc.model.auto._candidates import ON_ROWS, SCOUT
from sparsetc.model.auto._members import OTHERS, in_view
from sparsetc.model.auto._spec import Trial
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import add_in_blocks
from sparsetc.model.predictors._kernel_ridge import KernelRidge
from sparsetc.model.predictors._landmarks import Landmarks
from sparsetc.model.predictors._pool import Pool
from sparsetc.model.predictors._score_table import ScoreTable
from sparsetc.model.predictors._viewed import Viewed
from sparsetc.model.representations._representations import Points
from sparsetc.model.representations._representations import Representations as Seen

FEWEST_ROWS = 5000  # fewer are fitted afresh in under a second
# It takes in 70 to 90% of what a fresh fit gains from the new labels, and less on tables. So the
# pool is fitted afresh once they are this share of all, or where labels are many, the second.
MOST_ADDED, MOST_OF_MANY, MANY_ADDED = 0.25, 0.1, 100
N_ANCHORS, RIDGE, SHAPE = 200, 0.3, "exponential"
ON_COLUMNS = {spec.name for spec in ON_ROWS if spec.cost.trial is Trial.AFTER_SCOUT}
ON_GRAPH = {spec.name for spec in ON_ROWS if spec.reads in (Seen.smoothed, Seen.diffused)}
LEAST_ON_GRAPH = 0.3  # of the pool, for their averages to serve


def can_update(last: Fit, labels: Classes) -> bool:
    """Whether these are the `last` fit's labels and a few more, which bring nothing quite new."""
    old, pool, space = last.targets, last.predictor, last.space
    if (
        not isinstance(pool, Pool)
        or pool.can_refit
        or space.X is None
        or space.n_rows < FEWEST_ROWS
    ):
        return False
    is_old = np.isin(labels.rows, old.rows)
    n_new, n_labels = np.count_nonzero(~is_old), len(labels.rows)
    most = min(MOST_ADDED * n_labels, max(MANY_ADDED, MOST_OF_MANY * n_labels))
    return bool(
        0 < n_new <= most - pool.n_changes
        and np.array_equal(labels.classes, old.classes)
        and np.array_equal(labels.codes[is_old], old.codes)
        and old.counts[labels.codes].all()
        and last.reached[labels.rows].all()
        and (np.bincount(labels.units)[labels.units[~is_old]] == 1).all()
    )


def updated(last: Fit, labels: Classes) -> tuple[Pool, Array]:
    """The pool for these labels, and its scores. A new label's withheld scores are its last."""
    old, pool, space = last.targets, last.predictor, last.space
    assert isinstance(pool, Pool)
    is_old = np.isin(labels.rows, old.rows)
    new = labels.subset(~is_old)
    misses = _usual_scores(last, new.codes) - last.scores[new.rows]
    change = _spread(last, _points(space, pool), new.rows, misses)
    change[~last.reached] = 0
    withheld = np.empty((len(is_old), labels.n_columns))
    withheld[is_old], withheld[~is_old] = last.withheld(), last.scores[new.rows]

    name = f"{space.leading}/{OTHERS}".removeprefix("/")
    members, weights = dict(pool.members), dict(pool.weights)
    table = change.copy()
    if name in members:
        table += np.float32(weights[name]) * members[name].scores(slice(None))
    members |= in_view(space, space.leading, {name: ScoreTable(table, None, pool.convergence)})
    change += last.scores
    n_changes = pool.n_changes + len(new.rows)
    return Pool(labels, members, weights | {name: 1.0}, pool.shares, withheld, n_changes), change


def _usual_scores(last: Fit, codes: Array) -> Array:
    """What the pool gives a row that it knows to be of each of these classes."""
    known = last.targets
    scores, responses = last.scores[known.rows], known.responses()
    centre, shares = scores.mean(axis=0), responses.mean(axis=0)
    gain = np.sum((scores - centre) * (responses - shares)) / np.square(responses - shares).sum()
    return np.asarray(centre + gain * ((codes[:, None] == np.arange(len(shares))) - shares))


def _points(space: Space, pool: Pool) -> Points:
    """The rows as the heavier candidates see them, or as nearly so as a kernel can."""
    name = max(pool.shares, key=pool.shares.__getitem__)
    view, _, own = name.rpartition("/")
    seen = space.by_view.get(view, space).representations
    shares = (share for each, share in pool.shares.items() if each.rpartition("/")[2] in ON_GRAPH)
    if sum(shares) >= LEAST_ON_GRAPH:
        return seen.smoothed()
    if own in ON_COLUMNS:
        name = name.removesuffix(own) + SCOUT.name
    member = pool.members.get(name)
    member = member.member if isinstance(member, Viewed) else member
    if isinstance(member, KernelRidge):
        return Points(member.source, member.landmarks.transform)
    return seen.ranked() if own in ON_COLUMNS else seen.smoothed()


def _spread(last: Fit, points: Points, rows: Array, misses: Array) -> Array:
    (source, transform), known = points, last.targets.rows
    nearness = Landmarks.of(transform, source[rows]).kernels(source[known])(SHAPE)
    turns = (-nearness).argsort(axis=0).argsort(axis=0).min(axis=1)
    anchors = known[np.argsort(turns, kind="stable")[:N_ANCHORS]]
    landmarks = Landmarks.of(transform, source[np.append(rows, anchors)])
    kernel = landmarks.between(landmarks.points, np.float64)(SHAPE)
    kernel.flat[:: len(kernel) + 1] += RIDGE
    wanted = np.vstack([misses, np.zeros((len(anchors), misses.shape[1]))])
    coefficients = scipy.linalg.solve(kernel, wanted, assume_a="pos").astype(np.float32)
    none = np.zeros(misses.shape[1], np.float32)
    regression = KernelRidge(source, None, landmarks, {SHAPE: coefficients}, none)
    return add_in_blocks(regression.scores, np.zeros_like(last.scores), "scoring the rows")
