"""What marks a row as unlabelled: blanks, a value that the user names, and the rule for −1."""

import sys
from collections.abc import Collection
from enum import Enum, auto
from typing import Any

import numpy as np

from sparsetc._runtime.checks import is_auto
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array

MINUS_ONE_LEFT_OUT = (
    "the hints have a column for -1, which marks unlabelled rows, so it is left out"
)


class MinusOne(Enum):
    """What −1 means among labels that have no blank and no named marker."""

    MARKER = auto()
    CLASS = auto()  # beside +1 alone
    MARKER_AMONG_SIGNS = auto()  # beside 0 and +1 alone, where 0 could be the marker instead
    DOUBTFUL_MARKER = auto()  # the same, and 0 is the commonest


def meaning_of_minus_one(n_minus: int, n_zero: int, n_plus: int, n_values: int) -> MinusOne:
    if not (n_minus and n_plus and n_minus + n_zero + n_plus == n_values):
        return MinusOne.MARKER
    if not n_zero:
        return MinusOne.CLASS
    mostly_zero = n_zero > max(n_minus, n_plus)
    return MinusOne.DOUBTFUL_MARKER if mostly_zero else MinusOne.MARKER_AMONG_SIGNS


def is_unlabeled(values: Array, unlabeled: Any) -> Array:
    """The blanks under "auto", which leaves −1 to the caller; else the rows equal to the marker."""
    blank = _is_blank(values)
    if is_auto(unlabeled) or _is_blank(np.array([unlabeled], dtype=object))[0]:
        return blank
    if blank.any():
        raise InputError(
            f"row {blank.argmax()} of y is missing, but unlabeled={unlabeled!r} is the only "
            "marker; fill it in, or use unlabeled='auto'",
            option="unlabeled",
        )
    return np.broadcast_to(values == unlabeled, values.shape).copy()


def is_unlabeled_beside(values: Array, unlabeled: Any, classes: Array) -> Array:
    """Which values are markers, given a fitted model's classes, among which −1 may be one."""
    hidden = is_unlabeled(values, unlabeled)
    if is_auto(unlabeled) and not equals_number(classes, -1).any():
        hidden[~hidden] = equals_number(values[~hidden], -1)
    return hidden


def minus_one_abstains(hinted: Collection[Any], labelled: Collection[Any]) -> bool:
    """Whether −1 among the hints' classes means no opinion, where no marker is named."""
    signs = {"-1", "1"}
    hinted, labelled = (
        {str(each).removesuffix(".0") for each in own} for own in (hinted, labelled)
    )
    return "-1" not in labelled and not (hinted == signs and labelled <= signs)


def equals_number(values: Array, number: int) -> Array:
    """Also where it is written as text, as NumPy writes a number that stands beside strings."""
    if values.dtype.kind in "US":
        return values.astype(str) == str(number)
    if values.dtype == object:
        return (values == number) | (values == str(number))
    return values == number


def _is_blank(values: Array) -> Array:
    if values.dtype.kind in "fmM":
        return np.isnan(values)
    if values.dtype.kind in "US":
        return np.strings.str_len(np.strings.strip(values)) == 0
    if values.dtype != object:
        return np.zeros(len(values), bool)
    pandas_null = getattr(sys.modules.get("pandas"), "NA", None)

    def blank(value: Any) -> bool:
        if isinstance(value, str | bytes):
            return not value.strip()
        return value is None or value is pandas_null or value is np.ma.masked or value != value

    return np.fromiter(map(blank, values), bool, len(values))
