"""`Pool`: a weighted sum of predictors, which is itself a predictor."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar, Self

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.saved import State, is_shaped, require
from sparsetc.graph._graph import NeighborGraph
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.predictors._base import Convergence, Predictor, Withheld


@dataclass(eq=False)
class Pool(Predictor, kind="pool"):
    """Σ weights[name] × the scores of members[name].

    `shares` has each candidate's part in the result, for people to read. Candidates may have been
    merged into fewer members. `known_withheld` holds the pool's scores for the labelled rows, each
    from members and from weights that were fitted without it. `n_changes` counts the labels that
    have changed since the weights were fitted.
    """

    can_refit: ClassVar[bool] = False  # whether its members can give the withheld scores again

    targets: Targets
    members: dict[str, Predictor]
    weights: dict[str, float]
    shares: dict[str, float]
    known_withheld: Array | None
    n_changes: int = 0

    @property
    def active(self) -> list[Predictor]:
        """The members whose weight is not zero."""
        return [member for name, member in self.members.items() if self.weights[name]]

    def scores(self, rows: Array | slice) -> Array:
        return self._sum(lambda member: member.scores(rows))

    def predict(self, space: Space, rows: Matrix, neighbors: NeighborGraph | None) -> Array:
        return self._sum(lambda member: member.predict(space, rows, neighbors))

    def _sum(self, scores_of: Callable[[Predictor], Array]) -> Array:
        return reduce(np.add, (weight * part for weight, part in self._terms(scores_of)))

    def _terms(self, scores_of: Callable[[Predictor], Array]) -> Iterator[tuple[float, Array]]:
        """The weight and the scores of each active member, of which one is held at a time."""
        weights = self.weights
        return (
            (weights[name], scores_of(each)) for name, each in self.members.items() if weights[name]
        )

    def cross_validate(self) -> Withheld:
        assert self.known_withheld is not None
        return Withheld(self.targets.rows, self.known_withheld)

    def loo_error(self, offsets: Array) -> float:
        """The loss on the withheld labels; NaN where those are too few for it to mean much."""
        if not self.targets.are_enough:
            return np.nan
        return self.targets.loss(self.cross_validate().scores, offsets)

    @property
    def n_neighbors(self) -> int:
        return max(member.n_neighbors for member in self.members.values())

    @property
    def views(self) -> set[str]:
        return {view for member in self.active for view in member.views}

    @property
    def keeps_labels(self) -> bool:
        return all(member.keeps_labels for member in self.active)

    @property
    def convergence(self) -> Convergence:
        return Convergence.of_all(self.active)

    def state(self) -> State:
        mix = {"members": self.members, "weights": self.weights, "shares": self.shares}
        return mix | {"withheld": self.known_withheld, "n_changes": self.n_changes}

    @classmethod
    def from_state(cls, state: State, space: Space, targets: Targets) -> Self:
        weights = {name: float(state["weights"][name]) for name in state["members"]}
        shares = {name: float(share) for name, share in state["shares"].items()}
        pool = cls(
            targets, state["members"], weights, shares, state["withheld"], int(state["n_changes"])
        )
        require(pool.active, "pool")
        require(is_shaped(pool.known_withheld, "f", len(targets.rows), targets.n_columns), "pool")
        require(pool.known_withheld is not None or cls.can_refit, "pool")
        return pool
