"""`Snapshot`: what a model says of the rows. It never changes, so any thread may read it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array, row_blocks, rows_as_stored, sample_rows
from sparsetc.data.side_files._label_values import class_name
from sparsetc.estimators._base import AnyFit
from sparsetc.labeling._estimate import ErrorEstimate
from sparsetc.labeling._first_queries import NO_ROWS
from sparsetc.labeling._real_error import short_number
from sparsetc.model._fit import Fit
from sparsetc.model.numbers._fit import NumberFit
from sparsetc.model.tags._fit import TagFit
from sparsetc.workflow._columns import result_columns

N_NEAREST, SAMPLED_ROWS = 4, 50_000


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`queue` has the rows to label next. There is no `fit` until the labels allow one."""

    queue: Array = field(default_factory=NO_ROWS.copy)
    fit: AnyFit | None = None
    estimate: ErrorEstimate | None = None
    warnings: tuple[str, ...] = ()

    @cached_property
    def names(self) -> list[str]:
        classes = getattr(self.fit and self.fit.targets, "classes", NO_ROWS)
        return list(map(class_name, classes.tolist()))

    def guesses(self, rows: Array) -> list[str]:
        if self.fit is None or len(rows) == 0:
            return [""] * len(rows)
        labels = result_columns(self.fit).labels_of(rows).tolist()
        return [spelt_guess(self.fit, each) for each in labels]

    def chances(self, row: int) -> dict[str, float]:
        """Of each class or tag."""
        if not self.names:
            return {}
        return dict(zip(self.names, self._chances(np.array([row]))[0].tolist(), strict=True))

    def nearest_labelled(self, row: int) -> Array:
        if self.fit is None or self.fit.space.X is None or len(self.fit.targets.rows) == 0:
            return NO_ROWS
        space, labelled = self.fit.space, self.fit.targets.rows
        count = min(N_NEAREST + 1, len(labelled))
        found = space.nearest(rows_as_stored(space.X, np.array([row])), count, labelled).indices[0]
        return np.asarray(found[(found >= 0) & (found != row)][:N_NEAREST])

    def rows_given(self, name: str) -> Array:
        """The rows that the model gives this class."""
        if not isinstance(self.fit, Fit) or name not in self.names:
            return NO_ROWS
        return np.flatnonzero(self.fit.decided.codes == self.names.index(name))

    @cached_property
    def by_class(self) -> dict[str, dict[str, Any]]:
        """The rows that are given each class or tag, and the share of them that may be wrong."""
        if not self.names or (fit := self.fit) is None:
            return {}
        free = np.delete(np.arange(len(fit.scores)), fit.targets.rows)
        some = free[sample_rows(len(free), SAMPLED_ROWS)]
        counts, doubts = np.zeros((2, len(self.names)))
        for block in row_blocks(fit.scores[some]) if len(some) else ():
            chances = self._chances(some[block])
            if isinstance(fit, TagFit):
                chosen = fit.chosen(chances)
            else:
                chosen = chances.argmax(axis=1)[:, None] == np.arange(len(counts))
            counts, doubts = (
                counts + chosen.sum(axis=0),
                doubts + (chosen * (1 - chances)).sum(axis=0),
            )
        # The whole estimate allows for more than the rows' own confidences do.
        is_scaled = isinstance(fit, Fit) and self.estimate and doubts.any()
        scale = (
            self.estimate.error * len(some) / doubts.sum() if self.estimate and is_scaled else 1.0
        )
        is_known = self.estimate is not None and fit.targets.are_enough
        return {
            name: {
                "rows": round(count * len(free) / max(len(some), 1)),
                "error": min(scale * doubt / count, 1.0) if count and is_known else None,
            }
            for name, count, doubt in zip(self.names, counts.tolist(), doubts.tolist(), strict=True)
        }

    def _chances(self, rows: Array) -> Array:
        if isinstance(self.fit, TagFit):
            return self.fit.probabilities(self.fit.scores[rows])
        assert isinstance(self.fit, Fit)
        return self.fit.calibration.probabilities(self.fit.decisions(rows))


def spelt_guess(fit: AnyFit, label: Any) -> str:
    return (
        short_number(label, 4).replace(",", "") if isinstance(fit, NumberFit) else class_name(label)
    )
