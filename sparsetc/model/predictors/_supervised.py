"""What the supervised predictors share. They learn from labelled rows alone, and so are cheap."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix, stored_like
from sparsetc._runtime.saved import require
from sparsetc._runtime.threads import map_blas_ranges
from sparsetc.graph._graph import NeighborGraph
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.predictors._base import Predictor, Withheld, add_in_blocks

DOUBT = 0.2  # spread over all classes, so that no tree's zero is a veto


@dataclass(frozen=True, eq=False)
class RowsOf:
    """A space's X, as a `source`. joblib would save the array itself once for each predictor."""

    space: Space

    def __getitem__(self, rows: Array | slice) -> Matrix:
        return self.space.X[rows]


@dataclass(frozen=True, eq=False)
class Supervised(Predictor):
    """A function of a row of `source`, which is X or a representation of the fitted rows.

    Only one whose source is `RowsOf(space)` can read new rows.
    One that was merged with others or loaded has no `validation`: its pool holds that for all.
    """

    source: Matrix
    validation: Withheld | None

    @abstractmethod
    def evaluate(self, rows: Matrix) -> Array:
        """The scores of a block of rows like those of `source`."""

    def scores(self, rows: Array | slice) -> Array:
        return self.evaluate(self.source[rows])

    def cross_validate(self) -> Withheld:
        assert self.validation is not None
        return self.validation

    @property
    def is_inductive(self) -> bool:
        return isinstance(self.source, RowsOf)

    def predict(self, space: Space, rows: Matrix, neighbors: NeighborGraph | None) -> Array:
        if not self.is_inductive:
            return super().predict(space, rows, neighbors)
        rows = stored_like(rows, space.X)
        head = self.evaluate(rows[:1])
        out = np.zeros((rows.shape[0], head.shape[1]), head.dtype)
        return add_in_blocks(lambda block: self.evaluate(rows[block]), out, "scoring the rows")

    def checked(self, targets: Targets) -> Self:
        """This loaded predictor, once it has scored a row as it should."""
        require(self.scores(slice(1)).shape == (1, targets.n_columns), self.kind)
        return self


def validated_on_folds(
    fit: Callable[[Array], Supervised], targets: Targets, n_folds: int, seed: int
) -> Supervised:
    """`fit` of all labels, with withheld scores from its refits. It takes a mask of the labels."""
    folds = targets.folds(n_folds, seed)
    withheld = np.zeros((len(folds), targets.n_columns), np.float32)
    turns = [n_folds, *np.unique(folds[folds >= 0])]  # the first leaves nothing out

    def fit_without(turn: int, _: int) -> Supervised:
        predictor = fit(kept := folds != turns[turn])
        if not kept.all():
            withheld[~kept] = predictor.scores(targets.rows[~kept])
        return predictor

    whole = map_blas_ranges(fit_without, len(turns), step=1)[0]
    return replace(whole, validation=Withheld(targets.rows, withheld))


def log_ratios(chances: Array, shares: Array) -> Array:
    """How far each class's log-probability is from that of its share of the labels, as scores."""
    floor = DOUBT / len(shares)
    logs = np.log((chances + floor) / (shares + floor))
    return (logs - logs.mean(axis=1, keepdims=True)).astype(np.float32)
