"""`NumberFit`: a fitted model of a number."""

from dataclasses import dataclass, replace

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.saved import State, is_shaped, require
from sparsetc.model.numbers._intervals import Intervals
from sparsetc.model.numbers._targets import Numbers
from sparsetc.model.real._fit import Estimates, RealFit
from sparsetc.selection._leave_one_out import LeaveOneOut, Request


@dataclass(frozen=True, eq=False)
class NumberFit(RealFit):
    targets: Numbers

    def answers(self, scores: Array) -> Array:
        return self.targets.warp.values(scores[:, 0])

    def bounds(self, rows: Estimates) -> Array:
        """The 90% intervals."""
        return self._intervals()[0].bounds(self.targets, rows.scores, rows.spreads, rows.reached)

    def spreads(self, X: Matrix, scores: Array) -> Array:
        return self._intervals()[0].spreads(self.space, X, scores)

    def withheld_estimates(self) -> Estimates:
        """Those of the labelled rows, each without its own label."""
        reached = self.reached[self.targets.rows]
        return Estimates(self.withheld(), self._intervals()[1], reached, ~reached)

    def leave_one_out(self, request: Request) -> LeaveOneOut:
        result = self.predictor.leave_one_out(replace(request, decisions=False))
        error = self.targets.loss(result.scores)
        return replace(result, scores=self.answers(result.scores), error=error)

    def learnt_state(self) -> State:
        intervals, spreads = self._intervals()
        return {"intervals": intervals.state(), "withheld_spreads": spreads}

    def restore(self, state: State) -> None:
        spreads = state["withheld_spreads"]
        require(is_shaped(spreads, "f", len(self.targets.rows)), "intervals")
        self.learnt["intervals"] = Intervals.from_state(state["intervals"], self.space), spreads

    def _intervals(self) -> tuple[Intervals, Array]:
        if "intervals" not in self.learnt:
            found = Intervals.of(self.space, self.targets, self.withheld(), self.seed)
            self.learnt["intervals"] = found
        return self.learnt["intervals"]
