"""`audit_labels`: the given labels, ranked by how strongly the other data contradicts them."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc.estimators._base import AnyFit, using_any_fit
from sparsetc.labeling._noise import judge
from sparsetc.labeling._opinions import opinions_of
from sparsetc.labeling._real_audit import judge_numbers, judge_tags
from sparsetc.labeling._usefulness import warn_if_weak
from sparsetc.model.classes._targets import Classes
from sparsetc.model.numbers._fit import NumberFit
from sparsetc.model.real._fit import RealFit

# Where the typical label's class has this many, a class of one is more likely a misspelling.
WELL_KNOWN_CLASS = 20


@dataclass(frozen=True, repr=False, eq=False)
class LabelAudit:
    """Every labelled row, most suspect first.

    Attributes
    ----------
    rows : integer array of shape (n_labels,)
        Positions among the fitted rows.
    given, suggested : arrays of shape (n_labels,)
        The label, and the class that the rest of the data favours. They mostly agree. For a
        number, the second is its withheld value. Tags are joined into one text.
    score : array of shape (n_labels,)
        The estimated chance that the label is wrong; 0 for a label that cannot be checked.
    flagged : boolean array of shape (n_labels,)
        Where `score` is above one half, and another class is suggested.
    """

    rows: Array
    given: Array
    suggested: Array
    score: Array
    flagged: Array

    def to_frame(self) -> Any:
        """A pandas DataFrame with the columns row, given, suggested, score and flagged."""
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return pd.DataFrame(columns).rename(columns={"rows": "row"})

    def __repr__(self) -> str:
        return f"LabelAudit(n_labels={len(self.rows)}, n_flagged={self.flagged.sum()})"


def audit_labels(model: Any) -> LabelAudit:
    """Rank the given labels by how strongly the rest of the data contradicts them.

    Each label is left out in turn (eq. 24), both from the model and from a broad vote of the other
    labels along the neighbour graph. Poisson learning has no leave-one-out, so there the vote
    decides alone. The model is not changed.

    A label cannot be checked if no other label reaches its row, or if it is the only one of its
    class while the other classes have few too.

    Parameters
    ----------
    model : a fitted estimator of sparsetc, or a search or pipeline that ends in one

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sparsetc import TransductiveClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> audit = audit_labels(TransductiveClassifier().fit(X, y))
    >>> int(audit.rows[0]), int(audit.given[0]), int(audit.suggested[0])
    (7, 2, 0)
    """
    with using_any_fit(model, "audit_labels") as fit:
        result = checked_audit(fit)
        warn_if_weak(fit)
        return replace(result, rows=fit.space.numbered(result.rows))


def checked_audit(fit: AnyFit) -> LabelAudit:
    if len(fit.targets.rows) == 0:
        raise InputError("there are no labels to audit, only hints")
    return audit(fit)


def audit(fit: AnyFit) -> LabelAudit:
    if isinstance(fit, RealFit):
        return _real_audit(fit)
    labels = fit.targets
    score, suggested = np.zeros(len(labels.rows)), labels.codes.copy()
    checked = _class_allows_check(labels)
    if checked.any():
        opinions = opinions_of(fit)
        checked &= opinions.any(axis=(0, 2))
    if checked.any():
        score[checked], suggested[checked] = judge(opinions[:, checked], labels.codes[checked])
    if checked.sum() < len(checked) / 2:
        warn(
            f"{np.count_nonzero(~checked):,} of {len(checked):,} labels cannot be checked, and "
            "have a score of 0: each is the only one of its class, or no other label reaches it. "
            "Label more rows"
        )
    flagged = (score > 0.5) & (suggested != labels.codes)
    order = np.argsort(-score, kind="stable")
    columns = labels.rows, labels.classes[labels.codes], labels.classes[suggested], score, flagged
    return LabelAudit(*(column[order] for column in columns))


def _real_audit(fit: Any) -> LabelAudit:
    if not fit.targets.are_enough:
        warn("so few labels cannot be checked, and have a score of 0. Label more rows")
    judged = judge_numbers(fit) if isinstance(fit, NumberFit) else judge_tags(fit)
    order = np.argsort(-judged.score, kind="stable")
    return LabelAudit(*(own[order] for own in (fit.targets.rows, *judged, judged.score > 0.5)))


def _class_allows_check(labels: Classes) -> Array:
    """Leaving out a class's only label leaves out the class, so the rest always disagrees."""
    sizes = labels.counts[labels.codes]
    return (sizes > 1) | (len(sizes) > 0 and np.median(sizes) >= WELL_KNOWN_CLASS)
