"""Gradient boosting on the columns' ranks, with one tree for each class and round."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.saved import State, are_below, require, values_of
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.predictors._base import Predictor
from sparsetc.model.predictors._descending import leaves_of
from sparsetc.model.predictors._growing import Growth, grow_trees
from sparsetc.model.predictors._supervised import RowsOf, Supervised, log_ratios, validated_on_folds
from sparsetc.model.predictors._training import Training
from sparsetc.model.representations._representations import Points
from sparsetc.model.representations._transforms import Ranks, transform_from

BOOSTING_FOLDS = 3
MOST_ROWS_PER_TREE, MOST_TRIED_COLUMNS = 3000, 16  # so that a tree's cost is bounded
ROUNDS, RATE, FASTEST_RATE = 30, 0.2, 0.6
# Judged labels × classes. Beyond it, the rounds and the tried columns shrink, and the time stays.
FULL_EFFORT = 20_000
TREES_AT_ONCE = 1000
NODE_TYPES = {"columns": np.int16, "cuts": np.int16, "children": np.int32, "values": np.float32}


@dataclass(frozen=True, eq=False)
class Trees(Supervised, kind="trees"):
    """Node i is a leaf of `values[i]` if `columns[i]` is −1. Otherwise it leads to `children[i]`,
    or to the node after that one where the column's rank is above `cuts[i]`.

    `roots` has a column for each class. The sums are log-odds if `boosted`. Otherwise they are
    shares, from the forest of a model file before version 5.
    """

    transform: Ranks
    roots: Array
    columns: Array
    cuts: Array
    children: Array
    values: Array
    shares: Array
    boosted: bool

    def evaluate(self, rows: Matrix) -> Array:
        ranks, nodes = self.transform(rows), (self.columns, self.cuts, self.children)
        sums = np.zeros((len(ranks), self.roots.shape[1]))
        for roots in np.array_split(
            self.roots, min(len(self.roots), -(-self.roots.size // TREES_AT_ONCE))
        ):
            values = self.values.take(leaves_of(ranks, roots.ravel(), *nodes))
            sums += values.reshape(*roots.shape, len(ranks)).sum(axis=0, dtype=float).T
        if self.boosted:
            chances = softmax(sums + np.log(self.shares), axis=1)
        else:
            chances = (sums + self.shares).clip(1e-9)
            chances /= chances.sum(axis=1, keepdims=True)
        return log_ratios(chances, self.shares)

    def state(self) -> State:
        parts = {name: getattr(self, name) for name in ("roots", *NODE_TYPES, "shares", "boosted")}
        return {"transform": values_of(self.transform), **parts}

    @classmethod
    def from_state(cls, state: State, space: Space, targets: Targets) -> Self:
        n_columns, size = space.X.shape[1], len(state["columns"])
        transform = transform_from(state["transform"], n_columns)
        require(isinstance(transform, Ranks), "trees")
        parts: State = state | {"transform": transform}
        trees = cls(RowsOf(space), None, **parts)
        for name, dtype in NODE_TYPES.items():
            require(state[name].shape == (size,) and state[name].dtype == dtype, "trees")
        splits: Array = np.flatnonzero(trees.columns >= 0)
        onwards = (splits < trees.children[splits]) & (trees.children[splits] < size - 1)
        require(trees.columns.max() < len(trees.transform.steps) and onwards.all(), "trees")
        require(trees.roots.ndim == 2 and are_below(trees.roots, size), "trees")
        return trees.checked(targets)


def fit_boosting(training: Training, points: Points) -> Predictor:
    """Its withheld scores come from refits on folds."""
    (X, ranks), sample = points, training.sample
    assert isinstance(ranks, Ranks)
    seen = ranks(X[sample.rows])
    effort = min(1.0, FULL_EFFORT / (len(training.judged.rows) * sample.n_columns)) ** 0.5
    rounds, tried = (int(np.ceil(effort * most)) for most in (ROUNDS, MOST_TRIED_COLUMNS))
    rate = min(RATE * ROUNDS / rounds, FASTEST_RATE)

    def fit(kept: Array) -> Trees:
        labels = sample.subset(kept)
        shares, n_rows = labels.counts / kept.sum(), -(-2 * len(labels.rows) // 3)
        growth = Growth(
            rounds, rate, 8, 0.5, min(tried, seen.shape[1]), min(n_rows, MOST_ROWS_PER_TREE)
        )
        roots, nodes = grow_trees(seen[kept], labels.codes, shares, growth, training.seed)
        return Trees(X, None, ranks, roots, *nodes, shares, True)  # type: ignore[call-arg]

    return validated_on_folds(fit, sample, BOOSTING_FOLDS, training.seed)
