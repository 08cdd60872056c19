"""The centres of the cells, arranged so that the nearest few are found without measuring all.

A query goes to its nearest region, of which there are few, and then ranks the centres around that
region by codes whose origin is the region's.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sparsetc._runtime.grouping import grouped
from sparsetc._runtime.matrix import (
    Array,
    Matrix,
    for_kernels,
    in_one_type,
    rounded_up,
    sample_rows,
)
from sparsetc._runtime.threads import map_ranges, per_thread
from sparsetc.graph._codes import new_workspace
from sparsetc.graph._exact import scanner
from sparsetc.graph._kmeans import lloyd
from sparsetc.graph._masks import CHUNK
from sparsetc.graph._ranking import MOST_CANDIDATES, new_keys, rank_rows
from sparsetc.graph._task import Task

TRAINING_ROWS_PER_CELL = 32
KMEANS_ROUNDS = 4  # more make the cells no better to search
TRAINING_CANDIDATES = 256  # a row that misses its nearest centre moves that little
REGIONS_PER_ROOT = 2.0  # times the root of the number of centres
QUERIES_PER_TASK = 4096  # coding the candidates then takes a few percent of a task
SPREAD_SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class Centres:
    """`candidates[r]` are the points around `regions[r]`. Offsets times `scale` are about 1."""

    points: Array
    regions: Array
    candidates: Array
    scale: float

    @classmethod
    def trained(cls, X: Matrix, members: Array, n_cells: int, seed: int) -> Self:
        """The centres of about `n_cells` k-means cells of the rows `members` of X."""
        chosen = sample_rows(len(members), n_cells * TRAINING_ROWS_PER_CELL, seed + 1)
        sample, rows = X[members[chosen]], np.arange(len(chosen))
        scale = _scale_of(sample)

        def assign(points: Array) -> Array:
            centres = cls._around(points, scale, seed).narrowed(TRAINING_CANDIDATES)
            return centres.ranked(sample, rows, centres.regions_of(sample, rows), range(1))[:, 0]

        return cls._around(lloyd(sample, n_cells, seed + 2, KMEANS_ROUNDS, assign), scale, seed)

    @classmethod
    def _around(cls, points: Array, scale: float, seed: int) -> Self:
        rows, n_regions = np.arange(len(points)), int(REGIONS_PER_ROOT * np.sqrt(len(points)))
        regions = lloyd(points, n_regions, seed, 2, lambda at: _nearest(at, points, rows))
        # Number nearby cells alike, so that consecutive cells have their visitors in common.
        points = points[grouped(_nearest(regions, points, rows))[1]]
        origin = np.median(regions, axis=0).astype(np.float64)
        offsets = scale * (points - origin)
        keys = np.square(offsets).sum(axis=1) - 2 * scale * (regions - origin) @ offsets.T
        candidates = np.argsort(keys, axis=1)[:, :MOST_CANDIDATES]
        return cls(points, regions, candidates.astype(np.int32), scale)

    @property
    def n_ranks(self) -> int:
        return self.candidates.shape[1]

    def narrowed(self, n_ranks: int) -> Self:
        return replace(self, candidates=self.candidates[:, :n_ranks])

    def covering(self, Q: Matrix, rows: Array, regions: Array, n_ranks: int, share: float) -> Self:
        """With the fewest candidates that hold this share of these rows' nearest centres.

        Nearer centres count for more, as their cells hold more of the neighbours.
        """
        ranked = self.ranked(Q, rows, regions, range(n_ranks))
        places = (self.candidates[regions, None] == ranked[:, :, None]).argmax(axis=2)
        weights = np.broadcast_to(1 / np.arange(1, n_ranks + 1), places.shape)
        needed = np.quantile(places, share, weights=weights, method="inverted_cdf")
        return self.narrowed(rounded_up(max(int(needed) + 1, TRAINING_CANDIDATES), CHUNK))

    def regions_of(self, Q: Matrix, rows: Array) -> Array:
        return _nearest(self.regions, Q, rows)

    def ranked(self, Q: Matrix, rows: Array, regions: Array, ranks: range) -> Array:
        """For the `rows` of Q, which lie in `regions`, their centres at these ranks of nearness."""
        starts, order = grouped(regions, len(self.regions))
        cuts = np.union1d(starts, np.arange(0, len(rows), QUERIES_PER_TASK))
        ranked = np.empty((len(rows), len(ranks)), np.int32)
        points, queries = in_one_type(self.points, Q)
        origins = for_kernels(self.regions.astype(np.result_type(self.points.dtype, Q.dtype)))
        room = per_thread(lambda: (new_workspace(self.n_ranks, Q.shape[1]), new_keys(self.n_ranks)))

        def rank(task: int, _: int) -> None:
            places = order[cuts[task] : cuts[task + 1]]
            region, part = regions[places[0]], np.empty((len(places), len(ranks)), np.int32)
            frame = origins[region : region + 1], self.scale
            candidates, visitors = self.candidates[region].copy(), rows[places].astype(np.int32)
            rank_rows(points, candidates, queries, visitors, *frame, ranks.start, *room(), part)
            ranked[places] = part

        map_ranges(rank, len(cuts) - 1, step=1)
        return ranked


def _nearest(points: Array, Q: Matrix, rows: Array) -> Array:
    task = Task(points, np.arange(len(points)), Q, rows, 1)
    return task.run(scanner(task), QUERIES_PER_TASK)[0][:, 0]


def _scale_of(sample: Array) -> float:
    """One over a typical distance, which keeps the squares of offsets within float32."""
    some = sample[sample_rows(len(sample), SPREAD_SAMPLE)].astype(np.float64)
    lengths = np.linalg.norm(some - np.median(some, axis=0), axis=1)
    return (
        float(np.clip(1 / np.median(lengths[lengths > 0]), 1e-100, 1e100)) if lengths.any() else 1.0
    )
