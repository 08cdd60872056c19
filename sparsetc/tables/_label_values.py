"""Turn cells into classes, and find the rows that have none."""

import re
from collections.abc import Callable

import numpy as np

from sparsetc._runtime.checks import warn
from sparsetc._runtime.matrix import Array
from sparsetc.tables._cells import (
    MISSING_WORDS,
    Cells,
    first_true,
    listed,
    look_alikes,
    spellings,
    tidy,
)
from sparsetc.tables._place import Place

NO_LABEL = MISSING_WORDS | {"?"}
# As 3, +3, 3.0 or NumPy's 3.00e+00. A code such as 007 or 3E5 stays text.
WHOLE_NUMBER = re.compile(r"[-+]?((0|[1-9]\d{0,14})([.,]0+)?|\d(\.\d+)?e\+(0\d|1[0-4]))")


def read_classes(
    cells: Cells, marker: str | None, where: Callable[[int], Place], notes: list[str]
) -> Array:
    """An object array of all integers or all strings, with None in the unlabelled rows."""
    raw, positions = spellings(cells)
    texts = [tidy(text) for text in raw]
    counts = np.bincount(positions, minlength=len(texts))
    if marker is None:
        hidden = _usual_markers(texts, counts, notes)
    else:
        hidden = {text for text in texts if _value(text) == _value(tidy(marker))}
        if "" in texts and "" not in hidden:
            row = first_true(np.array([not text for text in texts])[positions])
            raise where(row).error(
                f"is blank, but --unlabeled makes {marker!r} the only marker; fill "
                "it in, or leave the option out",
                "--unlabeled",
            )
    _report_look_alikes({spelling for spelling in raw if tidy(spelling) not in hidden})
    whole = all(isinstance(_value(text), int) for text in texts if text not in hidden)
    classes = [None if text in hidden else _value(text) if whole else text for text in texts]
    return np.array(classes, dtype=object)[positions]


def _value(text: str) -> int | str:
    if WHOLE_NUMBER.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return int(number)
    return text


def _usual_markers(texts: list[str], counts: Array, notes: list[str]) -> set[str]:
    """The texts that mean unlabelled: blanks and words such as NA or, failing those, −1."""
    if blanks := set(texts) & NO_LABEL:
        if words := sorted(blanks - {""}):
            notes.append(f"{listed(words)} among the labels means unlabelled")
        return blanks
    values = [_value(text) for text in texts]
    minus, zero, plus = (counts[[value == sign for value in values]].sum() for sign in (-1, 0, 1))
    if minus and plus and minus + zero + plus == counts.sum():
        if not zero:
            notes.append("-1 and +1 are two classes; if -1 means unlabelled, add --unlabeled -1")
            return set()
        if zero > max(minus, plus):
            warn(
                "the labels are -1, 0 and +1, mostly 0, and -1 is read as unlabelled; add "
                "--unlabeled 0 if the classes are -1 and +1, or --unlabeled -1 if they are 0 and 1"
            )
    if minus:
        notes.append("-1 among the labels means unlabelled")
    return {text for text, value in zip(texts, values, strict=True) if value == -1}


def _report_look_alikes(labels: set[str]) -> None:
    classes = {tidy(label) for label in labels}
    if alike := look_alikes(classes):
        warn(
            "labels that differ only in case, spaces or a full stop are kept as separate classes: "
            f"{alike}; correct them if they mean the same"
        )
    if len(classes) < len(labels):
        padded = sorted(label for label in labels if label != tidy(label))
        warn(f"labels that differ only in spaces or in encoding are read as one: {listed(padded)}")
