"""`Classes`: one class for each row, fitted as one column for each class."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from sparsetc._runtime.grouping import inverse_of, membership, ranks_within
from sparsetc._runtime.matrix import Array, row_blocks
from sparsetc.linalg._system import Solution, System
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.classes._decisions import Decided, is_informed
from sparsetc.model.classes._settling import SettledClasses
from sparsetc.selection._calibration import balancing_offsets
from sparsetc.selection._leave_one_out import error_of

FEWEST_LABELS = 3  # in the median class; with fewer, leaving one out changes the problem
FEWEST_SAMPLED = 3  # of each class, as far as a sample's size allows


@dataclass(frozen=True, eq=False)
class Classes(Targets):
    """The labelled `rows`, ascending, and as `codes` each one's position in `classes`."""

    task = "classes"

    classes: Array
    rows: Array
    codes: Array
    groups: Array | None = field(default=None, kw_only=True)

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.classes))

    @cached_property
    def separate_counts(self) -> Array:
        """As `counts`, with those of one group counted once."""
        cells = np.unique(self.units * self.n_columns + self.codes)
        return np.bincount(cells % max(self.n_columns, 1), minlength=self.n_columns)

    @property
    def log_shares(self) -> Array:
        """The logarithm of each class's share of the labels, less the mean of those."""
        logs = np.log(self.counts)
        return (logs - logs.mean()).astype(np.float32)

    @property
    def n_columns(self) -> int:
        return len(self.classes)

    def columns(self) -> Array:
        """+1 or −1, one class against all."""
        return np.where(self.codes[:, None] == np.arange(self.n_columns), 1.0, -1.0)

    def responses(self) -> Array:
        """1 or 0, one class against all."""
        return (self.codes[:, None] == np.arange(self.n_columns)).astype(np.float32)

    def baselines(self) -> tuple[Array, Array]:
        """Each class's share. Leaving a row out tilts that against the row's own class."""
        responses = self.responses()
        own = (membership(self.units) @ responses)[self.units]
        n_others = (len(responses) - own.sum(axis=1, keepdims=True)).clip(1)
        return responses.mean(axis=0), (responses.sum(axis=0) - own) / n_others

    @property
    def can_be_fitted(self) -> bool:
        return self.n_columns > 1

    @property
    def usable(self) -> Array:
        """All but a class's only label or group, which would take the class with it."""
        return self.separate_counts[self.codes] > 1

    @property
    def are_enough(self) -> bool:
        return bool(np.median(self.separate_counts) >= FEWEST_LABELS)

    def subset(self, positions: Array) -> Self:
        rows, codes = self.rows[positions], self.codes[positions]
        return replace(self, rows=rows, codes=codes, groups=self.groups_at(positions))

    def renumbered(self, rows: Array) -> Self:
        return replace(self, rows=np.searchsorted(rows, self.rows))

    def sample(self, size: int, seed: int) -> Self:
        """A few labels of each class, and others at random. It never loses a class."""
        luck = np.random.default_rng(seed).random(len(self.codes))
        order = np.lexsort((luck, np.minimum(ranks_within(self.codes, luck), FEWEST_SAMPLED)))
        return self.subset(np.sort(order[: max(size, self.codes.max() + 1)]))

    def folds(self, n_folds: int, seed: int) -> Array:
        """Stratified by class; for a group, by that of its classes which fewest groups have."""
        codes, units, n_units = self.codes, self.units, self.units.max(initial=-1) + 1
        rarest = np.full(n_units, np.iinfo(np.intp).max)
        np.minimum.at(rarest, units, self.separate_counts[codes] * self.n_columns + codes)
        order = np.lexsort((np.random.default_rng(seed).random(n_units), rarest % self.n_columns))
        folds = (inverse_of(order).astype(np.intp) % n_folds)[units]
        # No fold may take a whole class with it.
        is_split = np.bincount(np.unique(codes * n_folds + folds) // n_folds) > 1
        return np.where(is_split[codes], folds, -1)

    def solve(self, system: System, start: Array | None, *, until_settled: bool) -> Solution:
        y = self.columns()
        if self.n_columns == 2:  # one column is the negative of the other
            half = system.solve(y[:, 1:], None if start is None else start[:, 1:], SettledClasses)
            scores, forces = (np.hstack([0 - part, part]) for part in half.parts())
            return replace(half, scores=scores, forces=forces)
        if not until_settled:
            return system.solve(y, start, SettledClasses)
        # The −1 that all columns share would dominate the residual. So solve for the 0 or 1
        # columns u, of which f = 2u − Σu.
        if start is not None:
            start = (start + start.sum(axis=1, keepdims=True) / (2 - self.n_columns)) / 2
        solution = system.solve((y + 1) / 2, start, SettledClasses)
        for part in solution.parts():
            total = part.sum(axis=1, keepdims=True)
            part *= 2
            part -= total
        return solution

    def decide(
        self, space: Space, scores: Array, prior: Array | None, kept: Array, offsets: Array
    ) -> Decided:
        """The class of the largest score, after a shift towards any `prior`, or else `offsets`."""
        informed = is_informed(scores)
        blank = np.flatnonzero(~informed)
        nearest_informed = space.nearest_among(informed, blank)
        if prior is not None:
            sources = np.arange(len(informed))
            sources[blank] = np.where(nearest_informed < 0, blank, nearest_informed)
            offsets = balancing_offsets(scores[sources], prior)
        parts = [(scores[rows] + offsets).argmax(axis=1) for rows in row_blocks(scores)]
        codes = np.concatenate(parts).astype(np.int32)
        codes[kept] = scores[kept].argmax(axis=1)
        codes[blank] = np.where(nearest_informed < 0, self.counts.argmax(), codes[nearest_informed])
        copies, originals = space.alike_copies(self.rows)
        codes[copies] = codes[originals]
        return Decided(informed, offsets, codes)

    def loss(self, scores: Array, offsets: Array | float = 0.0) -> float:
        """The share that is misclassified. A row of zero scores counts as wrong."""
        return error_of(scores, self.codes, offsets)
