"""Read y: which rows are labelled, and with which class."""

from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import column_or_1d

from sparsetc._runtime.checks import is_auto
from sparsetc._runtime.containers import is_dask
from sparsetc._runtime.errors import InputError, blaming_input, quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc.model.classes._markers import (
    MinusOne,
    equals_number,
    is_unlabeled,
    meaning_of_minus_one,
)
from sparsetc.model.classes._odd_classes import (
    DENSE_CODES,
    FEW_CLASSES,
    fit_as_numbers,
    warn_of_odd_classes,
)
from sparsetc.model.classes._targets import Classes

MOST_FRACTIONAL_CLASSES = 10  # so many may be grades, however rarely each is seen


def unlabeled_rows(values: Array, unlabeled: Any, *, warn_on_signs: bool = True) -> Array:
    """A mask of the markers among the values of y."""
    hidden = is_unlabeled(values, unlabeled)
    if is_auto(unlabeled) and not hidden.any():
        return _minus_ones_as_markers(values, warn_on_signs)
    if is_auto(unlabeled):
        _warn_of_two_markers(values[~hidden], len(values))
    return hidden


def encode_labels(
    y: Any, unlabeled: Any, n_rows: int, *, warn_on_signs: bool = True, hinted: Array | None = None
) -> Classes:
    """The labels in y. The classes of any hints, `hinted`, count even if they have no label."""
    if y is None and hinted is not None:
        values, rows = hinted[:0], np.empty(0, np.intp)
    else:
        values = label_values(y, n_rows)
        rows = np.flatnonzero(~unlabeled_rows(values, unlabeled, warn_on_signs=warn_on_signs))
    if len(rows) == 0 and hinted is None:
        raise InputError(
            f"y has no labelled rows (unlabeled={unlabeled!r}); label a row of each class "
            "(first_queries chooses some), or give AutoClassifier hints"
        )
    labels = labels_of(rows, values[rows], hinted)
    check_not_quantities(labels, hinted)
    warn_of_odd_classes(labels, n_rows, hinted)
    return labels


def labels_of(rows: Array, values: Array, hinted: Array | None = None) -> Classes:
    values = natural_type(values)
    if hinted is not None:
        values = np.concatenate([typed_like(values, hinted), hinted])
    classes, codes = np.unique(values, return_inverse=True)
    _check_classes(classes)
    return Classes(classes, rows, codes[: len(rows)])


def label_values(y: Any, n_rows: int, marker: str = "None, NaN or -1") -> Array:
    """y as a flat array, with no value changed by the conversion, and None for its own nulls."""
    if y is None:
        raise InputError("this estimator requires y to be passed, but the target y is None")
    y = y.compute() if is_dask(y) else y
    if sp.issparse(y):
        raise InputError("y must be dense, with one label per row; got a sparse matrix")
    # NumPy would turn NaN beside strings into "nan", integers beside a null into floats, and
    # would look under a mask.
    if isinstance(y, list | tuple):
        y = np.array(y, dtype=object)
    elif isinstance(y, np.ma.MaskedArray) and y.mask.any():
        y = np.where(y.mask, np.array(None), y.data.astype(object))
    elif hasattr(y, "isna") and not isinstance(getattr(y, "dtype", None), np.dtype):
        y = y.astype(object)
    elif hasattr(y, "__arrow_c_stream__") or hasattr(y, "__arrow_c_array__"):
        y = y if hasattr(y, "isna") else _from_arrow(y)
    values = np.asarray(y)
    if values.dtype.kind == "T":  # NumPy's StringDType, whose nulls are objects
        values = values.astype(object)
    if values.ndim != 1:
        with blaming_input():
            values = column_or_1d(values, warn=True)
    if len(values) != n_rows:
        raise InputError(
            f"y has {len(values):,} entries for {n_rows:,} rows; give one per row, "
            f"with {marker} for the unlabelled rows"
        )
    return values


def natural_type(values: Array) -> Array:
    """Objects that are all numbers or all booleans, as an array of those."""
    if values.dtype != object:
        return values
    kinds = set(map(type, values))
    if all(issubclass(kind, Real | np.bool_) for kind in kinds):
        return np.array(values.tolist())
    if any(issubclass(kind, list | set | dict | np.ndarray) for kind in kinds):
        raise InputError("y holds collections of labels, but each row can have only one")
    if len(kinds) > 1 and not all(issubclass(kind, str) for kind in kinds):
        names = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise InputError(f"y mixes labels of the types {names}; convert them to one type")
    return values


def typed_like(values: Array, classes: Array) -> Array:
    """Keep the classes' type where no value changes. NumPy would turn 1 beside "a" into "1"."""
    if len(values) == 0:
        return classes[:0]
    if isinstance(values[0], str) != isinstance(classes[0], str):
        raise InputError(
            f"the label {values.tolist()[0]!r} is of another type than the classes, "
            f"such as {classes.tolist()[0]!r}"
        )
    if classes.dtype.kind == "U":
        return values.astype(str)
    with np.errstate(invalid="ignore"):
        converted = values.astype(classes.dtype)
    return converted if (converted == values).all() else values


def check_not_quantities(labels: Classes, hinted: Array | None = None) -> None:
    """Refuse numbers that are mostly seen once, unless they count the classes off or are hinted."""
    classes, n_labels = labels.classes, len(labels.rows)
    if hinted is not None:
        classes = classes[~np.isin(classes, hinted)]
    if classes.dtype.kind not in "iuf" or len(classes) <= n_labels / 2:
        return
    fractional = bool((classes % 1).any())
    dense = len(classes) >= DENSE_CODES * (float(classes[-1]) - float(classes[0]))
    most = MOST_FRACTIONAL_CLASSES if fractional else np.inf if dense else FEW_CLASSES
    # One label for each class may be meant, and gets a warning instead.
    if len(classes) <= most or (not fractional and len(classes) == n_labels):
        return
    problem = (
        f"the labels look like continuous quantities, with {len(classes):,} different numbers "
        f"among {n_labels:,}"
    )
    cure = f"a classifier needs classes, so {fit_as_numbers()}; write codes as text"
    raise InputError(f"Unknown label type: {problem}; {cure}")


def _from_arrow(y: Any) -> Array:
    import pyarrow as pa

    column = pa.chunked_array(y if hasattr(y, "__arrow_c_stream__") else [pa.array(y)])
    columns = column.flatten()  # a table arrives as one column of records
    return np.column_stack([np.array(part.to_pylist(), object) for part in columns]).squeeze()


def _minus_ones_as_markers(values: Array, warn_on_signs: bool) -> Array:
    minus, zero, plus = (equals_number(values, number) for number in (-1, 0, 1))
    meaning = meaning_of_minus_one(minus.sum(), zero.sum(), plus.sum(), len(values))
    if meaning is MinusOne.CLASS and warn_on_signs:
        warn(
            "y holds only -1 and +1, which are read as two classes with every row labelled; "
            "mark unlabelled rows with another value and name it with unlabeled=, or pass "
            "unlabeled=None if none are"
        )
    if meaning is MinusOne.DOUBTFUL_MARKER:
        warn(
            "y holds -1, 0 and +1, mostly 0, and -1 is read as unlabelled; pass unlabeled=0 if "
            "the classes are -1 and +1, or unlabeled=-1 if they are 0 and 1"
        )
    return minus & (meaning is not MinusOne.CLASS)


def _warn_of_two_markers(given: Array, n_rows: int) -> None:
    minus = equals_number(given, -1)
    if minus.sum() > n_rows / 2 and not equals_number(given[~minus], 1).all():
        warn(
            "y has blanks, so -1 is read as a class, although most rows have it; mark unlabelled "
            "rows in one way only, or pass unlabeled=None if -1 is a class"
        )


def _check_classes(classes: Array) -> None:
    if classes.dtype.kind == "c":
        raise InputError("Complex data not supported: y must hold class labels")
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        raise InputError("y contains infinity; mark unlabelled rows with NaN")
    if len(classes) < 2:
        found = f"only one class, {quoted(classes.tolist()[0])}" if len(classes) else "no class"
        raise InputError(
            f"the labelled rows hold {found}; label at least one row of another (-1, None, NaN "
            "and '' mark unlabelled rows, unless unlabeled= is given)"
        )
    if classes.dtype.kind == "U" and (texts := {"nan", "None", "<NA>"} & set(classes.tolist())):
        warn(
            f"the text {min(texts)!r} in y is read as a class; if it is none, pass it as unlabeled="
        )
