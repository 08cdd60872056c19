"""`ScoreTable`: scores that are known for the fitted rows alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.saved import State, require
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.predictors._base import Convergence, Predictor, Withheld


@dataclass(frozen=True, eq=False)
class ScoreTable(Predictor, kind="table"):
    """`validation` has the withheld scores of the labels that the `values` have seen.

    Hints have seen none, and so need none. Nor does a member of a fitted pool, which has its own.
    """

    values: Array
    validation: Withheld | None = None
    solved: Convergence = Convergence()  # noqa: RUF009  (a tuple)

    def scores(self, rows: Array | slice) -> Array:
        return np.asarray(self.values[rows], np.float32)

    def cross_validate(self) -> Withheld:
        return self.validation or Withheld(np.empty(0, np.intp), self.values[:0])

    @property
    def convergence(self) -> Convergence:
        return self.solved

    def state(self) -> State:
        return {"values": self.values, **self.solved._asdict()}

    @classmethod
    def from_state(cls, state: State, space: Space, targets: Targets) -> Self:
        values = state["values"]
        require(values.shape == (space.n_rows, targets.n_columns), "table of scores")
        require(values.dtype == np.float32, "table of scores")
        return cls(values, None, Convergence(bool(state["converged"]), int(state["n_iter"])))
