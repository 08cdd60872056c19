"""Label rows that a model was not fitted on, from one search among those that it was."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.notices import SparsetcWarning, warn
from sparsetc._runtime.threads import blas_threads
from sparsetc.graph._graph import NeighborGraph
from sparsetc.model._fit import BaseFit, Fit
from sparsetc.model._novelty import Novelty
from sparsetc.model.classes._decisions import is_informed

GUESSES = {
    "classes": "their class is a guess",
    "number": "their value is a guess",
    "tags": "their tags are guesses",
}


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
class Placed:
    """New rows in each view that a fit reads, with their nearest fitted rows there."""

    fit: BaseFit
    by_view: dict[str, tuple[Matrix, NeighborGraph | None]]

    @classmethod
    def of(cls, fit: BaseFit, rows: Matrix, n_neighbors: int = 0) -> Self:
        """With at least `n_neighbors`, however few the fit needs."""
        space, width = fit.space, max(fit.n_neighbors, n_neighbors)
        by_view = {
            view: (own, space.by_view[view].nearest(own, width) if width else None)
            for view, own in space.split(rows).items()
            if view == space.leading or view in fit.predictor.views
        }
        return cls(fit, by_view)

    @property
    def rows(self) -> Matrix:
        return self.by_view[self.fit.space.leading][0]

    @property
    def neighbors(self) -> NeighborGraph | None:
        """Those in the leading view, if the fit needs any."""
        return self.by_view[self.fit.space.leading][1] if self.fit.n_neighbors else None

    def scores(self) -> Array:
        space = self.fit.space
        rows = self.by_view if space.views else self.rows
        return self.fit.predictor.predict(space, rows, self.neighbors).astype(float, copy=False)

    def reached(self) -> Array:
        """Whether each row's nearest fitted row is."""
        if self.neighbors is None:
            return np.ones(self.rows.shape[0], bool)
        nearest = self.neighbors.indices[:, 0]
        return np.asarray((nearest >= 0) & self.fit.reached[nearest])

    def far(self) -> Array:
        spaces, has_lists = self.fit.space.by_view, self.fit.n_neighbors > 0
        masks = [
            spaces[view].far(own, lists if has_lists else None)
            for view, (own, lists) in self.by_view.items()
        ]
        return np.asarray(np.any(masks, axis=0))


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
        placed = Placed.of(fit, rows, self.novelty.n_neighbors if self.novelty else 0)
        scores, (rows, found) = placed.scores(), placed.by_view[space.leading]
        reached = is_informed(scores) & placed.reached()
        borrowed = np.full(len(scores), fit.targets.counts.argmax())
        if placed.neighbors is not None:
            nearest = placed.neighbors.indices[:, 0]
            borrowed = np.where(nearest < 0, borrowed, fit.decided.codes[nearest])
        codes = np.where(reached, (scores + fit.decided.offsets).argmax(axis=1), borrowed)
        novelty = np.zeros(0)
        if self.novelty and found:
            novelty = self.novelty.of_new(space, rows, found, scores.max(axis=1))
        return NewRows(scores, codes, reached, placed.far() | ~reached, novelty)


def warn_of_guesses(fit: BaseFit, count: int, first: int, n_rows: int, kind: str = "new") -> None:
    if count:
        problem = (
            f"{count:,} of {n_rows:,} {kind} rows (the first is row {first}) are far from every "
            f"fitted row that a label reached; {GUESSES[fit.targets.task]}"
        )
        warn(SparsetcWarning(problem, n_rows=count))
    if fit.space.network:
        warn(
            "new rows have no edges, so they are labelled less well than the fitted ones, and "
            "their probabilities may be too high; fit them with theirs"
        )
