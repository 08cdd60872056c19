"""Numbers as people write them: either decimal mark, thousands, currencies and units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import LARGEST_VALUE, Array
from sparsetc._runtime.options import option
from sparsetc._runtime.threads import map_ranges
from sparsetc.data._cells import (
    MISSING_WORDS,
    Cells,
    distinct,
    first_true,
    joined,
    to_array,
    trimmed,
)
from sparsetc.data._table import Table

SPREADSHEET_ERRORS = ("#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#NV")
MISSING_NUMBERS = {
    spell(marker)
    for marker in (*MISSING_WORDS, *SPREADSHEET_ERRORS, "None", "?", "-", "--", "–", "—", ".")
    for spell in (str, str.lower, str.upper, str.capitalize)
}

DIGITS = {
    "point": r"(?:(?:[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|\d+)(?:\.\d*)?|\.\d+)",
    "comma": r"(?:(?:[1-9]\d{0,2}(?:[. '’]\d{3})+|\d+)(?:,\d+)?|,\d+)",
}
THOUSANDS = {"point": "[, '’]", "comma": "[. '’]"}
OTHER_MARK = {"point": "comma", "comma": "point"}
EXPONENT = r"(?:[eE][-+]?\d+)?"
CURRENCY = r"(?:[A-Z]{0,2}\p{Sc})?"
# Not \pL, which takes milliseconds to compile, again for every column.
UNIT = r"(?:[A-Za-z%$\x{80}-\x{24FF}][A-Za-z/%.\x{80}-\x{24FF}]{0,7}[23]?)?"
NUMBER_LIKE = re.compile(rf"[-+−(]?[$€£¥]? ?-?[.,]?\d[\d.,'’\s]*{EXPONENT}\s?[%$€£)]?")
CELLS_OF_EVIDENCE = 100_000  # searched for the decimal mark; a fixed cost for any file
LONGEST_NUMBER = 400  # bytes; the largest float has 309 digits
TRIAL_CELLS = 32  # cast first, because a cast that fails is slow
CELLS_PER_TASK = 1 << 16  # enough work to outweigh starting a thread
COLUMNS_AT_ONCE = 64  # shares out the cost of a call, and one column of text spoils few
MOST_CELLS_AT_ONCE = 1 << 20  # longer columns outweigh their own calls
SWAP_MARKS = bytes.maketrans(b".,", b",.")


@dataclass(frozen=True)
class Numbers:
    """`values` is NaN where a cell is missing, and where `words` says that it is no number.

    `is_complete` is true if they are already known to be all present, and of a usable size.
    `unit` is what stood beside each, such as kg or €, or else the type of typed durations.
    """

    values: Array
    words: Array
    is_complete: bool = False
    unit: str = ""


def looks_like_number(cell: str) -> bool:
    return NUMBER_LIKE.fullmatch(cell) is not None


class NumberReader:
    """Reads a table's columns. The decimal mark of the clear ones decides for the others."""

    def __init__(self, table: Table, names: Sequence[str], mark: str | None) -> None:
        self.table = table
        top = table.top or table.columns  # so that a part of a file decides as the whole does
        self.mark = mark or _evident_mark([top[name] for name in names if name in top])
        self.plain: dict[str, Numbers] = {}
        texts = [name for name in names if pa.types.is_string(table.columns[name].type)]
        if table.n_rows * COLUMNS_AT_ONCE <= MOST_CELLS_AT_ONCE:
            for start in range(0, len(texts) - COLUMNS_AT_ONCE + 1, COLUMNS_AT_ONCE):
                self._read_together(texts[start : start + COLUMNS_AT_ONCE])

    def _read_together(self, names: Sequence[str]) -> None:
        """Fill `plain` if these short columns hold plain numbers: a call for each costs more."""
        cells = joined([self.table.columns[name] for name in names])
        if (numbers := _plain_or_missing(cells, self.mark or "point")[0]) is None:
            return
        if self._is_settled or _plain_or_missing(cells, "comma")[0] is not None:
            none = np.zeros(self.table.n_rows, bool)
            rows = numbers.values.reshape(len(names), -1)
            bounded = (np.abs(rows).max(axis=1) <= LARGEST_VALUE).tolist()
            for name, values, is_complete in zip(names, rows, bounded, strict=True):
                self.plain[name] = Numbers(values, none, is_complete)

    @property
    def _is_settled(self) -> bool:
        return self.mark is not None or self.table.delimiter in (",", None)

    def read(self, name: str, unit: str | None = None) -> Numbers:
        """A cell in another unit than `unit`, by default the column's usual one, is a word."""
        numbers, typed = self._read(name, unit), self.table.typed.get(name)
        if typed is not None and pa.types.is_duration(typed.type):
            return replace(numbers, unit=str(typed.type))
        return numbers

    def _read(self, name: str, unit: str | None) -> Numbers:
        if name in self.plain:
            return self.plain[name]
        cells = self.table.columns[name]
        if not pa.types.is_string(cells.type):
            return _without_words(to_array(cells.cast(pa.float64(), safe=False)))
        mark = self.mark or "point"
        first = parse_numbers(cells, mark, unit)
        if self._is_settled and not first.words.any():
            return first
        second = parse_numbers(cells, OTHER_MARK[mark], unit)
        if first.words.any() or second.words.any():
            return min(first, second, key=lambda numbers: np.count_nonzero(numbers.words))
        return self._either(name, point=first, comma=second)

    def _either(self, name: str, point: Numbers, comma: Numbers) -> Numbers:
        """The right reading of a column in which each mark has three digits after it."""
        present = np.isfinite(point.values)
        differs = present & (point.values != comma.values)
        if not differs.any():
            return point
        row = first_true(differs)
        cell = self.table.columns[name][row].as_py()
        # A mark in every cell is a fixed number of decimals; thousands would come and go.
        if np.array_equal(differs, present) and ("." in cell or self.table.delimiter == ";"):
            return point if "." in cell else comma
        raise self.table.where(row, name).error(
            f"is {quoted(cell)}, which could be {point.values[row]:g} or {comma.values[row]:g}; "
            f"add {option('decimal', 'point')} for the first, or {option('decimal', 'comma')}",
            "decimal",
        )


def parse_numbers(cells: Cells, mark: str, unit: str | None = None) -> Numbers:
    """The cells as numbers. Each attempt accepts more than the last, and is much slower."""
    numbers, cells = _plain_or_missing(cells, mark)
    if numbers is not None:
        return numbers
    texts, positions = distinct(cells)
    values, unit = _formatted_numbers(texts, mark, unit)
    words = np.isnan(values) & to_array(pc.not_equal(texts, "nan"))
    return Numbers(values[positions], words[positions], unit=unit)


def _plain_or_missing(cells: Cells, mark: str) -> tuple[Numbers | None, Cells]:
    """The numbers, if each cell is a plain one or missing; and the cells, tidied if need be."""
    if (numbers := _plain_numbers(cells, mark)) is not None:
        return numbers, cells
    cells = trimmed(_without_prose(cells))
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING_NUMBERS)), "nan", cells)
    return _plain_numbers(cells, mark), cells


def _without_prose(cells: Cells) -> Cells:
    """With one word for each cell that is too long for a number: the patterns take many copies."""
    return pc.if_else(pc.greater(pc.binary_length(cells), LONGEST_NUMBER), "text", cells)


def _plain_numbers(cells: Cells, mark: str) -> Numbers | None:
    values = np.empty(len(cells))

    def convert(start: int, stop: int) -> None:
        part = cells[start:stop]
        if mark == "comma":
            # With the marks swapped, a point becomes a comma, which the cast refuses.
            part = _with_marks_swapped(part)
        values[start:stop] = to_array(part.cast(pa.float64()))

    try:
        convert(0, TRIAL_CELLS)
        map_ranges(convert, len(cells), step=CELLS_PER_TASK)
    except pa.ArrowInvalid:
        return None
    return _without_words(values)


def _with_marks_swapped(cells: Cells) -> Cells:
    """The cells with points and commas exchanged; faster than Arrow's `replace`."""
    _, offsets, text = pa.concat_arrays(cells.chunks).buffers()
    swapped = pa.py_buffer(text.to_pybytes().translate(SWAP_MARKS))
    return pa.StringArray.from_buffers(len(cells), offsets, swapped)


def _without_words(values: Array) -> Numbers:
    return Numbers(values, np.zeros(len(values), bool))


def _formatted_numbers(texts: Cells, mark: str, usual: str | None) -> tuple[Array, str]:
    texts = pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "−", "-")
    if not pc.any(pc.match_substring_regex(texts, r"\d")).as_py():
        return np.full(len(texts), np.nan), ""
    texts = pc.replace_substring_regex(
        texts, r"""^(?:'|=")([^"]*)"?$""", r"\1"
    )  # Excel's "as text"
    texts = pc.replace_substring_regex(texts, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")  # as in ledgers
    parts = pc.extract_regex(
        texts,
        rf"^(?P<sign>[-+]?)(?P<currency>{CURRENCY}) ?(?P<minus>-?)"
        rf"(?P<digits>{DIGITS[mark]}{EXPONENT}) ?(?P<unit>{UNIT})$",
    )
    sign, currency, minus, digits, unit = parts.flatten()
    digits = pc.replace_substring(pc.replace_substring_regex(digits, THOUSANDS[mark], ""), ",", ".")
    values = to_array(digits.cast(pa.float64()))
    negative = pc.or_(pc.equal(sign, "-"), pc.equal(minus, "-")).fill_null(False)
    values = np.where(to_array(negative), -values, values)

    # One unit can be dropped from a column. Several, as in 5k and 2M or 1st and 2nd, cannot.
    units = to_array(pc.binary_join_element_wise(currency, unit, "").fill_null(""))
    if usual is None:
        commonest, count = Counter(units).most_common(1)[0]
        usual = commonest if count > len(units) / 2 else ""
    elif not any(units):
        usual = ""
    fits = (units == usual) | ((units == "") & (values == 0))
    return np.where(fits, values / 100 if usual == "%" else values, np.nan), usual


def _evident_mark(columns: Sequence[Cells]) -> str | None:
    """The mark that some cell near the top needs, unless another cell needs the other."""
    n_rows = CELLS_OF_EVIDENCE // max(1, len(columns)) + 1
    heads = [cells.slice(0, n_rows) for cells in columns if pa.types.is_string(cells.type)]
    # In one piece, because Arrow compiles a pattern anew for each.
    sample = pc.utf8_normalize(_without_prose(joined(heads)), "NFKC")
    around = r"[-+−()%\s\p{Sc}]*"
    point, comma = (
        to_array(pc.match_substring_regex(sample, f"^{around}{digits}{EXPONENT}{around}$"))
        for digits in (DIGITS["point"], DIGITS["comma"])
    )
    needs_point, needs_comma = (point > comma).any(), (comma > point).any()
    if needs_point == needs_comma:
        return None
    return "point" if needs_point else "comma"
