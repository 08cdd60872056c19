"""`Intervals`: how far each row's estimate may be off, as the withheld labels show it.

A row's spread is learnt from the sizes of their errors. The intervals are the multiple of it that
holds 90% of those errors, as in normalised conformal prediction.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.stats

from sparsetc._runtime.matrix import Array, Matrix, rows_as_stored, sample_rows, stored_like
from sparsetc._runtime.saved import State, are_below, is_shaped, require, values_of
from sparsetc._runtime.threads import blas_threads
from sparsetc.model._space import Space
from sparsetc.model.numbers._targets import Numbers
from sparsetc.model.predictors._base import add_in_blocks
from sparsetc.model.predictors._random_trees import RandomTrees, Shape, grow_bagged
from sparsetc.model.representations._transforms import dense_columns, varied_columns

COVERAGE = 0.9
LEARNT_LABELS, LANDMARKS, MOST_COLUMNS = 5000, 500, 64
N_TREES, SMALLEST_LEAF, MOST_LEAVES = 32, 5, 100
LEAST_SPREAD = 0.1  # of the mean error
USUAL_ERROR = 0.8  # the mean size of a standard normal value: the error of knowing nothing
FAR_QUANTILE, LOST = 0.99, 3.0


@dataclass(frozen=True, eq=False)
class Intervals:
    """A spread is `weights` times 1, the `trees`' guess at the error, and the row's remoteness.

    The trees read the `used` columns and the score. Remoteness is the distance to the nearest of
    the labelled `landmarks`; from `far` to LOST times that, the spread rises to that of all labels.
    """

    used: Array
    trees: RandomTrees
    landmarks: Array
    weights: Array
    far: float
    multiple: float

    @classmethod
    @blas_threads(1)
    def of(cls, space: Space, numbers: Numbers, withheld: Array, seed: int) -> tuple[Self, Array]:
        """The intervals, and the spread that each label would have without itself."""
        from scipy.optimize import nnls

        rows, errors = numbers.rows, np.abs(numbers.table - withheld)[:, 0]
        some = sample_rows(len(rows), LEARNT_LABELS, seed)
        X = None if space.X is None else space.X[rows[some]]
        used = np.empty(0, np.intp) if X is None else varied_columns(X, MOST_COLUMNS)
        table = _table(X, used, withheld[some])
        leaf = max(SMALLEST_LEAF, len(some) // MOST_LEAVES)
        shape = Shape(64, leaf, min(table.shape[1], 16))
        trees, guesses, _ = grow_bagged(table, errors[some], N_TREES, 0.5, shape, seed)

        landmarks, distances = rows[sample_rows(len(rows), LANDMARKS, seed)], np.zeros(len(some))
        if space.X is not None:
            lists = space.nearest(rows_as_stored(space.X, rows[some]), 2, landmarks)
            is_own = lists.indices[:, 0] == rows[some]
            distances = np.where(is_own, lists.distances[:, 1], lists.distances[:, 0])
            distances[~np.isfinite(distances)] = 0
        far = float(np.quantile(distances, FAR_QUANTILE))
        terms = np.column_stack([np.ones(len(some)), guesses, distances / (far or 1.0)])
        # Each error counts in proportion to its own likely size, or the largest would decide.
        sizes = guesses + LEAST_SPREAD * errors.mean() + 1e-30
        weights = nnls(terms / np.sqrt(sizes)[:, None], errors[some] / np.sqrt(sizes))[0]
        weights[0] = max(weights[0], LEAST_SPREAD * errors.mean())
        multiple = _multiple(errors[some] / (terms @ weights + 1e-30))
        intervals = cls(used, trees, landmarks, weights, far, multiple)
        spreads, others = np.empty(len(rows)), np.delete(np.arange(len(rows)), some)
        spreads[some] = terms @ weights
        if len(others):
            X = None if space.X is None else rows_as_stored(space.X, rows[others])
            spreads[others] = intervals.spreads(space, X, withheld[others])
        return intervals, spreads

    def state(self) -> State:
        return values_of(self) | {"trees": values_of(self.trees)}

    @classmethod
    def from_state(cls, state: State, space: Space) -> Self:
        used, landmarks, weights = state["used"], state["landmarks"], state["weights"]
        require(
            used.ndim == 1 and (not len(used) or are_below(used, space.X.shape[1])), "intervals"
        )
        require(landmarks.ndim == 1 and are_below(landmarks, space.n_rows), "intervals")
        require(is_shaped(weights, "f", 3), "intervals")
        trees = RandomTrees.from_state(state["trees"], len(used) + 1)
        return cls(used, trees, landmarks, weights, float(state["far"]), float(state["multiple"]))

    def spreads(self, space: Space, X: Matrix, scores: Array) -> Array:
        """For rows of the leading view that have these scores."""
        X = None if X is None else stored_like(X, space.X)

        def guess(block: slice) -> Array:
            return self.trees.sums(
                _table(None if X is None else X[block], self.used, scores[block])
            )

        spreads = np.full(len(scores), self.weights[0])
        if self.weights[1]:
            spreads += self.weights[1] * add_in_blocks(guess, np.zeros(len(scores)))
        if X is not None and self.far and self.weights.any():
            distances = space.nearest(X, 1, self.landmarks).distances[:, 0] / self.far
            distances[~np.isfinite(distances)] = LOST  # under cosine, an empty row is near none
            spreads += self.weights[2] * distances
            spreads *= (USUAL_ERROR / spreads).clip(1) ** ((distances - 1) / (LOST - 1)).clip(0, 1)
        return spreads.astype(np.float32)

    def bounds(self, numbers: Numbers, scores: Array, spreads: Array, reached: Array) -> Array:
        """The low and the high end, in the values' own units."""
        if self.weights.any():
            spreads = np.where(reached, spreads, np.maximum(spreads, USUAL_ERROR))
        ends = numbers.warp.values(scores + self.multiple * spreads[:, None] * [-1.0, 1.0])
        if numbers.warp.knee and numbers.values.min() >= 0:  # such as prices
            ends[:, 0] = np.minimum(ends[:, 0].clip(0), numbers.warp.values(scores[:, 0]))
        return ends


def _table(X: Matrix, used: Array, scores: Array) -> Array:
    columns = np.empty((len(scores), 0)) if X is None else dense_columns(X, used)
    return np.ascontiguousarray(np.hstack([columns, scores]), float)


def _multiple(ratios: Array) -> float:
    """Too few errors have no such quantile, and are taken to be normal."""
    rank = int(np.ceil(COVERAGE * (len(ratios) + 1)))
    if rank <= len(ratios):
        return float(np.sort(ratios)[rank - 1])
    student = scipy.stats.t.ppf((1 + COVERAGE) / 2, len(ratios) - 1)
    return float(student * np.sqrt(np.square(ratios).mean()))
