"""The learners of a number and of tags, and the table of those two tasks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from sparsetc._runtime.matrix import Array
from sparsetc.model._learner import Learner
from sparsetc.model._space import Space
from sparsetc.model.numbers._fit import NumberFit
from sparsetc.model.numbers._targets import read_numbers
from sparsetc.model.predictors._base import Predictor
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.predictors._recipe import Recipe
from sparsetc.model.real._fit import RealFit
from sparsetc.model.real._targets import RealTargets
from sparsetc.model.tags._fit import TagFit
from sparsetc.model.tags._targets import read_tags


class RealTask(NamedTuple):
    """How to read y, and the type of its fit."""

    read: Callable[[Any, int], RealTargets]
    fit: type[RealFit]


REAL_TASKS = {"number": RealTask(read_numbers, NumberFit), "tags": RealTask(read_tags, TagFit)}


@dataclass(frozen=True)
class RealLearner(Learner[RealTargets, RealFit], ABC):
    single_model = "TransductiveRegressor"

    task: str

    @abstractmethod
    def scored(
        self, space: Space, targets: RealTargets, seed: int, last: RealFit | None
    ) -> tuple[Space, Predictor, Array, Array]:
        """The space, the predictor, its scores, and which rows are reached."""

    def read_targets(self, y: Any, hints: Any, n_rows: int) -> tuple[None, RealTargets]:
        """A job has read its own already."""
        return None, y if isinstance(y, RealTargets) else REAL_TASKS[self.task].read(y, n_rows)

    def fate_of_unreached(self, space: Space) -> str:
        return "their results are guesses"

    def solve(self, space: Space, labels: RealTargets, seed: int, last: RealFit | None) -> RealFit:
        targets = labels.on_scale_for(space, seed)
        space, predictor, scores, reached = self.scored(space, targets, seed, last)
        return REAL_TASKS[self.task].fit(space, targets, predictor, scores, reached, seed)


@dataclass(frozen=True)
class SingleRealLearner(RealLearner):
    recipe: Recipe

    @property
    def recipes(self) -> list[Recipe]:
        return [self.recipe]

    def scored(
        self, space: Space, targets: RealTargets, seed: int, last: RealFit | None
    ) -> tuple[Space, Predictor, Array, Array]:
        solve = GraphSolve(self.recipe, space, targets, seed)
        if last and isinstance(last.predictor, GraphSolve):  # it has made the penalty
            solve = last.predictor.with_targets(targets)
        return space, solve, solve.solve(), solve.reached
