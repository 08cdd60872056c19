"""Whether the labelled rows stand for the others.

If they were drawn at random, an unlabelled row is as near to a label as a label is to another.
Labels from a search, or from one end of a file, lie together, and the other rows lie farther off.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import rankdata

from sparsetc._runtime.matrix import Array, rows_as_stored, sample_rows
from sparsetc.model._fit import BaseFit
from sparsetc.model._space import Space
from sparsetc.model._views import JOINT
from sparsetc.model.auto._spec import view_shares

FOLDS, MOST_LABELS, MOST_OTHERS = 5, 2000, 2000
FEWEST_ROWS = 20  # of each kind
PAIRING = 1.5  # on the variance, since two labels are often each other's nearest
SIGNIFICANT = 2.0  # standard errors
# Shifts of up to the first came from keywords, and widening the interval was enough for them.
TOLERATED, MENDED = 0.16, 0.12
TYPICAL = 0.1
FEWEST_ADVISED, GROWTH = 50, 1.5


@dataclass(frozen=True)
class Shift:
    """About what share of the unlabelled rows are unlike the labelled ones; 0 if that is unclear.

    It is 2A − 1, where A is the chance that an unlabelled row is the farther from a label.
    `of_all` is against all labels, and `of_usable` against those that the estimate learns from.
    The second is larger where some classes have no label, since many then have only one.
    """

    of_all: float = 0.0
    of_usable: float = 0.0

    @classmethod
    def of(cls, fit: BaseFit) -> Self:
        labels = fit.targets
        if fit.space.X is None or min(len(labels.rows), _n_unlabeled(fit)) < FEWEST_ROWS:
            return cls()
        some = sample_rows(len(labels.rows), MOST_LABELS)
        units = _units(fit)[some]
        own, theirs = _distances(_view(fit), labels.rows[some], units, _others(fit, MOST_OTHERS))
        usable = labels.usable[some]
        return cls(_shift(own, units, theirs), _shift(own[usable], units[usable], theirs))


def are_typical(fit: BaseFit) -> bool:
    """Whether the other rows lie nearer to the labels than to as many random rows.

    First suggestions do: they are central, and so near each other, though they leave nothing out.
    """
    rows, space = fit.targets.rows, _view(fit)
    drawn, others = np.split(_others(fit, len(rows) + MOST_OTHERS), [len(rows)])
    if len(others) < FEWEST_ROWS:
        return False
    queries = rows_as_stored(space.X, others)
    to_labels, to_drawn = (
        space.nearest(queries, 1, np.sort(each)).distances[:, 0] for each in (rows, drawn)
    )
    return _excess(to_labels, to_drawn) > TYPICAL


def labels_to_mend(fit: BaseFit) -> int:
    """How many random labels would make up for a shift. Distances show that without any answer."""
    rows, units, n = fit.targets.rows, _units(fit), float(FEWEST_ADVISED)
    n = max(n, len(rows) / 4)
    while n < _n_unlabeled(fit) - FEWEST_ROWS:
        share = min(1.0, MOST_LABELS / (len(rows) + n))
        kept, n_new = sample_rows(len(rows), round(share * len(rows))), round(share * n)
        new, others = np.split(_others(fit, n_new + MOST_OTHERS), [n_new])
        both = np.append(units[kept], len(units) + np.arange(n_new))
        own, theirs = _distances(_view(fit), np.append(rows[kept], new), both, others)
        if _excess(own, theirs) < MENDED:
            return int(float(f"{n:.2g}"))
        n *= GROWTH
    return _n_unlabeled(fit)


def _view(fit: BaseFit) -> Space:
    """The heaviest. The first stands for the joint one, of which the model may ignore most."""
    shares, spaces = view_shares(getattr(fit.predictor, "shares", {})), fit.space.by_view
    first, *others = (view for view in spaces if view != JOINT)
    shares[first] = shares.get(first, 0.0) + shares.get(JOINT, 0.0)
    return spaces[max([first, *others], key=lambda view: shares.get(view, 0.0))]


def _n_unlabeled(fit: BaseFit) -> int:
    return len(fit.reached) - len(fit.targets.rows)


def _units(fit: BaseFit) -> Array:
    """Labels that are all of one group can only be measured against each other."""
    units = fit.targets.units
    return units if units.any() else np.arange(len(units))


def _others(fit: BaseFit, size: int) -> Array:
    """Unlabelled rows, in random order."""
    rows = np.delete(np.arange(len(fit.reached)), fit.targets.rows)
    return np.random.default_rng(0).choice(rows, min(size, len(rows)), replace=False)


def _distances(space: Space, rows: Array, units: Array, others: Array) -> tuple[Array, Array]:
    """From the labelled `rows` and from the `others`, to the nearest label of the other folds."""
    units = np.unique(units, return_inverse=True)[1]
    dealt = np.random.default_rng(0).permutation(units.max() + 1)[units] % FOLDS
    folds = np.append(dealt, np.arange(len(others)) % (dealt.max() + 1))
    both, found = np.append(rows, others), np.zeros(len(folds))
    for fold in np.unique(dealt):
        if (dealt != fold).any():
            queries = rows_as_stored(space.X, both[folds == fold])
            lists = space.nearest(queries, 1, np.sort(rows[dealt != fold]))
            found[folds == fold] = lists.distances[:, 0]
    return found[: len(rows)], found[len(rows) :]


def _excess(own: Array, theirs: Array) -> float:
    ranks = rankdata(np.append(own, theirs))[len(own) :]
    return float(2 * (ranks.mean() - (len(theirs) + 1) / 2) / len(own) - 1)


def _shift(own: Array, units: Array, theirs: Array) -> float:
    if len(own) < FEWEST_ROWS:
        return 0.0
    n_independent = len(units) ** 2 / np.square(np.unique(units, return_counts=True)[1]).sum()
    error = np.sqrt((PAIRING / n_independent + 1 / len(theirs)) / 3)
    return excess if (excess := _excess(own, theirs)) > SIGNIFICANT * error else 0.0
