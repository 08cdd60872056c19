"""Score rows by their likeness to the names of the classes."""

import numpy as np

from sparsetc._runtime.matrix import Array, sample_rows

SAMPLED_ROWS, NEIGHBORS = 2000, 5
DOUBTED_ROWS = 2  # the few rows of a tiny class may be no more than strays
USUAL_WEIGHT = 0.2  # in classes
# Shares of the rows that the mean over all of them takes from their nearest name. Between these,
# it must also part fewer neighbours.
FEW_MOVED, MANY_MOVED = 0.03, 0.25


def name_scores(rows: Array, names: Array) -> Array:
    """Each row's likeness to each name, less that name's usual one, since some are like any text.

    The mean over all rows is the best measure of that where classes are about equal. Elsewhere it
    would split the largest class, so the mean over the other classes serves instead.
    """
    axes = names - names.mean(axis=0)
    axes /= np.linalg.norm(axes, axis=1, keepdims=True).clip(1e-12)
    scores = rows @ axes.T
    nearest = (rows @ names.T).argmax(axis=1)
    by_row, by_class = scores.mean(axis=0), _among_other_classes(scores, nearest)
    some = sample_rows(len(rows), SAMPLED_ROWS)
    even, uneven = ((scores[some] - usual).argmax(axis=1) for usual in (by_row, by_class))
    if not FEW_MOVED < (moved := np.mean(even != nearest[some])) < MANY_MOVED:
        return scores - (by_row if moved <= FEW_MOVED else by_class)
    lists = _neighbors(rows[some])
    cut_even, cut_uneven = (np.sum(codes[lists] != codes[:, None]) for codes in (even, uneven))
    return scores - (by_row if cut_even < cut_uneven else by_class)


def _among_other_classes(scores: Array, codes: Array) -> Array:
    """Each name's mean score in the classes of the other names, which count about alike."""
    counts = np.bincount(codes, minlength=scores.shape[1])
    weights = 1 / (counts[codes] + DOUBTED_ROWS)
    own = np.bincount(codes, weights * scores[np.arange(len(codes)), codes], len(counts))
    totals = weights @ scores - own
    masses = weights.sum() - counts / (counts + DOUBTED_ROWS)
    usual = totals.sum() / masses.sum()  # for a name that has nearly all rows
    return ((totals + USUAL_WEIGHT * usual) / (masses + USUAL_WEIGHT)).astype(scores.dtype)


def _neighbors(rows: Array) -> Array:
    """The most alike rows, among which each row itself does no harm."""
    return np.argpartition(-(rows @ rows.T), min(NEIGHBORS, len(rows) - 1))[:, : NEIGHBORS + 1]
