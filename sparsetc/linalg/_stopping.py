"""When `tol="auto"` stops: once what the caller needs has stopped changing.

Each rule compares the iterate with the one from about two thirds as many iterations. What changes
over that span has been about twice what is still left to change.
"""

from abc import ABC, abstractmethod

import numpy as np

from sparsetc._runtime.matrix import Array

FIRST_CHECK = 6
CHECK_GROWTH = 1.15
SPAN = 1.5
WATCHED_ROWS = 30_000
WATCHED_ANCHORS = 1000

# The residual is measured against the forces on the anchored rows. Against the right-hand side it
# looks small too early on a thin graph, where the forces are tiny.
BALANCED = 0.05
CHANGED_DECISIONS = 0.01  # about 0.5% of the labels then differ from those of a tight solve
MOVED_SCORES = 0.05
# Where the forces vanish, as in a component of one class, the scores must stand still instead.
STILL_DECISIONS, STILL_SCORES = 1e-4, 2e-3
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


class Decisions(Watch):
    """Each row's largest column, or the sign of its only one.

    In a `partial` block, a row counts by its share in the block's columns.
    """

    def __init__(self, partial: bool) -> None:
        super().__init__()
        self.partial = partial

    def _watched(self, scores: Array, forces: Array) -> Array:
        return np.hstack([scores, -scores]) if scores.shape[1] == 1 else scores

    def _is_still(self, before: Array, now: Array, balanced: bool) -> bool:
        changed = (before.argmax(axis=1) != now.argmax(axis=1)) | ~now.any(axis=1)
        weights = now.sum(axis=1).clip(1e-30, 1) if self.partial else None
        share = np.average(changed, weights=weights)
        spread = np.abs(now - np.median(now, axis=0)).max(axis=1).mean()
        moved = np.quantile(np.abs(now - before).max(axis=1), 0.9)
        if balanced and share <= CHANGED_DECISIONS and moved <= MOVED_SCORES * spread:
            return True
        return bool(share <= STILL_DECISIONS and moved <= STILL_SCORES * spread)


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
