"""Which rows the default's scores can be trusted for, given where the labels lie."""

import numpy as np

from sparsetc._runtime.matrix import Array, rows_as_stored
from sparsetc.linalg._components import components
from sparsetc.model._space import Space
from sparsetc.model.classes._targets import Classes
from sparsetc.model.representations._representations import N_NEIGHBORS

SURVEYED_LABELS = 300
# Labels cross gaps if the nearest one beyond a gap agrees this much as often as the nearest of all.
CROSSING_AGREEMENT = 0.75
WIDER_GAP = 1.25  # than the widest that a label was seen to cross, since a few labels miss some


def reached_rows(space: Space, labels: Classes, shares: dict[str, float]) -> Array:
    """A mask of the rows that are reached in views with at least half of their `shares`."""
    hinted = (
        np.zeros(space.n_rows, bool) if space.hints is None else space.hints.evidence.any(axis=1)
    )
    weights = {view: shares.get(view, 0.0) + 1e-9 for view in space.by_view}
    votes = sum(
        weights[view] * _reached(own, labels, hinted) for view, own in space.by_view.items()
    )
    return np.asarray(votes >= sum(weights.values()) / 2)


def _reached(space: Space, labels: Classes, hinted: Array) -> Array:
    """The rows that a path connects to a label or a hint, and those that need no path.

    Duplicate rows can form a component with no label, and so can each value of a category. The
    supervised predictors score those.
    """
    served = hinted | (space.among_copies(N_NEIGHBORS) & (space.X is not None))
    served[labels.rows] = True
    reached = space.representations.reached_from(np.flatnonzero(served))
    if reached.all() or space.X is None or len(labels.rows) < 2:
        return reached
    parts, labels = components(space.representations.links), labels.sample(SURVEYED_LABELS, seed=0)
    if (widest := _widest_crossed_gap(space, labels, parts)) > 0:
        rows = np.flatnonzero(~reached)
        numbers, first = np.unique(parts[rows], return_index=True)
        gaps = space.nearest(rows_as_stored(space.X, rows[first]), 1, labels.rows).distances[:, 0]
        reached |= np.isin(parts, numbers[gaps <= WIDER_GAP * widest])
    return reached


def _widest_crossed_gap(space: Space, labels: Classes, parts: Array) -> float:
    """How far labels are from those of their class in other components; 0 if that tells little."""
    rows, codes = labels.rows, np.full(space.n_rows + 1, -1)  # the last is for padding
    codes[rows] = labels.codes
    lists = space.nearest(rows_as_stored(space.X, rows), min(len(rows), SURVEYED_LABELS), rows)
    agrees, each = codes[lists.indices] == labels.codes[:, None], np.arange(len(rows))
    is_beyond = parts[lists.indices] != parts[rows, None]
    nearest, beyond = (lists.indices != rows[:, None]).argmax(axis=1), is_beyond.argmax(axis=1)
    crossed = agrees[each, beyond] & is_beyond[each, beyond]
    if crossed.sum() < max(2, CROSSING_AGREEMENT * agrees[each, nearest].sum()):
        return 0.0
    return float(lists.distances[each, beyond][crossed].max())
