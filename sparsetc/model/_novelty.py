"""The signs that a row is of no labelled class.

A row is *unclaimed* if few walks from the labels reach it and no class scores high around it. It is
*scattered* if it lies far from its neighbours and from the labels. Both are relative to all rows,
and fail where many are novel. So a row is also *remote* if it is farther from the labels, on the
graph or in space, than labels are from the labels of other folds.

The signs rank the rows, and the fringes of known classes have them too. So a row scores above one
half only in a cluster of its own, or if very few other rows have signs as strong.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, Matrix, column_means, sample_rows, stored_like
from sparsetc.graph._graph import NeighborGraph
from sparsetc.graph._lists import first, squared_radii
from sparsetc.linalg._blocks import multiply, new_block
from sparsetc.linalg._components import components
from sparsetc.model._novel_clusters import AMONG_LABELS, ClusterTest
from sparsetc.model._space import Space
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import add_in_blocks
from sparsetc.model.predictors._landmarks import Landmarks
from sparsetc.model.representations._representations import N_NEIGHBORS
from sparsetc.model.representations._transforms import Affine
from sparsetc.regularizers._features import VARIANCE_ROWS, total_variance

FOLDS = 3  # with one more column for all labels, they fill a block of four
NOVEL_ABOVE = 0.5  # a row with a higher score counts as novel
MOST_LANDMARKS = 500
WALK, SMOOTHING = (0.9, 15), (0.8, 8)  # the chance to move on, and the steps
SCARCE_MASS, NO_MASS = 0.1, 1e-3  # of the mean; below these, less makes no difference
LEAST_WALK_SPREAD, LEAST_DISTANCE_SPREAD = 0.7, 0.03  # a few labels can agree by chance
# In standard deviations. The signs are measured from these.
UNCLAIMED, SCATTERED, REMOTE = 2.3, 2.3, 3.0
STEEPNESS = 2.0
# Outside clusters, at most this share pass the bar. Of new rows, up to three times as many do.
OUTLYING_SHARE, LOWEST_BAR = 0.002, 1.0
SURE_SIGN, LONELY = 15.0, 3.0  # the second in median radii of a neighbourhood
KNEE = -1.0  # below it, signs are scored as they are
MOST_EMPHASIS = 5.0
ROUNDING = 1e-5  # of a squared distance in float32, which its root would magnify


@dataclass(frozen=True, eq=False)
class Novelty:
    """The signs of novelty for the fitted rows, and what is needed to find them for new rows.

    `regional` is the sign that a row shares with its neighbours. `own` holds those that it does
    not: its radius, its distance to the labels, and the negative of its best score. `clustered`
    marks the rows of novel clusters, and the others are novel if their signs pass the `bar`.
    """

    n_neighbors: int
    links: Any
    distances: "_Distances | None"
    regional: Array
    own: Array
    labelled: Array
    reached: Array
    clustered: Array
    bar: float

    @classmethod
    def of(cls, space: Space, labels: Classes, scores: Array, reached: Array) -> Self:
        progress.report("looking for unlabelled classes")
        assert space.graph is not None
        graph = first(space.graph, N_NEIGHBORS)
        links = space.representations.links
        degrees = np.maximum(links.sum(axis=1), 1e-30)
        parts = links.data / np.repeat(degrees, np.diff(links.indptr)), links.indices, links.indptr
        walk = sp.csr_array(parts, links.shape, np.float32)
        folds = labels.folds(FOLDS, seed=0)
        kept = folds[:, None] != np.arange(FOLDS + 1)
        withheld = labels.rows[folds >= 0], folds[folds >= 0]

        sources = np.zeros((space.n_rows, FOLDS + 1), np.float32)
        sources[labels.rows] = kept / degrees[labels.rows, None].clip(links.data.min(initial=1))
        mass = _diffused(walk, sources, *WALK)
        mass /= mass.mean(axis=0)
        remote = _beyond(-np.log(mass + NO_MASS), withheld, LEAST_WALK_SPREAD)
        distances, nearest = None, np.zeros((space.n_rows, FOLDS + 1), np.float32)
        depths, remoteness = -mass[:, -1], np.zeros(space.n_rows)
        if space.X is not None:
            distances = _Distances.of(space.X, labels, kept)
            distances.fill(nearest, space.X)
            around = _diffused(walk, nearest, *SMOOTHING)
            least = LEAST_DISTANCE_SPREAD * float(around.mean()) + 1e-9
            for each in (around, nearest):
                remote = np.maximum(remote, _beyond(each, withheld, least))
            depths, remoteness = around[:, -1], _beyond(around, withheld, least)
            is_usual = around[:, -1] <= around[withheld].max(initial=0)
            remoteness[is_usual] = remoteness[is_usual].clip(max=AMONG_LABELS)

        own = np.column_stack([np.sqrt(squared_radii(graph)), nearest[:, -1], -scores.max(axis=1)])
        doubt = _diffused(walk, np.repeat(_standard(own[:, 2:]), FOLDS + 1, axis=1), *SMOOTHING)
        unclaimed = _standard(
            _standard(-np.log(mass[:, -1] + SCARCE_MASS)) + _standard(doubt[:, 0])
        )
        regional = _either(unclaimed - UNCLAIMED, remote - REMOTE)
        signs = _signs(regional, own, own, reached)
        codes, support = scores.argmax(axis=1), np.zeros(space.n_rows, np.float32)
        if space.hints is not None:
            support = space.hints.for_classes(labels.classes)[np.arange(len(codes)), codes]
        clustered = ClusterTest(links, labels, codes, depths, remoteness, support).members(signs)
        if space.X is None:  # there is no distance to judge an island by
            clustered |= ~reached
        bar = _bar(np.where(clustered, KNEE, signs), own[:, 0])
        found = regional, own, labels.rows, reached, clustered, bar
        return cls(graph.n_neighbors, links, distances, *found)

    @cached_property
    def scores(self) -> Array:
        scores = self._scaled(
            _signs(self.regional, self.own, self.own, self.reached), self.clustered
        )
        scores[self.labelled] = 0
        return scores

    def of_new(self, space: Space, rows: Matrix, neighbors: NeighborGraph, best: Array) -> Array:
        """The novelty of new rows, of which `best` is each one's largest score."""
        nearest = np.zeros((len(best), FOLDS + 1), np.float32)
        if self.distances is not None:
            self.distances.fill(nearest, stored_like(rows, space.X))
        lists = first(neighbors, self.n_neighbors)
        listed = lists.indices >= 0
        regional = np.where(self.reached, self.regional, np.maximum(self.regional, 1))
        regional = (regional[lists.indices] * listed).sum(axis=1) / listed.sum(axis=1).clip(1)
        own = np.column_stack([np.sqrt(squared_radii(lists)), nearest[:, -1], -best])
        clustered = 2 * (self.clustered[lists.indices] & listed).sum(axis=1) >= listed.sum(axis=1)
        return self._scaled(_signs(regional, own, self.own, listed[:, 0]), clustered)

    @cached_property
    def largest_cluster(self) -> Array:
        """The largest connected set of rows that score above one half."""
        rows = np.flatnonzero(self.scores > NOVEL_ABOVE)
        if len(rows) == 0:
            return rows
        numbers = components(self.links[rows][:, rows])
        return rows[numbers == np.bincount(numbers).argmax()]

    def _scaled(self, signs: Array, clustered: Array) -> Array:
        """Scores that rise with the signs, and are above one half in a cluster or past the bar."""
        outside = np.interp(signs, [KNEE, self.bar], [KNEE, 0]) + (
            signs - signs.clip(KNEE, self.bar)
        )
        inside = np.logaddexp(0, signs)
        return expit(STEEPNESS * np.where(clustered & (signs > KNEE), inside, outside))


def _bar(signs: Array, radii: Array) -> float:
    """The sign that few rows pass. More may, if they are far even from their own neighbours."""
    is_lonely = (signs > SURE_SIGN) & (radii > LONELY * np.median(radii))
    usual = np.quantile(np.where(is_lonely, SURE_SIGN, signs), 1 - OUTLYING_SHARE, method="higher")
    return max(float(usual), LOWEST_BAR)


def _signs(regional: Array, own: Array, fitted: Array, reached: Array) -> Array:
    """The strongest sign of each row, given the `own` signs of the `fitted` rows."""
    usual = fitted[sample_rows(len(fitted), VARIANCE_ROWS)]
    # A model grows surer as it extrapolates, which must not excuse a row that is far off.
    sums = [_standard(part, usual).clip(-3).sum(axis=1) for part in (own, usual)]
    signs = _either(regional, _standard(*sums) - SCATTERED)
    return np.where(reached, signs, np.maximum(signs, 1))


@dataclass(frozen=True, eq=False)
class _Distances:
    """The distance to the nearest landmark, among those that each column of `kept` marks."""

    landmarks: Landmarks
    kept: Array

    @classmethod
    def of(cls, X: Matrix, labels: Classes, kept: Array) -> Self:
        size = max(MOST_LANDMARKS, FOLDS * len(labels.classes))
        chosen = labels.sample(size, seed=0)
        origin = column_means(X[sample_rows(X.shape[0], VARIANCE_ROWS)])
        scale: Any = (total_variance(X) or 1.0) ** -0.5
        transform = Affine(
            origin, scale if sp.issparse(X) else scale * _emphasis(X, chosen), "float32"
        )
        return cls(Landmarks.of(transform, X[chosen.rows]), kept[np.isin(labels.rows, chosen.rows)])

    def fill(self, out: Array, X: Matrix) -> None:
        add_in_blocks(lambda block: self._nearest(X[block]), out, "scoring the rows")

    def _nearest(self, rows: Matrix) -> Array:
        squares = self.landmarks.squared_distances(rows)
        return np.sqrt([squares[:, kept].min(axis=1).clip(ROUNDING) for kept in self.kept.T]).T


def _emphasis(X: Matrix, labels: Classes) -> Array:
    """How much more each column varies over all rows than within a class.

    Standardising shrinks the very columns that set classes apart, and this undoes it.
    """
    sample = X[sample_rows(X.shape[0], VARIANCE_ROWS)].astype(float)
    deviations = np.square(sample - sample.mean(axis=0))
    total = deviations.mean(axis=0)
    total[total == 0] = 1
    # A few labels can all lack a rare value by chance, so there it takes more of them to tell.
    prior = np.maximum(1, (deviations / total).var(axis=0) / 2)
    points = X[labels.rows].astype(float)
    means = labels.responses().T @ points / labels.counts[:, None].clip(1)
    squares = np.square(points - means[labels.codes]).sum(axis=0) / total
    freedom = len(points) - np.count_nonzero(labels.counts)
    return np.sqrt((freedom + prior) / (squares + prior)).clip(1, MOST_EMPHASIS)


def _diffused(walk: Any, values: Array, moving: float, steps: int) -> Array:
    """The values, averaged by a walk that moves on with the chance `moving`, and else restarts."""
    start, now, spare = (new_block(len(values), FOLDS + 1, np.float32) for _ in range(3))
    start[:] = now[:] = values
    for _ in range(steps):
        now, spare = multiply(walk, now, spare, moving, (1 - moving, start)), now
    return now


def _beyond(columns: Array, withheld: tuple[Array, Array], least_spread: float) -> Array:
    """The last column, in standard deviations of what labelled rows have without their fold."""
    usual = columns[withheld]
    if len(usual) < 2:
        return np.zeros(len(columns))
    return (columns[:, -1] - np.median(usual)) / max(usual.std(), least_spread)


def _standard(values: Array, usual: Array | None = None) -> Array:
    usual = values if usual is None else usual
    spread = usual.std(axis=0)
    return (values - np.median(usual, axis=0)) / np.where(spread > 0, spread, 1)


def _either(one: Array, other: Array) -> Array:
    """A soft maximum."""
    return np.logaddexp(STEEPNESS * one, STEEPNESS * other) / STEEPNESS
