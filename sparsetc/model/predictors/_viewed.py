"""`Viewed`: a predictor that reads one view of the rows."""

from dataclasses import dataclass
from typing import Self

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.saved import State
from sparsetc.graph._graph import NeighborGraph
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.predictors._base import Convergence, Predictor, Withheld


@dataclass(frozen=True, eq=False)
class Viewed(Predictor, kind="view"):
    """In a space with views, `predict` is given the new rows and their neighbours by view."""

    view: str
    member: Predictor

    def scores(self, rows: Array | slice) -> Array:
        return self.member.scores(rows)

    def cross_validate(self) -> Withheld:
        return self.member.cross_validate()

    def predict(self, space: Space, rows: Matrix, neighbors: NeighborGraph | None) -> Array:
        return self.member.predict(space.by_view[self.view], *rows[self.view])

    @property
    def views(self) -> set[str]:
        return {self.view}

    @property
    def convergence(self) -> Convergence:
        return self.member.convergence

    def state(self) -> State:
        return {"view": self.view, "members": {"": self.member}}

    @classmethod
    def from_state(cls, state: State, space: Space, targets: Targets) -> Self:
        return cls(state["view"], state["members"][""])
