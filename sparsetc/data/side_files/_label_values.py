"""Turn cells into classes, and find the rows that have none."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._cells import (
    MISSING_WORDS,
    Cells,
    as_text,
    first_true,
    listed,
    look_alikes,
    spellings,
    tidy,
)
from sparsetc.data._place import Place
from sparsetc.model.classes._markers import MinusOne, meaning_of_minus_one

NO_LABEL = MISSING_WORDS | {"?"}
MEANS_UNLABELED = "among the labels means unlabelled"
FLAGS = {"true": True, "false": False, "1": True, "0": False}
# As 3, +3, 3.0 or NumPy's 3.00e+00. A code such as 007 or 3E5 stays text.
WHOLE_NUMBER = re.compile(r"[-+]?((0|[1-9]\d{0,14})([.,]0+)?|\d(\.\d+)?[eE]\+(0\d|1[0-4]))")
FULL_WIDTH = str.maketrans(
    "０１２３４５６７８９", "0123456789"
)  # as East Asian keyboards type them


class Origin(Enum):
    """The kind of file that labels come from, which decides what marks a missing one."""

    TEXT = auto()
    LIBSVM = auto()
    NUMPY = auto()
    PARQUET = auto()


@dataclass(frozen=True)
class GivenLabels:
    """`cells` belong to `rows` of the data, or to all rows in order. `where` names a cell."""

    cells: Cells
    where: Callable[[int], Place]
    origin: Origin
    rows: Array | None = None
    delimiter: str | None = None  # of their file, which bears on its decimal mark


def read_classes(
    given: GivenLabels, marker: str | None, notes: list[str], *, may_be_blank: bool = False
) -> tuple[Array, bool]:
    """The labels, of one type, with None in the unlabelled rows; and whether −1 marked any."""
    raw, positions = spellings(given.cells)
    is_typed = given.origin in (Origin.NUMPY, Origin.PARQUET)
    texts = [text if is_typed and tidy(text) else tidy(text) for text in raw]
    if marker is None:
        hidden = _blanks(texts, given, notes) or _minus_ones(texts, positions, given, notes)
    else:
        hidden = {text for text in texts if spelt_value(tidy(text)) == spelt_value(tidy(marker))}
        if "" in texts and "" not in hidden and not may_be_blank:
            row = first_true(np.array([not text for text in texts])[positions])
            raise given.where(row).error(
                f"is blank, but {option('unlabeled')} makes {quoted(marker)} the only marker; fill "
                "it in, or leave the option out",
                "unlabeled",
            )
        hidden.add("")
    _report_spellings(
        {own: text for own, text in zip(raw, texts, strict=True) if text not in hidden}
    )
    convert = _converter([text for text in texts if text not in hidden], given)
    classes = [None if text in hidden else convert(text) for text in texts]
    return np.array(classes, dtype=object)[positions], -1 in map(spelt_value, hidden)


def once_each(given: GivenLabels, conflict: Callable[[int], InputError]) -> GivenLabels:
    """One label for each row, and none for the row −1. A blank yields to a label of its row.

    `conflict` is the error for the first label that contradicts an earlier one.
    """
    rows = given.rows
    if rows is None or (rows.min(initial=0) >= 0 and len(np.unique(rows)) == len(rows)):
        return given
    texts, positions = spellings(given.cells)
    values = np.array([spelt_value(tidy(text)) for text in texts], object)[positions]
    order = np.argsort(values == "", kind="stable")
    _, firsts, places = np.unique(rows[order], return_index=True, return_inverse=True)
    differs = (values[order] != values[order[firsts]][places]) & (values[order] != "")
    if (differs := differs & (rows[order] >= 0)).any():
        raise conflict(int(order[first_true(differs)]))
    kept = np.sort(order[firsts][rows[order[firsts]] >= 0])
    cells, where = given.cells.take(kept), given.where
    return replace(given, cells=cells, where=lambda row: where(kept[row]), rows=rows[kept])


def of_one_type(old: Array, new: Array, own_type: type | None) -> Array:
    """Both, end to end: in `own_type` if that holds them all, and else as text, which holds any."""
    values = np.concatenate([old, new])
    types = set(map(type, values))
    if len(old) and own_type in (int, float, bool) and types != {own_type}:
        typed = [_as_type(each, own_type) for each in values]
        if None not in typed:
            return np.array(typed, object)
    if len(types) < 2:
        return values
    if types == {int, float}:
        return values.astype(float).astype(object)
    # A file that pandas wrote has "True", where ours have "true".
    spelt = {each.lower(): each for each in set(old) if isinstance(each, str)}
    names = [class_name(each) for each in values]
    is_flag = [isinstance(each, bool) for each in values]
    return np.where(is_flag, [spelt.get(name, name) for name in names], names).astype(object)


def _as_type(value: Any, kind: type | None) -> Any:
    """The same class in that type, as 3 is "3" and True is 1; or None."""
    if type(value) is kind:
        return value
    name = class_name(value)
    if kind is bool:
        return FLAGS.get(name.lower())
    if kind is int:
        number = int(value) if isinstance(value, bool) else spelt_value(name)
        return number if isinstance(number, int) else None
    with suppress(ValueError):
        return float(name) if math.isfinite(float(name)) else None
    return None


def class_name(value: object) -> str:
    """A class as our CSV files spell it."""
    if isinstance(value, bool | float | np.bool_ | np.floating):
        return as_text(pa.array([value]))[0].as_py()
    return str(value)


def spelt_value(text: str) -> int | str:
    digits = text.translate(FULL_WIDTH)
    if WHOLE_NUMBER.fullmatch(digits) and (number := float(digits.replace(",", "."))).is_integer():
        return int(number)
    return text


def _converter(texts: list[str], given: GivenLabels) -> Callable[[str], object]:
    """The function from a label's text to its class. A typed value keeps its type."""
    kind = given.cells.type
    if pa.types.is_boolean(kind):
        return "true".__eq__
    if pa.types.is_integer(kind):
        return int if all(int(text) < 2**63 for text in texts) else str
    if pa.types.is_floating(kind):
        numbers = np.array(texts, float)
        if not np.isfinite(numbers).all():
            return str
        whole = all(number.is_integer() and abs(number) < 2**63 for number in numbers)
        return (lambda text: int(float(text))) if whole else float
    if given.origin is Origin.PARQUET and not pa.types.is_decimal(kind):
        return str
    # NumPy turns numbers into strings when they stand beside "".
    respelt = given.origin is Origin.NUMPY and any(str(spelt_value(text)) != text for text in texts)
    return (
        spelt_value
        if all(isinstance(spelt_value(text), int) for text in texts) and not respelt
        else str
    )


def _blanks(texts: list[str], given: GivenLabels, notes: list[str]) -> set[str]:
    """The blanks and, in a format that has no better way to say missing, words such as NA."""
    blanks = set(texts) & NO_LABEL
    if not (words := sorted(blanks - {""})):
        return blanks
    if given.origin is not Origin.PARQUET and not (given.origin is Origin.NUMPY and "" in blanks):
        cure = f"if it is a class, add {option('unlabeled', '')}"
        notes.append(f"{listed(words)} {MEANS_UNLABELED}; {cure}")
        return blanks
    report = notes.append if "" in blanks else warn
    report(
        f"{listed(words)} among the labels of {given.where(0).path} is read as a class; if it "
        f"means unlabelled, name it with {option('unlabeled')}"
    )
    return blanks & {""}


def _minus_ones(
    texts: list[str], positions: Array, given: GivenLabels, notes: list[str]
) -> set[str]:
    """The spellings of −1, unless the classes are −1 and +1."""
    values, counts = [spelt_value(text) for text in texts], np.bincount(positions)
    minus, zero, plus = (counts[[value == sign for value in values]].sum() for sign in (-1, 0, 1))
    meaning = meaning_of_minus_one(minus, zero, plus, counts.sum())
    if meaning is MinusOne.CLASS:
        notes.append(
            f"-1 and +1 are two classes; if -1 means unlabelled, add {option('unlabeled', -1)}"
        )
        return set()
    if meaning is not MinusOne.MARKER:
        cure = (
            f"{option('unlabeled', 0)} if the classes are -1 and +1, or {option('unlabeled', -1)} "
            "if they are 0 and 1"
        )
        if given.origin is Origin.LIBSVM and minus <= zero + plus:
            raise Place(given.where(0).path).error(
                f"has the labels -1, 0 and +1, and to SVMlight 0 means unlabelled; add {cure}, "
                f"or {option('unlabeled', '')} if all three are classes",
                "unlabeled",
            )
        if given.origin is Origin.LIBSVM or meaning is MinusOne.DOUBTFUL_MARKER or "+1" in texts:
            warn(f"the labels are -1, 0 and +1, and -1 is read as unlabelled; add {cure}")
    if minus:
        notes.append(f"-1 {MEANS_UNLABELED}")
    return {text for text, value in zip(texts, values, strict=True) if value == -1}


def report_look_alikes(classes: set[object]) -> None:
    if alike := look_alikes(each for each in classes if isinstance(each, str)):
        warn(
            "labels that differ only in case, spaces or a full stop are kept as separate classes: "
            f"{alike}; correct them if they mean the same"
        )


def _report_spellings(texts: dict[str, str]) -> None:
    """Warn if tidying has made one text of several spellings."""
    if len(set(texts.values())) < len(texts):
        padded = sorted(own for own, text in texts.items() if own != text)
        warn(f"labels that differ only in spaces or in encoding are read as one: {listed(padded)}")
