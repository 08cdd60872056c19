"""Apply a user's changes to a set of labels."""

from typing import Any

import numpy as np

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc.model._space import Space
from sparsetc.model.classes._markers import is_unlabeled, is_unlabeled_beside
from sparsetc.model.classes._odd_classes import warn_of_odd_classes
from sparsetc.model.classes._reading import label_values, labels_of, natural_type, typed_like
from sparsetc.model.classes._targets import Classes


def relabeled(old: Classes, rows: Any, labels: Any, unlabeled: Any, space: Space) -> Classes:
    rows = checked_rows(rows, space.n_rows)
    values = label_values([labels] * len(rows) if np.ndim(labels) == 0 else labels, len(rows))
    withdrawn = is_unlabeled(values, "auto")
    withdrawn[~withdrawn] = is_unlabeled_beside(values[~withdrawn], unlabeled, old.classes)
    kept = ~np.isin(old.rows, rows)
    all_rows = np.concatenate([old.rows[kept], rows[~withdrawn]])
    order = np.argsort(all_rows)
    added = typed_like(natural_type(values[~withdrawn]), old.classes)
    values = np.concatenate([old.classes[old.codes[kept]], added])[order]
    hinted = space.hints.classes if space.hints else None
    new = labels_of(all_rows[order], values, hinted)
    if new.n_columns > old.n_columns:
        warn_of_odd_classes(new, space.n_rows, hinted)
    return new


def checked_rows(given: Any, n_rows: int) -> Array:
    rows = np.atleast_1d(given)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise InputError(
            f"rows must be a list of row numbers, got {rows.dtype} of shape {rows.shape}"
        )
    if (outside := (rows < 0) | (rows >= n_rows)).any():
        raise InputError(f"row {rows[outside][0]} is outside the {n_rows:,} fitted rows")
    numbers, counts = np.unique(rows, return_counts=True)
    if (counts > 1).any():
        raise InputError(f"row {numbers[counts > 1][0]} is given more than once")
    return rows.astype(np.intp)


def carried_over(scores: Array, old: Classes, new: Classes) -> Array:
    """`scores` with a column for each of the new classes; a class not seen before starts at −1."""
    if np.array_equal(old.classes, new.classes):
        return scores
    known = {name: column for column, name in enumerate(old.classes.tolist())}
    carried = np.full((len(scores), len(new.classes)), -1.0, scores.dtype)
    for column, name in enumerate(new.classes.tolist()):
        if name in known:
            carried[:, column] = scores[:, known[name]]
    return carried


def count_changes(old: Classes, new: Classes) -> int:
    """The labels that were added, corrected or withdrawn."""
    _, before, after = np.intersect1d(old.rows, new.rows, return_indices=True)
    same = np.count_nonzero(old.codes[before] == new.codes[after])
    return max(len(old.rows), len(new.rows)) - int(same)
