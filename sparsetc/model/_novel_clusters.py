"""Tell the clusters of a class that has no label from the fringes of those that have.

Some rows are always the farthest from the labels. They suggest a class only if few edges tie them
to the others, and they have missed many labels or lie far from all.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import ndimage

from sparsetc._runtime.matrix import Array
from sparsetc.linalg._components import components
from sparsetc.model.classes._targets import Classes

# Chosen on generated and real sets, both clean and with a class withheld.
LEVELS = (2.0, 0.0, -0.75)  # of the signs; a cluster may stand out from its fringe at any of them
FEWEST_ROWS = 10
MOST_CONDUCTANCE = 0.15  # the share of a cluster's edges that leave it
NECK = 0.6  # it has a neck if those are fewer than this share of the edges across its middle
MOST_HELD = 0.7  # labels, each by how far the cluster surrounds it
# The evidence is the labels that it missed, plus its remoteness. Less is needed if it has a neck,
# and less still if it is also about as large as a class, and all but cut off.
EVIDENCE, NECK_EVIDENCE, CLASS_EVIDENCE = 12.0, 8.0, 4.0
CLASS_SHARE, CLASS_CONDUCTANCE = 0.5, 0.05
AMONG_LABELS = 3.0  # the most remoteness, if some label is as far from the others
FAR_MISSES = 8.0  # by chance, all the rows beyond the farthest label miss about one
BLURRED_SHARE = 0.35  # of the labels that a far cluster is expected to hold
LEAST_SUPPORT, SUPPORT_SHARE = 0.05, 0.5  # the second is of the mean over all rows


@dataclass(frozen=True, eq=False)
class _Parts:
    """The connected sets among some `rows`. `numbers` has each row's set."""

    rows: Array
    numbers: Array
    sizes: Array
    conductance: Array
    has_neck: Array

    @classmethod
    def of(cls, links: Any, chosen: Array, depths: Array) -> Self:
        own = links[rows := np.flatnonzero(chosen)]
        inner = own[:, rows]
        _, numbers, sizes = np.unique(components(inner), return_inverse=True, return_counts=True)
        inside, volume = (np.bincount(numbers, part.sum(axis=1)) for part in (inner, own))
        # In few dimensions any large region has a low conductance, but it is no easier to cut off
        # than to cut in two.
        is_deep = depths[rows] > _medians(depths[rows], numbers)[numbers]
        across = np.bincount(numbers, is_deep * (inner @ (~is_deep).astype(np.float32)))
        cut = volume - inside
        return cls(rows, numbers, sizes, cut / volume.clip(1e-30), cut <= NECK * across)


@dataclass(frozen=True, eq=False)
class ClusterTest:
    """`codes` are the rows' predicted classes.

    `depths` rise smoothly with their distance from the labels, and `remoteness` is that distance in
    standard deviations of the labels' own. `support` is what any hints say for their classes.
    """

    links: Any
    labels: Classes
    codes: Array
    depths: Array
    remoteness: Array
    support: Array

    def members(self, signs: Array) -> Array:
        """A mask of the rows in clusters that pass."""
        found, conductance = np.zeros(len(signs), bool), np.zeros(len(signs), np.float32)
        for level in LEVELS:
            above = signs > level
            above[self.labels.rows] = False
            if above.sum() < FEWEST_ROWS:
                continue
            parts = _Parts.of(self.links, above, self.depths)
            if (allowed := self._allowance(parts)).any():
                held = self._held(parts, _Parts.of(self.links, ~above, self.depths))
                # A lower level may complete a cluster, or merely add its neighbours' fringe.
                known = np.bincount(parts.numbers, found[parts.rows])
                is_tighter = known * parts.conductance < np.bincount(
                    parts.numbers, conductance[parts.rows]
                )
                passes = (held < allowed) & (is_tighter | (2 * known < parts.sizes))
                rows, numbers = (
                    each[passes[parts.numbers]] for each in (parts.rows, parts.numbers)
                )
                found[rows], conductance[rows] = True, parts.conductance[numbers]
        return found

    def _allowance(self, parts: _Parts) -> Array:
        """A part is novel if it holds fewer labels than this: 0 unless it stands out."""
        sizes, expected = parts.sizes, self._expected(parts)
        remoteness = _medians(self.remoteness[parts.rows], parts.numbers)
        # Hints stand in for labels, so a cluster that they speak for is of a known class.
        support = np.bincount(parts.numbers, self.support[parts.rows]) / sizes
        is_open = support < max(LEAST_SUPPORT, SUPPORT_SHARE * self.support.mean())
        is_open &= sizes >= FEWEST_ROWS
        is_apart = is_open & (parts.conductance < MOST_CONDUCTANCE)
        is_far = is_open & (remoteness > AMONG_LABELS)

        class_size = np.median(np.unique(self.codes, return_counts=True)[1])
        is_like_class = sizes >= CLASS_SHARE * class_size
        is_like_class &= parts.has_neck & (parts.conductance < CLASS_CONDUCTANCE)
        needed = np.select(
            [is_like_class, parts.has_neck], [CLASS_EVIDENCE, NECK_EVIDENCE], EVIDENCE
        )
        passes = is_apart & (expected + remoteness > needed)
        is_island = is_apart & is_far & parts.has_neck
        passes |= is_island & (expected[is_island].sum() > FAR_MISSES)
        # Columns of noise can blur the graph, though the distances, which discount them, are clear.
        is_blurred = is_far & (expected > FAR_MISSES)
        return np.maximum(MOST_HELD * passes, BLURRED_SHARE * expected * is_blurred)

    def _held(self, parts: _Parts, others: _Parts) -> Array:
        """The labels in each cluster, by their neighbours or by the holes that they lie in.

        The rows near a label have weak signs, and so are not in the cluster that surrounds them.
        """
        free = np.ones(len(self.codes), np.float32)
        free[self.labels.rows] = 0
        links = self.links[self.labels.rows]
        beside = links.T @ (1 / np.maximum(links @ free, 1e-30))
        edges = self.links[parts.rows][:, others.rows].tocoo()
        clusters, holes = parts.numbers[edges.row], others.numbers[edges.col]
        places = np.searchsorted(others.rows, self.labels.rows)
        labels = np.bincount(others.numbers[places], minlength=len(others.sizes))
        is_hole = ~others.has_neck[holes] & (others.sizes[holes] < parts.sizes[clusters])
        shares = edges.data / np.bincount(holes, edges.data)[holes]
        within = np.bincount(clusters, is_hole * labels[holes] * shares, len(parts.sizes))
        return np.maximum(np.bincount(parts.numbers, beside[parts.rows]), within)

    def _expected(self, parts: _Parts) -> Array:
        """The labels that each cluster would hold, at the rate of the other rows.

        Labels that were drawn for each class are rare in a large one, so its own rate counts too.
        """
        counts, n_rows = self.labels.counts, len(self.codes)
        rows, numbers, sizes = parts.rows, parts.numbers, parts.sizes
        pairs, shared = np.unique(numbers * len(counts) + self.codes[rows], return_counts=True)
        clusters, codes = np.divmod(pairs, len(counts))
        others = np.bincount(self.codes, minlength=len(counts))[codes] - shared
        by_class = np.bincount(clusters, shared * counts[codes] / np.maximum(others, shared / 2))
        return np.minimum(by_class, sizes * counts.sum() / (n_rows - sizes))


def _medians(values: Array, numbers: Array) -> Array:
    return np.asarray(ndimage.median(values, numbers, np.arange(numbers.max() + 1)))
