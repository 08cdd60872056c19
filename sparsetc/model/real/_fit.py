"""`RealFit`: a fitted model of a number or of tags."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.saved import State
from sparsetc._runtime.threads import blas_threads
from sparsetc.model._fit import BaseFit
from sparsetc.model._new_rows import Placed
from sparsetc.model.real._targets import RealTargets
from sparsetc.selection._leave_one_out import LeaveOneOut, Request


@dataclass(frozen=True, eq=False)
class Estimates:
    """The results of some rows. For tags, and where no one has asked, `spreads` is zero.

    A row is `guessed` if it is not `reached`, or if it is new and far from every fitted row.
    """

    scores: Array
    spreads: Array
    reached: Array
    guessed: Array

    @classmethod
    def joined(cls, pieces: list[Self]) -> Self:
        columns = zip(*(vars(piece).values() for piece in pieces), strict=True)
        return cls(*map(np.concatenate, columns))


@dataclass(frozen=True, eq=False)
class RealFit(BaseFit, ABC):
    """If the space is a core, `beyond_core` may hold the results of all rows.

    `learnt` holds what the withheld labels have shown. That may take further solves, so it waits
    until it is needed.
    """

    targets: RealTargets
    seed: int
    beyond_core: Estimates | None = None
    learnt: dict[str, Any] = field(default_factory=dict)

    @abstractmethod
    def answers(self, scores: Array) -> Array:
        """The way back, to numbers or to a mask of tags."""

    @abstractmethod
    def leave_one_out(self, request: Request) -> LeaveOneOut: ...

    @abstractmethod
    def learnt_state(self) -> State: ...

    @abstractmethod
    def restore(self, state: State) -> None:
        """Take the `learnt_state`. Raises ValueError if it does not suit the fit."""

    def spreads(self, X: Matrix, scores: Array) -> Array:
        """How far off the scores of these rows of the leading view are likely to be."""
        return np.zeros(len(scores), np.float32)

    def estimates(self) -> Estimates:
        """Those of the rows of the space."""
        if "spreads" not in self.learnt:
            self.learnt["spreads"] = self.spreads(self.space.X, self.scores)
        return Estimates(self.scores, self.learnt["spreads"], self.reached, ~self.reached)

    @property
    def all_rows(self) -> "RealFit | Estimates":
        """What has `scores` and `reached` for every row that results are kept for."""
        return self.beyond_core or self


@dataclass(frozen=True, eq=False)
class RealInference:
    """A fit, as it labels new rows."""

    fit: RealFit
    with_spreads: bool = False

    @classmethod
    def ready(cls, fit: RealFit) -> Self:
        """One that has learnt all that a fit learns on first use, which workers would repeat."""
        inference = cls(fit, with_spreads=True)
        fit.answers(inference.label(fit.space.any_row()).scores)
        return inference

    @blas_threads(1)  # so that rounding is the same here as on a worker
    def label(self, rows: Matrix) -> Estimates:
        fit, placed = self.fit, Placed.of(self.fit, rows)
        scores, spreads = placed.scores(), np.zeros(placed.rows.shape[0], np.float32)
        if self.with_spreads:
            spreads = fit.spreads(placed.rows, scores)
        reached = placed.reached()
        return Estimates(scores, spreads, reached, placed.far() | ~reached)
