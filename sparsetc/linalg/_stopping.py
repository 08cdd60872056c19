"""When `tol="auto"` stops: once what the caller needs has stopped changing.

Each rule compares the iterate with the one from about two thirds as many iterations. What changes
over that span has been about twice what is still left to change.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from sparsetc._runtime.matrix import Array

FIRST_CHECK, CHECK_GROWTH = 6, 1.15  # a solve then runs at most 15% longer than it must
SPAN = 1.5
WATCHED_ROWS, WATCHED_ANCHORS = 30_000, 1000  # enough to measure a share of 1% to a tenth

# The residual is measured against the forces on the anchored rows. Against the right-hand side it
# looks small too early on a thin graph, where the forces are tiny.
BALANCED = 0.05
# A probe is one of many that are averaged, and an exact column stands alone.
MOVED_PROBES, MOVED_COLUMNS = 0.03, 0.005


class Watch(ABC):
    def __init__(self) -> None:
        self.history: list[tuple[int, Array]] = []
        self.next_check = FIRST_CHECK

    def settled(self, iteration: int, scores: Array, forces: Array, imbalance: float) -> bool:
        """`imbalance` is the size of the residual, as a share of the forces."""
        self.next_check = max(iteration + 2, int(CHECK_GROWTH * iteration))
        now = self._watched(scores, forces)
        earlier = [index for index, (at, _) in enumerate(self.history) if SPAN * at <= iteration]
        self.history = [*self.history[max(earlier, default=0) :], (iteration, now)]
        return bool(earlier) and self._is_still(self.history[0][1], now, imbalance <= BALANCED)

    @abstractmethod
    def _watched(self, scores: Array, forces: Array) -> Array: ...

    @abstractmethod
    def _is_still(self, before: Array, now: Array, balanced: bool) -> bool: ...


# Makes the watch for one block of columns, given whether there are other blocks.
Stop: TypeAlias = Callable[[bool], Watch]


class Forces(Watch):
    """The forces on the `loaded` rows, which are those with a target."""

    def __init__(self, loaded: Array, single_rows: bool) -> None:
        super().__init__()
        self.loaded = loaded
        self.limit = MOVED_COLUMNS if single_rows else MOVED_PROBES

    def _watched(self, scores: Array, forces: Array) -> Array:
        return forces[self.loaded]

    def _is_still(self, before: Array, now: Array, balanced: bool) -> bool:
        sizes = np.abs(now).max(axis=1)
        moved = np.abs(now - before).max(axis=1) / (np.maximum(sizes, np.median(sizes)) + 1e-300)
        return balanced and bool(np.quantile(moved, 0.9) <= self.limit)
