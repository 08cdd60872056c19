"""Label rows that a model was not fitted on, from one search among those that it was."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.notices import SparsetcWarning, warn
from sparsetc._runtime.threads import blas_threads
from sparsetc.model._fit import Fit
from sparsetc.model._novelty import Novelty
from sparsetc.model.classes._decisions import is_informed


@dataclass(frozen=True, eq=False)
class NewRows:
    """A row is `guessed` if it is not `reached`, or if it is far from every fitted row."""

    scores: Array
    codes: Array
    reached: Array
    guessed: Array
    novelty: Array

    @classmethod
    def joined(cls, pieces: list[Self]) -> Self:
        columns = zip(*(vars(piece).values() for piece in pieces), strict=True)
        return cls(*map(np.concatenate, columns))

    def decisions(self, fit: Fit) -> Array:
        """Values whose largest is the class."""
        return fit.decided.shifted(self.scores, self.reached, self.codes)


@dataclass(frozen=True, eq=False)
class Inference:
    """A fit, as it labels new rows. Without `novelty`, they get no score for that."""

    fit: Fit
    novelty: Novelty | None = None

    @classmethod
    def with_novelty(cls, fit: Fit) -> Self:
        return cls(fit, replace(fit.novelty, links=None))

    @classmethod
    def ready(cls, fit: Fit) -> Self:
        """One that has learnt all that a fit learns on first use, which workers would repeat."""
        inference = cls.with_novelty(fit)
        fit.calibration.probabilities(inference.label(fit.space.any_row()).decisions(fit))
        return inference

    @blas_threads(1)  # so that rounding is the same here as on a worker
    def label(self, rows: Matrix) -> NewRows:
        fit, space = self.fit, self.fit.space
        width = max(fit.n_neighbors, self.novelty.n_neighbors if self.novelty else 0)
        placed = {
            view: (own, space.by_view[view].nearest(own, width) if width else None)
            for view, own in space.split(rows).items()
            if view == space.leading or view in fit.predictor.views
        }
        rows, found = placed[space.leading]
        neighbors = found if fit.n_neighbors else None
        scores = fit.predictor.predict(space, placed if space.views else rows, neighbors)
        scores = scores.astype(np.float64, copy=False)
        reached, borrowed = is_informed(scores), np.full(len(scores), fit.targets.counts.argmax())
        if neighbors is not None:
            nearest = neighbors.indices[:, 0]
            borrowed = np.where(nearest < 0, borrowed, fit.decided.codes[nearest])
            reached &= (nearest >= 0) & fit.reached[nearest]
        codes = np.where(reached, (scores + fit.decided.offsets).argmax(axis=1), borrowed)
        novelty = np.zeros(0)
        if self.novelty and found:
            novelty = self.novelty.of_new(space, rows, found, scores.max(axis=1))
        far = [
            space.by_view[view].far(own, lists if fit.n_neighbors else None)
            for view, (own, lists) in placed.items()
        ]
        return NewRows(scores, codes, reached, np.any(far, axis=0) | ~reached, novelty)


def warn_of_guesses(fit: Fit, count: int, first: int, n_rows: int, kind: str = "new") -> None:
    if count:
        problem = (
            f"{count:,} of {n_rows:,} {kind} rows (the first is row {first}) are far from every "
            "fitted row that a label reached; their class is a guess"
        )
        warn(SparsetcWarning(problem, n_rows=count))
    if fit.space.network:
        warn(
            "new rows have no edges, so they are labelled less well than the fitted ones, and "
            "their probabilities may be too high; fit them with theirs"
        )
