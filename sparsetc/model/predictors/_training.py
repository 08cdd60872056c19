"""`Training`: what a candidate of the default is fitted to."""

from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np

from sparsetc.linalg._system import Settings
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.predictors._recipe import Recipe

T = TypeVar("T", bound=Targets, covariant=True)

MOST_JUDGED = 1500  # labels; a kernel's exact leave-one-out then takes a tenth of a second
MOST_TRAINED = 10_000  # labels for a supervised predictor; the solves of eq. 3 use them all


@dataclass(frozen=True, eq=False)
class Training(Generic[T]):
    """Three nested sets of labels, since not every predictor can afford all `targets`.

    The supervised predictors learn from the `sample`. The `judged` ones among those score the
    candidates in their trial, and are the kernels' landmarks. `settings` are for solves of eq. 3.
    """

    space: Space
    targets: T
    sample: T
    judged: T
    seed: int
    settings: Settings = Settings()  # noqa: RUF009  (frozen)
    _solves: dict[int, GraphSolve] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, space: Space, labels: Any, seed: int) -> "Training[Any]":
        judged = labels.sample(MOST_JUDGED, seed)
        rows = np.union1d(labels.sample(MOST_TRAINED, seed).rows, judged.rows)
        return cls(space, labels, labels.subset(np.searchsorted(labels.rows, rows)), judged, seed)

    def graph_solve(self, recipe: Recipe) -> GraphSolve:
        """The recipe's model on the neighbour graph. It is kept, and so can be prepared early."""
        if id(recipe) not in self._solves:
            space = replace(self.space, network=None) if self.space.network else self.space
            own = replace(recipe, settings=self.settings)
            self._solves[id(recipe)] = GraphSolve(own, space, self.targets, self.seed)
        return self._solves[id(recipe)]
