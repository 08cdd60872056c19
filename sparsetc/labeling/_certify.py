"""`certify`: the rows that can be accepted at a wanted precision, with a guarantee."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.estimators._base import using_fit, warn_of_rows
from sparsetc.model.classes._markers import is_unlabeled
from sparsetc.model.classes._reading import label_values, natural_type, typed_like
from sparsetc.model.classes._relabeling import checked_rows
from sparsetc.selection._certificate import SKIPPED, UNKNOWN, Certificate, Checked, certificate
from sparsetc.selection._promise import Promise

MOST_NAMED = 10


def certify(
    model: Any,
    rows: Any,
    labels: Any,
    precision: float = 0.95,
    confidence: float = 0.95,
    *,
    per_class: bool = False,
    recall: float | None = None,
    of: Any = None,
    sequential: bool = False,
) -> Certificate:
    """The most rows whose labels are right at the rate `precision`, as a checked sample proves.

    Over the draw of the sample, the promise fails with a chance of at most 1 − `confidence`,
    whatever the model and however wrong its probabilities. Each further try spends that chance
    again, so choose the promise first, and the sample's size too unless it is `sequential`.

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
    per_class : bool
        Promise the precision within every class at once. Each has its own threshold.
    recall : float, optional
        Promise instead that the accepted rows hold this share of the unlabelled rows of the class
        `of`, as screening needs.
    of : a class, optional
    sequential : bool
        The sample may be extended, and this called again, until it succeeds. That takes somewhat
        more checks than a size that was chosen well.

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
    promise = Promise(precision, confidence, per_class, recall, of, sequential)
    with using_fit(model, "certify") as fit:
        warn_of_rows(model, rows, labels)
        if fit.space.core and not fit.beyond_core:
            raise InputError("this model holds only a core of its rows; run 'sparsetc certify'")
        codes = fit.all_rows.decided.codes
        rows, classes = checked_rows(rows, len(codes)), fit.targets.classes
        values = label_values(labels, len(rows))
        blank, found = is_unlabeled(values, "auto"), np.full(len(rows), SKIPPED)
        places = {name: code for code, name in enumerate(classes.tolist())}
        names = typed_like(natural_type(values[~blank]), classes).tolist()
        found[~blank] = [places.get(name, UNKNOWN) for name in names]
        unlabeled = np.ones(len(codes), bool)
        unlabeled[fit.space.numbered(fit.targets.rows)] = False
        check_sample(unlabeled, rows, blank)
        chances = fit.distributions
    if of is not None:
        promise = replace(promise, of=known_class(of, list(places), "of"))
    results = codes, chances[np.arange(len(codes)), codes], unlabeled
    return certificate(Checked(list(places), *results, rows, found, chances), promise)


def known_class(wanted: Any, classes: list[Any], argument: str) -> Any:
    """The class that an argument names, if need be by its spelling."""
    for own in classes:
        if own == wanted or str(own) == str(wanted):
            return own
    names = ", ".join(map(quoted, classes[:MOST_NAMED])) + ", and so on" * (
        len(classes) > MOST_NAMED
    )
    others = f"the classes are {names}" if classes else "there are no labels"
    raise InputError(
        f"{option(argument, wanted)} names no class; {others}. Label a row of it first",
        option=argument,
    )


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
