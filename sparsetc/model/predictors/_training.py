"""`Training`: what a candidate of the default is fitted to."""

from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from sparsetc.linalg._system import Settings
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.predictors._recipe import Recipe

T = TypeVar("T", bound=Targets, covariant=True)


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

    def graph_solve(self, recipe: Recipe) -> GraphSolve:
        """The recipe's model on the neighbour graph. It is kept, and so can be prepared early."""
        if id(recipe) not in self._solves:
            space = replace(self.space, network=None) if self.space.network else self.space
            own = replace(recipe, settings=self.settings)
            self._solves[id(recipe)] = GraphSolve(own, space, self.targets, self.seed)
        return self._solves[id(recipe)]
