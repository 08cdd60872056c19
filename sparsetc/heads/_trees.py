"""A forest and boosting on the columns' ranks, with one tree for each class and round."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.threads import map_ranges
from sparsetc.heads._growing import Growth, grow_trees, sum_trees
from sparsetc.heads._head import Trained, stratified_folds
from sparsetc.heads._views import Ranks

BOOSTING_FOLDS = 3
MOST_ROWS_PER_TREE, MOST_TRIED_COLUMNS = 3000, 16  # so that a tree's cost is bounded
DOUBT = 0.2  # spread over all classes, so that no tree's zero is a veto


@dataclass(frozen=True, eq=False)
class TreeHead:
    """Node i is a leaf of `values[i]` if `columns[i]` is −1. Otherwise it leads to `children[i]`,
    or to the node after that one where the column's rank is above `cuts[i]`.

    `roots` has a column for each class. The sums are log-odds if `boosted`, and else shares.
    """

    view: Ranks
    roots: Array
    columns: Array
    cuts: Array
    children: Array
    values: Array
    shares: Array
    boosted: bool

    def scores(self, rows: Matrix) -> Array:
        return self.of_ranks(self.view(rows))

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


def fit_trees(view: Ranks, rows: Matrix, codes: Array, boosted: bool, seed: int) -> Trained:
    """A forest is judged out of bag, and boosting on folds."""
    ranks, d = view(rows), len(view.steps)
    if boosted:
        growth = Growth(True, 30, 0.2, 8, 0.5, min(d, MOST_TRIED_COLUMNS), 0)
    else:
        growth = Growth(False, 60, 1 / 60, 14, 0.0, min(-(-2 * d // 5), MOST_TRIED_COLUMNS), 0)
    folds = stratified_folds(codes, BOOSTING_FOLDS, seed)
    withheld = np.zeros((len(codes), codes.max() + 1), np.float32)

    def without(fold: int, _: int) -> TreeHead | None:
        if fold and fold - 1 not in folds:
            return None
        kept = folds != fold - 1 if fold else np.ones(len(codes), bool)
        shares = np.bincount(codes[kept]) / kept.sum()
        n_rows = min(MOST_ROWS_PER_TREE, -(-2 * int(kept.sum()) // 3))
        roots, nodes, out_of_bag = grow_trees(
            ranks[kept], codes[kept], shares, growth._replace(n_rows=n_rows), seed % 2**32
        )
        head = TreeHead(view, roots, *nodes, shares, boosted)  # type: ignore[call-arg]
        if not boosted:
            withheld[:] = head.evidence(out_of_bag)
        elif fold:
            withheld[~kept] = head.of_ranks(ranks[~kept])
        return head

    head = map_ranges(without, 1 + BOOSTING_FOLDS * boosted, step=1)[0]
    assert head is not None
    return Trained(head, withheld)
