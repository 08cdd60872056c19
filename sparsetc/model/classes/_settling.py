"""When `tol="auto"` ends a fit's solve: once the rows' classes have stopped changing."""

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.linalg._stopping import Watch

CHANGED_DECISIONS = 0.01  # about 0.5% of the labels then differ from those of a tight solve
MOVED_SCORES = 0.05  # of a row's usual lead, which is too little to change its confidence much
# Where the forces vanish, as in a component of one class, the scores must stand still instead.
STILL_DECISIONS, STILL_SCORES = 1e-4, 2e-3


class SettledClasses(Watch):
    """Watches each row's largest column, or the sign of its only one.

    A `partial` block holds only some of the classes. A row then counts by its share in those.
    """

    def __init__(self, partial: bool) -> None:
        super().__init__()
        self.partial = partial

    def _watched(self, scores: Array, forces: Array) -> Array:
        return np.hstack([scores, -scores]) if scores.shape[1] == 1 else scores

    def _is_still(self, before: Array, now: Array, balanced: bool) -> bool:
        codes = now.argmax(axis=1)
        changed = codes != before.argmax(axis=1)
        changed[codes == 0] |= ~now[codes == 0].any(axis=1)
        weights = (now @ np.ones(now.shape[1], now.dtype)).clip(1e-30, 1) if self.partial else None
        share = np.average(changed, weights=weights)
        if share > (CHANGED_DECISIONS if balanced else STILL_DECISIONS):
            return False
        before, now = (np.ascontiguousarray(each.T) for each in (before, now))  # to reduce quickly
        spread = np.abs(now - np.median(now, axis=1, keepdims=True)).max(axis=0).mean()
        moved = np.quantile(np.abs(now - before).max(axis=0), 0.9)
        if balanced and moved <= MOVED_SCORES * spread:
            return True
        return bool(share <= STILL_DECISIONS and moved <= STILL_SCORES * spread)
