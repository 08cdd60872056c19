"""Vectors that were written into cells of text, as in "[0.1, 0.2]"."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsetc._runtime.errors import quoted
from sparsetc.data._cells import MISSING_WORDS, Cells, first_true, taken, to_array, trimmed
from sparsetc.data._table import Table

# Lists, tuples and arrays as Python, NumPy, PyTorch, Spark and PostgreSQL print them.
WRAPPING = r"^(?:array|tensor)\((.*?)(?:,\s*\w+=.*)?\)$"
SCALAR = r"np\.\w+\(([^()]*)\)"
BRACKETED = r"^(?:\[.*\]|\(.*\)|\{.*\})$"
NUMBER = r"(?i:[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)|\.\.\.)"
NUMBERS = rf"^{NUMBER}(?: +{NUMBER})+$"
SAMPLE_ROWS = 200
USUAL_SHARE = 0.9  # of a column's cells; the others are then faults, and not another kind of column
MOST_IN_RANGE = 2  # "[0, 10]" may be an interval, which is a category


def spelt_width(cells: Cells) -> int | None:
    """The length of the vectors that a column of text spells, or None if it is no such column."""
    if not pa.types.is_string(cells.type):
        return None
    sample = trimmed(taken(cells, np.arange(0, len(cells), 1 + len(cells) // SAMPLE_ROWS)))
    if not any(text[-1:] in ("]", ")", "}") for text in sample.to_pylist()):
        return None
    sample = _numbers_alone(sample.filter(pc.invert(_is_missing(sample))))
    spelt = sample.filter(pc.match_substring_regex(sample, NUMBERS))
    lengths = np.bincount(to_array(pc.list_value_length(pc.ascii_split_whitespace(spelt))), None, 1)
    if lengths.max() < USUAL_SHARE * len(sample):
        return None
    is_range = lengths.argmax() <= MOST_IN_RANGE and len(pc.unique(spelt)) <= len(spelt) / 2
    return None if is_range else int(lengths.argmax())


def spelt_vectors(table: Table, name: str) -> Cells:
    """The column as lists of numbers, which are empty where a cell is missing."""
    cells = trimmed(table.columns[name])
    texts, missing = _numbers_alone(cells), _is_missing(cells)
    if (cut := to_array(pc.match_substring(texts, "..."))).any():
        raise table.where(first_true(cut), name).error(
            "is a vector that was printed with '...' for most of its numbers, which are lost; save "
            "the table as Parquet, or turn each vector into a list first"
        )
    if (faulty := ~to_array(pc.or_(pc.match_substring_regex(texts, NUMBERS), missing))).any():
        row = first_true(faulty)
        raise table.where(row, name).error(
            f"is {quoted(cells[row].as_py())} in a column of vectors; correct or remove the row"
        )
    return pc.ascii_split_whitespace(pc.if_else(missing, None, texts)).cast(pa.list_(pa.float64()))


def _is_missing(cells: Cells) -> Cells:
    return pc.is_in(cells, pa.array(MISSING_WORDS))


def _numbers_alone(cells: Cells) -> Cells:
    """Each vector's numbers between spaces. Text without brackets becomes empty."""
    cells = pc.replace_substring(pc.replace_substring(cells, "\n", " "), "\r", " ")
    cells = pc.replace_substring_regex(cells, WRAPPING, r"\1")
    cells = pc.replace_substring_regex(cells, SCALAR, r"\1")
    inside = pc.ascii_trim(pc.replace_substring(cells, ",", " "), "[](){} ")
    return pc.if_else(pc.match_substring_regex(cells, BRACKETED), inside, "")
