"""Bagged and boosted trees as predictors of a number."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.saved import State, are_below, require, values_of
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.predictors._base import Predictor, Withheld
from sparsetc.model.predictors._random_trees import RandomTrees, Shape, grow_bagged, grow_boosted
from sparsetc.model.predictors._supervised import RowsOf, Supervised, validated_on_folds
from sparsetc.model.predictors._training import Training
from sparsetc.model.representations._transforms import dense_columns, varied_columns

TABLE_VALUES = 5_000_000  # labels × columns; beyond it, the columns that vary least are left out
FEWEST_TRIED, MOST_TRIED = 8, 48
BAGGED_TREES, BAGGED_SHARE, MOST_LEAVES = 120, 0.75, 1500
BOOSTED_TREES, RATE, DEPTH, SMALLEST_LEAF, FOLDS = 100, 0.1, 6, 3, 5


@dataclass(frozen=True, eq=False)
class RegressionTrees(Supervised, kind="regression-trees"):
    """The `trees` read the `used` columns of X."""

    used: Array
    trees: RandomTrees

    def evaluate(self, rows: Matrix) -> Array:
        return self.trees.sums(dense_columns(rows, self.used))[:, None].astype(np.float32)

    def state(self) -> State:
        return {"used": self.used, "trees": values_of(self.trees)}

    @classmethod
    def from_state(cls, state: State, space: Space, targets: Targets) -> Self:
        used = state["used"]
        require(used.ndim == 1 and are_below(used, space.X.shape[1]), "trees")
        trees = RandomTrees.from_state(state["trees"], len(used))
        return cls(RowsOf(space), None, used, trees).checked(targets)


def labelled_table(training: Training) -> tuple[Array, Array, Array]:
    """The columns of X that trees may use, those of the labelled rows, and what to fit."""
    rows = training.space.X[training.sample.rows]
    used = varied_columns(rows, TABLE_VALUES // rows.shape[0])
    return used, dense_columns(rows, used), training.sample.columns()[:, 0]


def n_tried(table: Array) -> int:
    return int(np.clip(table.shape[1], FEWEST_TRIED, MOST_TRIED))


def fit_extra_trees(training: Training, _: None) -> Predictor:
    """Its withheld scores are those out of bag, or with groups, those of refits on folds."""
    (used, table, y), sample, seed = labelled_table(training), training.sample, training.seed
    shape = Shape(64, max(1, len(y) // MOST_LEAVES), n_tried(table))

    def fit(kept: Array | slice) -> RegressionTrees:
        trees, own, _ = grow_bagged(table[kept], y[kept], BAGGED_TREES, BAGGED_SHARE, shape, seed)
        validation = Withheld(sample.rows[kept], own[:, None].astype(np.float32))
        return RegressionTrees(RowsOf(training.space), validation, used, trees)

    if sample.groups is None:
        return fit(slice(None))
    return validated_on_folds(fit, sample, FOLDS, seed)


def fit_boosted_trees(training: Training, _: None) -> Predictor:
    used, table, y = labelled_table(training)
    shape = Shape(DEPTH, SMALLEST_LEAF, n_tried(table))

    def fit(kept: Array) -> RegressionTrees:
        trees = grow_boosted(table[kept], y[kept], BOOSTED_TREES, RATE, shape, training.seed)
        return RegressionTrees(RowsOf(training.space), None, used, trees)

    return validated_on_folds(fit, training.sample, FOLDS, training.seed)
