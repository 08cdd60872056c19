"""`TagFit`: a fitted model of tags."""

from dataclasses import dataclass, replace

import numpy as np

from sparsetc._runtime.matrix import Array, row_blocks
from sparsetc._runtime.saved import State, values_of
from sparsetc.model.real._fit import RealFit
from sparsetc.model.tags._chances import TagChances
from sparsetc.model.tags._targets import Tags
from sparsetc.selection._leave_one_out import LeaveOneOut, Request


@dataclass(frozen=True, eq=False)
class TagFit(RealFit):
    targets: Tags

    @property
    def chances(self) -> TagChances:
        if "chances" not in self.learnt:
            self.learnt["chances"] = TagChances.of(self.targets, self.withheld(), self.scores)
        return self.learnt["chances"]

    def probabilities(self, scores: Array) -> Array:
        return self.chances.probabilities(self.targets, scores)

    def chosen(self, chances: Array) -> Array:
        return self.chances.chosen(self.targets, chances)

    def answers(self, scores: Array) -> Array:
        parts = (self.chosen(self.probabilities(scores[at])) for at in row_blocks(scores))
        return np.concatenate([np.empty((0, scores.shape[1]), bool), *parts])

    def leave_one_out(self, request: Request) -> LeaveOneOut:
        result = self.predictor.leave_one_out(request)
        error = 1 - f1_score(self.answers(result.scores), self.targets.values)
        return replace(result, scores=self.probabilities(result.scores), error=error)

    def learnt_state(self) -> State:
        return values_of(self.chances)

    def restore(self, state: State) -> None:
        self.learnt["chances"] = TagChances.from_state(state, self.targets)


def f1_score(chosen: Array, values: Array, weights: Array | None = None) -> float:
    """Over all known cells together. It is 1 if there is no tag, and none is chosen."""
    parts = chosen & (values == 1), chosen & (values >= 0), values == 1
    right, given, true = (np.average(part.sum(axis=1), weights=weights) for part in parts)
    return float(2 * right / (given + true)) if given + true else 1.0
