"""`Stack`: a pool of solves of eq. 3, weighted by least squares on their leave-one-out scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.saved import State, require
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.predictors._base import Predictor, Withheld, without_diagonal
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.predictors._pool import Pool
from sparsetc.selection._leave_one_out import LeaveOneOut, Request
from sparsetc.selection._stacking import FOLDS, Stacking, about, stack


@dataclass(eq=False)
class Stack(Pool, kind="stack"):
    """It keeps the members of zero weight too, since further labels may give them one.

    After a few labels have changed, it may still have the earlier weights. `earlier_error` is then
    the leave-one-out error from before them.
    """

    can_refit = True

    earlier_error: float | None = None

    @classmethod
    def of(cls, solves: dict[str, GraphSolve], withheld: list[Array]) -> Self:
        """The stack of solves that have these leave-one-out scores."""
        first = next(iter(solves.values()))
        result = _stacked(withheld, first)
        weights = dict(zip(solves, result.weights.tolist(), strict=True))
        shares = dict(zip(solves, result.shares.tolist(), strict=True))
        return cls(first.targets, dict(solves), weights, shares, result.scores)

    @property
    def solves(self) -> dict[str, GraphSolve]:
        return cast(dict[str, GraphSolve], self.members)

    @property
    def surest_score(self) -> float:
        return max(member.surest_score for member in self.active)

    def _sum(self, scores_of: Callable[[Predictor], Array]) -> Array:
        """The mean target, plus each member's weighted departure from that."""
        total, centre = None, self._centre
        for weight, part in self._terms(scores_of):
            total = centre.astype(part.dtype) if total is None else total
            total = total + weight * about(part, centre)
        return cast(Array, total)

    @cached_property
    def _centre(self) -> Array:
        return self.targets.columns().mean(axis=0)

    def cross_validate(self) -> Withheld:
        if self.known_withheld is None:
            seed = next(iter(self.solves.values())).seed
            self.known_withheld = self._restacked(Request(seed=seed, decisions=False))
        return super().cross_validate()

    def leave_one_out(self, request: Request) -> LeaveOneOut:
        if self.known_withheld is None or request.method != "auto":
            return without_diagonal(Withheld(self.targets.rows, self._restacked(request)))
        return super().leave_one_out(request)

    def loo_error(self, offsets: Array) -> float:
        return super().loo_error(offsets) if self.earlier_error is None else self.earlier_error

    def _restacked(self, request: Request) -> Array:
        solves = list(self.solves.values())
        return _stacked([withheld_by(solve, request) for solve in solves], solves[0]).scores

    def state(self) -> State:
        return super().state() | {"earlier_error": self.earlier_error}

    @classmethod
    def from_state(cls, state: State, space: Space, targets: Targets) -> Self:
        require(all(isinstance(each, GraphSolve) for each in state["members"].values()), "stack")
        error = None if state["earlier_error"] is None else float(state["earlier_error"])
        pool = super().from_state(state, space, targets)
        return replace(pool, earlier_error=error)


def withheld_by(solve: GraphSolve, request: Request) -> Array:
    """A solve's leave-one-out scores. A global model's own scores wait until they are wanted."""
    if solve.solution is None and not solve.is_global:
        solve.solve()
    withheld = solve.leave_one_out(request).scores
    solve.release()
    return withheld


def _stacked(withheld: list[Array], solve: GraphSolve) -> Stacking:
    targets = solve.targets
    folds = targets.random_folds(FOLDS, solve.seed)
    return stack(withheld, targets.columns(), targets.usable & targets.are_enough, folds)
