"""Whether a model has learnt anything beyond which class is commonest."""

import numpy as np
from scipy.stats import rankdata

from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc._runtime.notices import WeakModelWarning, warn
from sparsetc.labeling._error import error_estimate
from sparsetc.model._fit import Fit
from sparsetc.model.real._fit import RealFit

JUDGED_LABELS = 5000
FEWEST_UNLABELED = 20  # fewer may well be of one class
FEWEST_OTHERS = 5  # labels outside the commonest class; fewer can all be missed by chance
CLEAR_GAIN = 2.0  # in standard errors of the commonest class's accuracy
# A model of unequal classes can rank rows well and yet gain no accuracy. On noise, with 40 labels
# or more, the area under the ROC curve stayed below this.
USEFUL_AREA = 0.7
# Suggested rows are hard ones, so the error on the others counts too. Of the commonest class's.
USEFUL_ERROR = 0.8


def warn_if_weak(fit: Fit | RealFit) -> None:
    if problem := weakness(fit):
        source = "edges" if fit.space.X is None else "columns"
        cure = f"check that the labels belong to these rows, or add better {source} or more labels"
        warn(WeakModelWarning(f"{problem}, so the {source} tell little about the labels", cure))


def weakness(fit: Fit | RealFit) -> str | None:
    """How the model fails to beat the commonest class, or the mean, if it does."""
    if isinstance(fit, RealFit):
        return _real_weakness(fit)
    labels, codes = fit.targets, fit.decided.codes
    if (codes == codes[0]).all():
        return f"the model gives every row the class {quoted(labels.classes.tolist()[codes[0]])}"
    judged = np.flatnonzero(labels.usable)
    judged = judged[sample_rows(len(judged), JUDGED_LABELS)]
    if len(judged):
        given, scores = labels.codes[judged], fit.withheld()[judged] + fit.decided.offsets
        counts = np.bincount(given)
        share = counts.max() / len(given)
        gain = np.mean(scores.argmax(axis=1) == given) - share
        if gain > CLEAR_GAIN * np.sqrt(share * (1 - share) / len(given)):
            return None
        if (
            len(given) - counts.max() >= FEWEST_OTHERS
            and _area_under_roc(scores, given) < USEFUL_AREA
            and error_estimate(fit).error > USEFUL_ERROR * (1 - share)
        ):
            name = quoted(labels.classes.tolist()[counts.argmax()])
            return f"the model is no better than giving every row the commonest class, {name}"
    others = np.delete(codes, labels.rows)
    if len(others) >= FEWEST_UNLABELED and (others == others[0]).all():
        name = quoted(labels.classes.tolist()[others[0]])
        return f"the model gives every unlabelled row the class {name}"
    return None


def _real_weakness(fit: RealFit) -> str | None:
    table = fit.targets.table
    if len(table) < FEWEST_UNLABELED or not np.nanmax(np.abs(table)):
        return None
    gains = np.nansum(np.square(table) - np.square(table - fit.withheld()), axis=1)
    if gains.mean() > gains.std() / np.sqrt(len(gains)):
        return None
    return "the model is no better than giving every row the same answer"


def _area_under_roc(scores: Array, codes: Array) -> float:
    """Each class against the rest, over all pairs of a row in it and a row outside it."""
    ranks = rankdata(scores - scores.mean(axis=1, keepdims=True), axis=0)
    n, counts = len(codes), np.bincount(codes)
    lead = np.sum(ranks[np.arange(n), codes] - (n + 1) / 2)
    return float(0.5 + lead / np.sum(counts * (n - counts)))
