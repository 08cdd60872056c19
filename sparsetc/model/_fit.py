"""`Fit`: a fitted model. It is all that the layers above see of one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sparsetc._runtime.grouping import ranks_within
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.saved import values_of
from sparsetc.graph._index import Index
from sparsetc.model._novelty import Novelty
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.classes._calibration import Calibration
from sparsetc.model.classes._decisions import Decided
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import Predictor
from sparsetc.model.representations._representations import N_NEIGHBORS
from sparsetc.selection._leave_one_out import LeaveOneOut, Request

PSEUDO_LABELS = 6  # for each class; two in each of novelty's folds


@dataclass(frozen=True, eq=False)
class AllRows:
    """The results of a core's rows and of all the others, in the user's order."""

    scores: Array
    reached: Array
    novelty: Array
    decided: Decided


@dataclass(frozen=True, eq=False)
class BaseFit:
    """The `predictor`'s `scores` for the rows of the `space`, whatever the targets are.

    A row is `reached` if a label has any bearing on it.
    """

    space: Space
    targets: Targets
    predictor: Predictor
    scores: Array
    reached: Array

    @property
    def n_neighbors(self) -> int:
        """How many neighbours a new row needs."""
        return min(self.predictor.n_neighbors, self.space.n_rows - 1)

    def withheld(self) -> Array:
        """Each labelled row's scores without its own label, exact enough to learn from."""
        return self.predictor.withheld(self.targets.rows)

    def release(self) -> None:
        """Free what is large, and is made again if it is needed."""
        self.space.release()
        vars(self).pop("distributions", None)


@dataclass(frozen=True, eq=False)
class Fit(BaseFit):
    """A fit of classes, which are `decided` from the scores.

    Rows that are not reached have zero scores. If the space is a core, `beyond_core` may hold the
    results of all rows.
    """

    targets: Classes
    decided: Decided
    calibration: Calibration
    seed: int
    beyond_core: AllRows | None = None

    def __getstate__(self) -> dict[str, object]:
        return values_of(self)  # without the cached properties, which are large

    @property
    def all_rows(self) -> "Fit | AllRows":
        """What has `scores`, `reached` and `decided` for every row that results are kept for."""
        return self.beyond_core or self

    def leave_one_out(self, request: Request) -> LeaveOneOut:
        """Eq. 24, with the error under the class prior."""
        result = self.predictor.leave_one_out(request)
        return replace(result, error=self.targets.loss(result.scores, self.decided.offsets))

    def decisions(self, rows: Array | slice) -> Array:
        """For fitted rows, values whose largest is the class."""
        decided = self.decided
        return decided.shifted(self.scores[rows], decided.informed[rows], decided.codes[rows])

    @cached_property
    def distributions(self) -> Array:
        """The probabilities of `all_rows`."""
        scores, decided = self.all_rows.scores, self.all_rows.decided
        decisions = decided.shifted(scores, decided.informed, decided.codes)
        if self.predictor.keeps_labels:  # not even the prior overrules them
            rows = self.targets.rows
            decisions[self.space.numbered(rows) if self.beyond_core else rows] = self.scores[rows]
        return self.calibration.probabilities(decisions)

    @cached_property
    def novelty(self) -> Novelty:
        space, labels = self.space, self.targets
        if space.hints is not None:
            labels = _with_surest(labels, self.scores)
        if space.graph is None:
            index = Index(space.X, space.metric, self.seed)
            space = Space(space.X, index.graph(N_NEIGHBORS), space.metric, index)
        novelty = Novelty.of(space, labels, self.scores, self.reached)
        return replace(novelty, labelled=self.targets.rows)


def _with_surest(labels: Classes, scores: Array) -> Classes:
    """The labels, and pseudo-labels from the surer half of each class that has few.

    Novelty measures the distance to the labels, and hints can stand in for nearly all of those.
    """
    codes = scores.argmax(axis=1)
    is_sure = ranks_within(codes, scores.max(axis=1)) < np.bincount(codes)[codes] / 2
    rows = np.flatnonzero(is_sure & (labels.counts[codes] < PSEUDO_LABELS))
    luck = np.random.default_rng(0).random(len(rows))
    rows = np.union1d(labels.rows, rows[ranks_within(codes[rows], luck) < PSEUDO_LABELS])
    codes[labels.rows] = labels.codes
    return Classes(labels.classes, rows, codes[rows])
