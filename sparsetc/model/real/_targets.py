"""`RealTargets`: real columns around zero, in which any cell may be unknown."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.linalg._stopping import Watch
from sparsetc.linalg._system import Solution, System
from sparsetc.model._targets import Targets
from sparsetc.selection._blending import fit_blend

FEWEST_LABELS = 10  # with fewer, their withheld errors say little of the other rows
MOVED_VALUES, STILL_VALUES = 0.02, 1e-3  # of the scores' spread; the second needs no balance


@dataclass(frozen=True, eq=False)
class RealTargets(Targets):
    """The labelled `rows`, ascending, and their `values` as the user gave them."""

    rows: Array
    values: Array
    groups: Array | None = field(default=None, kw_only=True)

    @abstractmethod
    def _table(self) -> Array: ...

    @cached_property
    def table(self) -> Array:
        """The columns to fit, with NaN where they are unknown. Zero is the usual value."""
        return self._table()

    @property
    def known(self) -> Array:
        return ~np.isnan(self.table)

    @property
    def n_columns(self) -> int:
        return int(self.table.shape[1])

    def columns(self) -> Array:
        return np.nan_to_num(self.table)

    def responses(self) -> Array:
        return self.columns().astype(np.float32)

    def baselines(self) -> tuple[Array, Array]:
        """Zeros, so that predictors that learn from different samples share one origin."""
        return np.zeros(self.n_columns, np.float32), np.zeros(self.table.shape, np.float32)

    def patterns(self) -> list[tuple[Array, Array]]:
        return column_patterns(self.known)

    @property
    def can_be_fitted(self) -> bool:
        return len(self.rows) > 1 and self.n_columns > 0

    @property
    def usable(self) -> Array:
        return np.full(len(self.rows), self.groups is None or self.units.any())

    @property
    def are_enough(self) -> bool:
        return len(self.rows) >= FEWEST_LABELS and bool(self.usable.any())

    def subset(self, positions: Array) -> Self:
        rows, values = self.rows[positions], self.values[positions]
        return replace(self, rows=rows, values=values, groups=self.groups_at(positions))

    def renumbered(self, rows: Array) -> Self:
        return replace(self, rows=np.searchsorted(rows, self.rows))

    def sample(self, size: int, seed: int) -> Self:
        return self.subset(sample_rows(len(self.rows), size, seed))

    def solve(self, system: System, start: Array | None, *, until_settled: bool) -> Solution:
        return system.solve(self.columns(), start, lambda _: _SettledValues())

    def loss(self, scores: Array, offsets: Array | float = 0.0) -> float:
        """The mean squared error of the known cells."""
        return float(np.nanmean(np.square(scores + offsets - self.table)))

    def blend(self, withheld: Array, among: Array | bool, priors: Array) -> Array:
        """The weights of models with these withheld scores, by the labels that `among` marks."""
        return fit_blend(withheld, np.where(np.c_[among], self.table, np.nan), priors)

    def on_scale_for(self, space: Any, seed: int) -> Self:
        """The same targets, as the columns that suit these rows best."""
        return self


@dataclass(frozen=True, eq=False)
class Columns(RealTargets):
    """Values that are fitted as they are."""

    def _table(self) -> Array:
        return self.values


def column_patterns(known: Array) -> list[tuple[Array, Array]]:
    """Positions of rows, and the columns of this mask that are true in just those."""
    groups: dict[bytes, list[int]] = {}
    for column, mask in enumerate(known.T):
        groups.setdefault(mask.tobytes(), []).append(column)
    return [(np.flatnonzero(known[:, own[0]]), np.array(own)) for own in groups.values()]


class _SettledValues(Watch):
    def _watched(self, scores: Array, forces: Array) -> Array:
        return scores

    def _is_still(self, before: Array, now: Array, balanced: bool) -> bool:
        moved, spread = np.square(now - before).mean(), now.var(axis=0).mean()
        return bool(moved <= (MOVED_VALUES if balanced else STILL_VALUES) ** 2 * spread)
