"""`certify`: the rows that can be accepted at a wanted precision, with a guarantee."""

from numbers import Real
from typing import Any

import numpy as np

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc.estimators._base import using_fit, warn_of_rows
from sparsetc.model.classes._markers import is_unlabeled
from sparsetc.model.classes._reading import label_values, natural_type, typed_like
from sparsetc.model.classes._relabeling import checked_rows
from sparsetc.selection._certificate import Certificate, certificate


def certify(
    model: Any, rows: Any, labels: Any, precision: float = 0.95, confidence: float = 0.95
) -> Certificate:
    """The most rows whose labels are right at the rate `precision`, as a checked sample proves.

    Over the draw of the sample, the promise fails with a chance of at most 1 − `confidence`,
    whatever the model and however wrong its probabilities. Each further try spends that chance
    again, so choose the precision and the sample's size first.

    Parameters
    ----------
    model : a fitted classifier of sparsetc, or a search or pipeline that ends in one
    rows : integer array
        A uniformly random sample of the unlabelled rows, which is kept out of the fit.
    labels : array
        Their true classes, as a person found them. A class that the model lacks counts as a
        mistake, and so does a blank.
    precision, confidence : float
        Between 0 and 1.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_digits
    >>> from sparsetc import TransductiveClassifier
    >>> X, truth = load_digits(return_X_y=True)
    >>> y = np.where(np.arange(len(X)) % 20, -1, truth)
    >>> model = TransductiveClassifier().fit(X, y)
    >>> rows = np.random.default_rng(0).choice(np.flatnonzero(y < 0), 300, replace=False)
    >>> accepted = certify(model, rows, truth[rows]).accepted
    >>> bool(accepted.sum() > 1000 and np.mean((model.transduction_ == truth)[accepted]) > 0.95)
    True
    """
    check_promise(precision, confidence)
    with using_fit(model, "certify") as fit:
        warn_of_rows(model, rows, labels)
        if fit.space.core and not fit.beyond_core:
            raise InputError("this model holds only a core of its rows; run 'sparsetc certify'")
        codes = fit.all_rows.decided.codes
        rows, classes = checked_rows(rows, len(codes)), fit.targets.classes
        values = label_values(labels, len(rows))
        blank, wrong = is_unlabeled(values, "auto"), np.ones(len(rows), bool)
        found = typed_like(natural_type(values[~blank]), classes)
        wrong[~blank] = found != classes[codes[rows[~blank]]]
        unlabeled = np.ones(len(codes), bool)
        unlabeled[fit.space.numbered(fit.targets.rows)] = False
        check_sample(unlabeled, rows, blank)
        confidences = fit.distributions[np.arange(len(unlabeled)), codes]
    return certificate(confidences, unlabeled, rows, wrong, precision, confidence)


def check_promise(precision: Any, confidence: Any) -> None:
    for name, value in (("precision", precision), ("confidence", confidence)):
        if not isinstance(value, Real) or not 0 < float(value) < 1:
            raise InputError(f"{name} must be a share between 0 and 1, got {value!r}", option=name)


def check_sample(unlabeled: Array, rows: Array, blank: Array, keys: Any = None) -> None:
    """Raise for a sample that proves nothing. Any `keys` name the rows."""
    if len(seen := rows[~unlabeled[rows]]):
        first = seen[0] if keys is None else quoted(keys[seen[:1]].tolist()[0])
        raise InputError(
            f"the fit has seen the labels of {len(seen):,} of the checked rows (the first is row "
            f"{first}), so they prove nothing; check unlabelled rows, kept out of the fit"
        )
    if blank.all():
        raise InputError("no row of the sample has been checked; fill in their labels")
    if blank.any():
        warn(
            f"{blank.sum():,} rows of the sample have no label, and count as mistakes, since hard "
            "rows are the ones that get skipped; remove only those that nobody looked at"
        )
