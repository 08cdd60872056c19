"""Which rows the default's scores can be trusted for, given where the labels lie."""

import numpy as np

from sparsetc._runtime.matrix import Array, rows_as_stored, sample_rows
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.classes._targets import Classes
from sparsetc.model.representations._representations import N_NEIGHBORS

SURVEYED_LABELS, SURVEYED_ROWS = 300, 10_000
LONG_EDGES = 0.98  # the quantile of the neighbourhoods' radii that a gap must exceed to be one
# Labels cross gaps if the nearest beyond one is of their class this often, in this many components.
CROSSING_AGREEMENT, CROSSING_COMPONENTS = 0.75, 3
SLACK = 1.1  # a few labels, or edges, miss the widest of their kind


def reached_rows(space: Space, labels: Targets, shares: dict[str, float]) -> Array:
    """A mask of the rows that are reached in views with at least half of their `shares`."""
    hinted = np.zeros(space.n_rows, bool)
    if space.hints is not None:
        hinted |= space.hints.evidence.any(axis=1)
    weights = [shares.get(view, 0.0) + 1e-9 for view in space.by_view]
    masks = [_reached(own, labels, hinted) for own in space.by_view.values()]
    return np.asarray(np.average(masks, axis=0, weights=weights) >= 0.5)


def _reached(space: Space, labels: Targets, hinted: Array) -> Array:
    """The rows that a path connects to a label or a hint, and those that need no path.

    Duplicate rows can form a component with no label, and so can each value of a category. The
    supervised predictors score those: across a gap that edges, or labels, are seen to cross.
    """
    served = hinted | (space.among_copies(N_NEIGHBORS) & (space.X is not None))
    served[labels.rows] = True
    reached = space.representations.reached_from(np.flatnonzero(served))
    if reached.all() or space.X is None or len(labels.rows) < 2:
        return reached
    parts, rows = space.representations.walk.components, np.flatnonzero(~reached)
    numbers, first = np.unique(parts[rows], return_index=True)
    typical = rows_as_stored(space.X, rows[first])
    assert space.graph is not None
    radii = space.graph.distances[sample_rows(space.n_rows, SURVEYED_ROWS), :N_NEIGHBORS]
    long_edge = np.quantile(np.where(np.isfinite(radii), radii, 0).max(axis=1), LONG_EDGES)
    is_near = (
        space.nearest(typical, 1, np.flatnonzero(reached)).distances[:, 0] <= SLACK * long_edge
    )
    some = labels.sample(SURVEYED_LABELS, seed=0)
    if isinstance(some, Classes):
        widest = _widest_crossed_gap(space, some, parts)
    else:
        widest = _usual_gap(space, some)
    if widest:
        is_near |= space.nearest(typical, 1, labels.rows).distances[:, 0] <= SLACK * widest
    return reached | np.isin(parts, numbers[is_near])


def _usual_gap(space: Space, labels: Targets) -> float:
    """The distance from another label within which nearly all withheld errors were measured."""
    gaps = space.nearest(rows_as_stored(space.X, labels.rows), 2, labels.rows).distances[:, 1]
    return float(np.quantile(np.where(np.isfinite(gaps), gaps, 0), LONG_EDGES))


def _widest_crossed_gap(space: Space, labels: Classes, parts: Array) -> float:
    """Up to what distance a label is mostly of the class of the nearest in another component."""
    rows, codes = labels.rows, np.full(space.n_rows + 1, -1)  # the last is for padding
    codes[rows] = labels.codes
    lists = space.nearest(rows_as_stored(space.X, rows), min(len(rows), SURVEYED_LABELS), rows)
    is_beyond = (parts[lists.indices] != parts[rows, None]) & (lists.indices >= 0)
    own = np.flatnonzero(is_beyond.any(axis=1))
    beyond = own, is_beyond[own].argmax(axis=1)
    order = np.argsort(gaps := lists.distances[beyond], kind="stable")
    agrees = (codes[lists.indices[beyond]] == labels.codes[own])[order]
    is_usual = agrees.cumsum() >= CROSSING_AGREEMENT * np.arange(1, len(own) + 1)
    crossed = order[: np.flatnonzero(is_usual & agrees).max(initial=-1) + 1]
    is_shown = len(np.unique(parts[rows[own[crossed]]])) >= CROSSING_COMPONENTS
    return float(gaps[crossed].max()) if is_shown else 0.0
