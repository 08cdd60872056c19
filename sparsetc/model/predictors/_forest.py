"""A random forest (Breiman, 2001), and what it says of each column's importance."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.saved import State, are_below, require
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import Predictor, Withheld
from sparsetc.model.predictors._descending import leaves_of, summed_votes
from sparsetc.model.predictors._splitting import grow_forest
from sparsetc.model.predictors._supervised import RowsOf, Supervised, log_ratios, validated_on_folds
from sparsetc.model.predictors._training import Training
from sparsetc.model.representations._transforms import dense_columns, varied_columns

SORTED_VALUES = 10_000_000  # labels × columns; beyond it, the columns that vary least are left out
# A column is drawn by this power of the share of its values that are not its commonest. With 0,
# a category of hundreds of values crowds out the numbers; with 1, rare values are never tried.
DRAWING_POWER = 0.25
CUT_POSITION = 0.5001  # between two values; a third that lies midway then goes one way in any unit
FOLDS = 5
NODE_TYPES = {"columns": np.int32, "cuts": np.float64, "children": np.int32}


class Effort(NamedTuple):
    """At a node, `share` of the columns are tried, but at most `roots` × √(64 or more columns).

    The trees are as many as `work` affords, in rows × tried columns, within `n_trees`.
    """

    share: float
    roots: float
    smallest_leaf: int
    work: float
    n_trees: tuple[int, int]


FOR_LABELS = Effort(0.6, 2.0, 1, work=2.5e6, n_trees=(60, 120))
FOR_IMPORTANCE = Effort(0.6, 4.0, 3, work=3e5, n_trees=(6, 30))


@dataclass(frozen=True, eq=False)
class Forest(Supervised, kind="forest"):
    """Node i is a leaf if `columns[i]` is −1, and its row of `votes` has the classes' shares in it.

    Any other leads to `children[i]`, or to the node after that one where the value is above
    `cuts[i]`. `columns` are positions among the `used` columns of X.
    """

    used: Array
    roots: Array
    columns: Array
    cuts: Array
    children: Array
    votes: Any
    shares: Array

    def evaluate(self, rows: Matrix) -> Array:
        leaves = self.leaves(rows)
        return self.evidence(leaves, np.ones(leaves.shape, bool))

    def leaves(self, rows: Matrix) -> Array:
        values = dense_columns(rows, self.used)
        return leaves_of(values, self.roots, self.columns, self.cuts, self.children)

    def evidence(self, leaves: Array, counted: Array) -> Array:
        """The scores from those of each row's leaves that are `counted`."""
        votes = summed_votes(leaves, counted, self.votes)
        votes += 1e-6 * self.shares  # for a row that every tree drew
        return log_ratios(votes / votes.sum(axis=1, keepdims=True), self.shares)

    def state(self) -> State:
        names = ("used", "roots", *NODE_TYPES, "votes", "shares")
        return {name: getattr(self, name) for name in names}

    @classmethod
    def from_state(cls, state: State, space: Space, targets: Targets) -> Self:
        forest, size = cls(RowsOf(space), None, **state), len(state["columns"])
        for name, dtype in NODE_TYPES.items():
            require(state[name].shape == (size,) and state[name].dtype == dtype, "forest")
        splits = np.flatnonzero(forest.columns >= 0)
        onwards = (splits < forest.children[splits]) & (forest.children[splits] < size - 1)
        require(forest.columns.max() < len(forest.used) and onwards.all(), "forest")
        require(forest.used.ndim == 1 and are_below(forest.used, space.X.shape[1]), "forest")
        require(forest.roots.ndim == 1 and are_below(forest.roots, size), "forest")
        require(forest.votes.shape == (size, targets.n_columns), "forest")
        return forest.checked(targets)


@dataclass(frozen=True, eq=False)
class SortedColumns:
    """The labelled rows' `used` columns, as `orders` among each column's different `values`."""

    used: Array
    orders: Array
    values: Array
    odds: Array

    @classmethod
    def of(cls, rows: Matrix) -> Self:
        used = varied_columns(rows, SORTED_VALUES // rows.shape[0])
        table = np.ascontiguousarray(dense_columns(rows, used).T)
        order = table.argsort(axis=1)
        table = np.take_along_axis(table, order, axis=1)
        places = (np.diff(table, axis=1, prepend=table[:, :1]) > 0).cumsum(axis=1, dtype=np.int32)
        orders, values = np.empty_like(places), np.zeros_like(table)
        np.put_along_axis(orders, order, places, axis=1)
        np.put_along_axis(values, places, table, axis=1)
        variety = np.array([1 - np.bincount(own).max() / len(own) for own in places]) + 1e-12
        return cls(used, orders, values, (variety / variety.max()) ** DRAWING_POWER)

    def grown(self, labels: Classes, among: Array, effort: Effort, seed: int) -> tuple[Any, ...]:
        """The bags, drawn from the positions `among` the labels, and `grow_forest` of them."""
        generator, width, n_rows = np.random.default_rng(seed), self.odds.sum(), len(among)
        n_tried = int(min(np.ceil(effort.share * width), effort.roots * max(64, width) ** 0.5))
        size = -(-2 * n_rows // 3)
        n_trees = int(np.clip(effort.work / (size * n_tried), *effort.n_trees))
        bags = generator.permuted(np.tile(among.astype(np.int32), (n_trees, 1)), axis=1)
        bags = np.ascontiguousarray(bags[:, :size])
        drawn = generator.choice(len(self.odds), 4099 + 16 * len(self.odds), p=self.odds / width)
        codes = labels.codes.astype(np.int32)
        return bags, *grow_forest(self.orders, codes, bags, drawn, n_tried, effort.smallest_leaf)

    def importances(self, labels: Classes, among: Array, seed: int) -> Array:
        """Each used column's part in the purity that trees gain on the positions `among`."""
        return self.grown(labels, among, FOR_IMPORTANCE, seed)[-1].clip(0)


def fit_forest(training: Training, _: None) -> Predictor:
    """Its withheld scores are those out of bag, or with groups, those of refits on folds."""
    if training.sample.groups is None:
        return _bagged(training, training.sample)

    def fit(kept: Array) -> Forest:
        return _bagged(training, training.sample.subset(kept))

    return validated_on_folds(fit, training.sample, FOLDS, training.seed)


def _bagged(training: Training, labels: Classes) -> Forest:
    n_labels = len(labels.rows)
    table = SortedColumns.of(rows := training.space.X[labels.rows])
    bags, roots, nodes, homes, _ = table.grown(
        labels, np.arange(n_labels), FOR_LABELS, training.seed
    )
    columns, children, below, above = np.ascontiguousarray(nodes.T)
    low, high = table.values[columns, below], table.values[columns, above]
    homes, shape = homes.ravel(), (len(nodes), labels.n_columns)
    parts = (1 / np.bincount(homes)[homes]).astype(np.float32)
    votes = sp.csr_array((parts, (homes, labels.codes[bags.ravel()])), shape)
    tree = roots, columns, low + CUT_POSITION * (high - low), children
    forest = Forest(
        RowsOf(training.space), None, table.used, *tree, votes, labels.counts / n_labels
    )
    is_out = np.ones((len(roots), n_labels), bool)
    is_out[np.arange(len(roots))[:, None], bags] = False
    withheld = forest.evidence(forest.leaves(rows), is_out)
    return replace(forest, validation=Withheld(labels.rows, withheld))
