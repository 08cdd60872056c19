"""Read y: which rows are labelled, and with which class."""

import sys
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import column_or_1d

from sparsetc._runtime.checks import is_auto, warn
from sparsetc._runtime.matrix import Array

MOST_FRACTIONAL_CLASSES = (
    10  # more distinct fractions than this, mostly seen once, are measurements
)


@dataclass(frozen=True)
class Labels:
    """The labelled `rows`, ascending, and each one's position in `classes`."""

    classes: Array
    rows: Array
    codes: Array

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.classes))

    def targets(self) -> Array:
        """The labelled rows of the paper's y: +1 or −1, one class against all."""
        return np.where(self.codes[:, None] == np.arange(len(self.classes)), 1.0, -1.0)


def encode_labels(y: Any, unlabeled: Any, n_rows: int, *, warn_on_signs: bool = True) -> Labels:
    values = label_values(y, n_rows)
    hidden = is_unlabeled(values, unlabeled)
    if is_auto(unlabeled) and not hidden.any():
        hidden = _minus_ones_as_markers(values, warn_on_signs)
    elif is_auto(unlabeled):
        _warn_of_two_markers(values[~hidden], n_rows)
    rows = np.flatnonzero(~hidden)
    if len(rows) == 0:
        raise ValueError(
            f"y has no labelled rows (unlabeled={unlabeled!r}); label a row of each class"
        )
    return labels_of(rows, values[rows])


def labels_of(rows: Array, values: Array) -> Labels:
    classes, codes = np.unique(natural_type(values), return_inverse=True)
    _check_classes(classes, len(rows))
    return Labels(classes, rows, codes)


def label_values(y: Any, n_rows: int) -> Array:
    """y as a flat array, with no value changed by the conversion."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if sp.issparse(y):
        raise ValueError("y must be dense, with one label per row; got a sparse matrix")
    # NumPy would turn NaN beside strings into "nan", and pandas integers beside NA into floats.
    if isinstance(y, list | tuple):
        y = np.array(y, dtype=object)
    elif hasattr(y, "isna") and not isinstance(getattr(y, "dtype", None), np.dtype):
        y = y.astype(object)
    values = np.asarray(y)
    if values.ndim != 1:
        values = column_or_1d(values, warn=True)
    if len(values) != n_rows:
        raise ValueError(
            f"y has {len(values):,} entries for {n_rows:,} rows; give one per row, "
            "with None, NaN or -1 for the unlabelled rows"
        )
    return values


def is_unlabeled(values: Array, unlabeled: Any) -> Array:
    """The blanks under "auto", which leaves −1 to the caller; else the rows equal to the marker."""
    blank = _is_blank(values)
    if is_auto(unlabeled) or _is_blank(np.array([unlabeled], dtype=object))[0]:
        return blank
    hidden = np.zeros(len(values), bool)
    hidden[~blank] = values[~blank] == unlabeled
    if blank.any():
        raise ValueError(
            f"row {blank.argmax()} of y is missing, but unlabeled={unlabeled!r} is the only "
            "marker; fill it in, or use unlabeled='auto'"
        )
    return hidden


def equals_number(values: Array, number: int) -> Array:
    """Also where it is written as text, as NumPy writes a number that stands beside strings."""
    if values.dtype.kind in "US":
        return values.astype(str) == str(number)
    if values.dtype == object:
        return (values == number) | (values == str(number))
    return values == number


def natural_type(values: Array) -> Array:
    """Objects that are all numbers or all booleans, as an array of those."""
    if values.dtype != object:
        return values
    kinds = set(map(type, values))
    if all(issubclass(kind, Real | np.bool_) for kind in kinds):
        return np.array(values.tolist())
    if len(kinds) > 1 and not all(issubclass(kind, str) for kind in kinds):
        names = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise ValueError(f"y mixes labels of the types {names}; convert them to one type")
    return values


def _is_blank(values: Array) -> Array:
    if values.dtype.kind in "fmM":
        return np.isnan(values)
    if values.dtype.kind in "US":
        return np.strings.str_len(np.strings.strip(values)) == 0
    if values.dtype != object:
        return np.zeros(len(values), bool)
    pandas_na = getattr(sys.modules.get("pandas"), "NA", None)

    def blank(value: Any) -> bool:
        if isinstance(value, str):
            return not value.strip()
        return value is None or value is pandas_na or value != value

    return np.fromiter(map(blank, values), bool, len(values))


def _minus_ones_as_markers(values: Array, warn_on_signs: bool) -> Array:
    minus, zero, plus = (equals_number(values, number) for number in (-1, 0, 1))
    if not (minus.any() and plus.any() and (minus | zero | plus).all()):
        return minus
    if not zero.any():
        if warn_on_signs:
            warn(
                "y holds only -1 and +1, which are read as two classes with every row labelled; "
                "mark unlabelled rows with another value and name it with unlabeled=, or pass "
                "unlabeled=None if none are"
            )
        return zero
    if zero.sum() > max(minus.sum(), plus.sum()):
        warn(
            "y holds -1, 0 and +1, mostly 0, and -1 is read as unlabelled; pass unlabeled=0 if "
            "the classes are -1 and +1, or unlabeled=-1 if they are 0 and 1"
        )
    return minus


def _warn_of_two_markers(given: Array, n_rows: int) -> None:
    minus = equals_number(given, -1)
    if minus.sum() > n_rows / 2 and not equals_number(given[~minus], 1).all():
        warn(
            "y has blanks, so -1 is read as a class, although most rows have it; mark unlabelled "
            "rows in one way only, or pass unlabeled=None if -1 is a class"
        )


def _check_classes(classes: Array, n_labels: int) -> None:
    if classes.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold class labels")
    if classes.dtype.kind == "f":
        if np.isinf(classes).any():
            raise ValueError("y contains infinity; mark unlabelled rows with NaN")
        if (classes % 1).any() and len(classes) > max(MOST_FRACTIONAL_CLASSES, n_labels / 2):
            raise ValueError(
                f"Unknown label type: y looks continuous, with {len(classes)} different values in "
                f"{n_labels} labels; a classifier needs classes"
            )
    if len(classes) < 2:
        raise ValueError(
            f"the labelled rows hold only one class, {classes.tolist()[0]!r}; label at least one "
            "row of another (-1, None, NaN and '' mark unlabelled rows, unless unlabeled= is given)"
        )
    if classes.dtype.kind == "U" and (texts := {"nan", "None", "<NA>"} & set(classes.tolist())):
        warn(
            f"the text {min(texts)!r} in y is read as a class; if it is none, pass it as unlabeled="
        )
