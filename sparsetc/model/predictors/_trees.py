"""A forest and boosting on the columns' ranks, with one tree for each class and round."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.saved import State, are_below, require, values_of
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import Predictor, Withheld
from sparsetc.model.predictors._growing import Growth, grow_trees, sum_trees
from sparsetc.model.predictors._supervised import RowsOf, Supervised, validated_on_folds
from sparsetc.model.predictors._training import Training
from sparsetc.model.representations._representations import Points
from sparsetc.model.representations._transforms import Ranks, transform_from

BOOSTING_FOLDS = 3
MOST_ROWS_PER_TREE, MOST_TRIED_COLUMNS = 3000, 16  # so that a tree's cost is bounded
DOUBT = 0.2  # spread over all classes, so that no tree's zero is a veto
NODE_TYPES = {"columns": np.int16, "cuts": np.int16, "children": np.int32, "values": np.float32}


@dataclass(frozen=True, eq=False)
class Trees(Supervised, kind="trees"):
    """Node i is a leaf of `values[i]` if `columns[i]` is −1. Otherwise it leads to `children[i]`,
    or to the node after that one where the column's rank is above `cuts[i]`.

    `roots` has a column for each class. The sums are log-odds if `boosted`, and else shares.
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
        return self.of_ranks(self.transform(rows))

    def of_ranks(self, ranks: Array) -> Array:
        nodes = self.columns, self.cuts, self.children, self.values
        return self.evidence(sum_trees(ranks, self.roots, nodes))

    def evidence(self, sums: Array) -> Array:
        """How far the trees move each class's log-probability from that of its share."""
        if self.boosted:
            chances = softmax(sums + np.log(self.shares), axis=1)
        else:
            chances = (sums + self.shares).clip(1e-9)
            chances /= chances.sum(axis=1, keepdims=True)
        floor = DOUBT / len(self.shares)
        logs = np.log((chances + floor) / (self.shares + floor))
        return (logs - logs.mean(axis=1, keepdims=True)).astype(np.float32)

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
        require(trees.columns.max() < n_columns and onwards.all(), "trees")
        require(trees.roots.ndim == 2 and are_below(trees.roots, size), "trees")
        return trees.checked(targets)


def fit_forest(training: Training, points: Points) -> Predictor:
    """A random forest, whose withheld scores are those out of bag."""
    tried = min(-(-2 * training.space.X.shape[1] // 5), MOST_TRIED_COLUMNS)
    growth = Growth(False, rounds=60, rate=1 / 60, depth=14, ridge=0.0, n_columns=tried, n_rows=0)
    trees, out_of_bag = _grown(training.sample, points, growth, training.seed)
    return replace(trees, validation=Withheld(training.sample.rows, trees.evidence(out_of_bag)))


def fit_boosting(training: Training, points: Points) -> Predictor:
    """Gradient boosting, whose withheld scores come from refits on folds."""
    sample, tried = training.sample, min(training.space.X.shape[1], MOST_TRIED_COLUMNS)
    growth = Growth(True, rounds=30, rate=0.2, depth=8, ridge=0.5, n_columns=tried, n_rows=0)

    def fit(kept: Array) -> Trees:
        return _grown(sample.subset(kept), points, growth, training.seed)[0]

    return validated_on_folds(fit, sample, BOOSTING_FOLDS, training.seed)


def _grown(labels: Classes, points: Points, growth: Growth, seed: int) -> tuple[Trees, Array]:
    """The trees, and each label's sums over those that did not draw it."""
    (X, ranks), n_labels = points, len(labels.rows)
    assert isinstance(ranks, Ranks)
    shares = labels.counts / n_labels
    growth = growth._replace(n_rows=min(MOST_ROWS_PER_TREE, -(-2 * n_labels // 3)))
    seen = np.ascontiguousarray(ranks(X[labels.rows]))
    roots, nodes, sums = grow_trees(seen, labels.codes, shares, growth, seed % 2**32)
    return Trees(X, None, ranks, roots, *nodes, shares, growth.boosted), sums  # type: ignore[call-arg]
