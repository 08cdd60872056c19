"""How cleanly classes follow the graph, which can be judged without a label."""

import numpy as np

from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.model._space import Space
from sparsetc.model.classes._targets import Classes

CUT_NEIGHBORS = 5
SURVEYED_SCORES = 200_000
SHIFTS = np.linspace(0.1, 1.9, 10)  # between the rarest class and the commonest, of scores of ±1
CLEANER = 2.0  # times fewer edges cut, which noise seldom gives
FEWEST_CUT = 10  # edges; fewer can halve by chance


def cut_share(space: Space, scores: Array) -> float:
    """The share of edges between rows of different classes, over that share by chance."""
    assert space.graph is not None
    codes, lists = scores.argmax(axis=1), space.graph.indices[:, :CUT_NEIGHBORS]
    has_class = np.append(scores.any(axis=1), False)  # the last is for padding
    counted = has_class[lists] & has_class[:-1, None]
    crossing = np.count_nonzero((codes[lists] != codes[:, None]) & counted)
    shares = np.bincount(codes[has_class[:-1]]) / max(has_class.sum(), 1)
    return float((crossing + 1) / ((1 - shares @ shares) * counted.sum() + 1))


def gap_offsets(space: Space, labels: Classes, scores: Array) -> Array:
    """What to add to the classes that have few labels, if that moves their borders into a gap.

    Many labels pin a cluster's scores, and a few do not. So where two clusters touch, eq. 3 puts
    the border inside the one with few. Unless that is plain from the edges cut, these are zeros.
    """
    rarity, none = -labels.log_shares.astype(float), np.zeros(labels.n_columns)
    if space.graph is None or np.ptp(rarity) == 0:
        return none
    rows = sample_rows(space.n_rows, SURVEYED_SCORES // labels.n_columns)
    lists = space.graph.indices[rows, :CUT_NEIGHBORS]
    own, theirs, given = scores[rows, None], scores[lists], scores[labels.rows]
    counted = (lists >= 0) & own.any(axis=2) & theirs.any(axis=2)

    def faults(offsets: Array) -> tuple[int, int]:
        crossing = (own + offsets).argmax(axis=2) != (theirs + offsets).argmax(axis=2)
        overruled = (given + offsets).argmax(axis=1) != labels.codes
        return int(np.count_nonzero(crossing & counted)), int(np.count_nonzero(overruled))

    n_cut, n_overruled = faults(none)
    best, fewest = none, n_cut / CLEANER if n_cut >= FEWEST_CUT else 0
    for offsets in np.outer(SHIFTS, rarity / np.ptp(rarity)):
        cut, overruled = faults(offsets)
        if cut < fewest and overruled <= n_overruled:
            best, fewest = offsets, cut
        elif cut > CLEANER * n_cut:
            break
    return best
