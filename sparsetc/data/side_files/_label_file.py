"""Read `--labels FILE`: a label for each row in order, or a table that says whose each label is."""

import re
from collections import Counter

import pyarrow as pa

from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._cells import (
    Cells,
    folded,
    listed,
    tidy,
    to_array,
    trimmed,
)
from sparsetc.data._limits import require_room
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.columns._numbers import looks_like_number
from sparsetc.data.delimited._csv import read_csv
from sparsetc.data.delimited._layout import split_head
from sparsetc.data.delimited._records import whole_lines
from sparsetc.data.delimited._text import Text, decoded, read_text, unpacked
from sparsetc.data.formats._arrays import Npz, load_npy
from sparsetc.data.formats._json_lines import is_json, read_json_lines
from sparsetc.data.formats._registry import binary_format, read_table
from sparsetc.data.formats._workbook import is_workbook
from sparsetc.data.side_files._key_column import ROW, warn_if_shuffled
from sparsetc.data.side_files._label_table import from_table
from sparsetc.data.side_files._label_values import NO_LABEL, GivenLabels, Origin
from sparsetc.data.side_files._shown_columns import Answered
from sparsetc.data.side_files._spreadsheets import in_one_encoding

LABEL_NAMES = ("label", "labels", "class", "y", "target", "category")
EMPTY_LINE = re.compile(rb"\n\r?\n")
DESCRIBED = re.compile(r'"?label"?\s*[\t;|,].*', re.IGNORECASE)
TITLE_LINES = 5  # a title, a subtitle and blank lines may stand above a header


def read_label_file(
    path: str, data: Answered, settings: Settings, *, keeps_blanks: bool = False
) -> GivenLabels:
    """Unless it `keeps_blanks`, a line without a label is dropped if its row cannot be found."""
    n_rows, content = data.source.n_rows, _content(path, data.source.n_rows, settings)
    if isinstance(content, Table):
        given = from_table(content, data, settings, keeps_blanks)
    elif len((given := content).cells) == n_rows:
        warn_if_shuffled(path, settings)
    if given.rows is None and len(given.cells) != n_rows:
        raise Place(path).error(
            f"has {len(given.cells):,} labels for {n_rows:,} rows; give one per row, blank "
            f"where there is none, or a table with a column 'label' and either {ROW!r} or the "
            f"column named by {option('id_column')}",
            "id_column",
        )
    return given


def _content(path: str, n_rows: int, settings: Settings) -> Table | GivenLabels:
    """The file's table, or its list of labels."""
    key = settings.id_column or settings.index_name or ROW
    if (kind := binary_format(path)) and (typed := read_table(path, None, [key])):
        return typed
    if kind in ("h5ad", "zarr"):
        raise Place(path).error(
            "is HDF5 or Zarr; save its labels as a table, with the cells' names"
        )
    if kind is not None:
        return from_array(load_npy(path) if kind == "npy" else _label_array(path), path)
    if is_json(text := _text(path, settings.encoding)):
        return read_json_lines(text, Settings(label_column="label"))
    if not _is_table(text):
        return _from_lines(text, n_rows)
    names = [settings.id_column or ROW, "label"]
    table = read_csv(text, names, free_text=settings.first_text and "label")
    if table.n_rows < n_rows and _has_one_filled_column(table):
        return read_csv(text, names, gaps=True)
    return table


def _text(path: str, encoding: str | None) -> Text:
    if encoding or is_workbook(path):
        return read_text(path, encoding, names=["label"])
    raw, n_bytes = unpacked(path)
    require_room(n_bytes, path)
    return decoded(in_one_encoding(raw, path), None, path)


def from_array(values: Array, path: str) -> GivenLabels:
    if values.shape[1:] not in ((), (1,)) or values.dtype.kind not in "biufSU":
        raise Place(path).error(
            f"must hold one number or string per row, but its array has the type "
            f"{values.dtype} and the shape {values.shape}"
        )
    return GivenLabels(_cells(values.ravel(), path), lambda row: Place(path, row=row), Origin.NUMPY)


def _cells(values: Array, path: str) -> Cells:
    values = values.astype(float if values.dtype.char == "g" else values.dtype.newbyteorder("="))
    if values.dtype.kind == "S":  # Arrow would end each at its first zero byte
        return pa.array(values.tolist(), pa.binary())
    try:
        return pa.array(values)
    except (UnicodeError, pa.ArrowException) as error:
        raise Place(path).error("holds strings that are not Unicode; save it again") from error


def _label_array(path: str) -> Array:
    arrays = Npz(path)
    names = [name for name in arrays if len(arrays) == 1 or name in LABEL_NAMES]
    if len(names) != 1:
        raise Place(path).error(f"holds the arrays {listed(arrays)}; save the labels' array as y")
    return arrays[names[0]]


def _is_table(text: Text) -> bool:
    """Whether most lines have a delimiter, which in a list of labels only a few hold."""
    _, records = split_head(text, spaces=False)
    return sum(len(record.cells) > 1 for record in records) > len(records) / 2


def _has_one_filled_column(table: Table) -> bool:
    """Whether this is a list of labels with separators after them, as a spreadsheet saves it."""
    return sum(any(to_array(trimmed(cells))) for cells in table.columns.values()) == 1


def _from_lines(text: Text, n_rows: int) -> GivenLabels:
    """A label from each line. An empty line is a row, so only the count shows a header."""
    labels = whole_lines(text)
    first = _after_named_header(labels) or int(_has_header(labels, n_rows, text))
    if not any(map(tidy, labels[first + n_rows :])):
        del labels[first + n_rows :]
    cells = pa.array(labels[first:], pa.string())
    return GivenLabels(cells, lambda row: Place(text.path, row + first + 1), Origin.TEXT)


def _after_named_header(labels: list[str]) -> int:
    """The line after a header such as "label", which may stand below a title; or 0."""
    for line, cell in enumerate(labels[:TITLE_LINES], start=1):
        if folded(cell) in ("label", "labels") and labels.count(cell) == 1:
            return line
    return 0


def _has_header(labels: list[str], n_rows: int, text: Text) -> bool:
    path = text.path
    head, others = tidy(labels[0]), Counter(map(tidy, labels[1:]))
    del others[""]
    is_unique = head not in others and head not in NO_LABEL
    above_numbers = all(map(looks_like_number, others.keys() - NO_LABEL))
    is_name = folded(head) in LABEL_NAMES or (above_numbers and not looks_like_number(head))
    if len(labels) <= n_rows:  # a header would leave a label too few, which is then reported
        if is_unique and not is_name and min(others.values(), default=0) > 1:
            warn(
                f"{path}, line 1, {quoted(head)}, is read as a label, though no other row has "
                "it; if it is a header, the file is a line short"
            )
        return is_unique and is_name and len(head) > 1
    # pandas calls a nameless column 0, and writes a blank as "" and never as an empty line.
    by_pandas = head == "0" and len(labels) == n_rows + 1 and not EMPTY_LINE.search(text.content)
    if not (is_unique or by_pandas):
        return False
    ends_in_quotes = text.content.rstrip(b"\r\n").endswith(b'""')
    if is_name or ends_in_quotes or tidy(labels[n_rows]):
        return True
    raise Place(path).error(
        f"has {len(labels):,} lines for {n_rows:,} rows, and line 1, {quoted(head)}, could be a "
        "header or a label; make the header 'label', or remove the empty lines at the end"
    )


def read_label_list(path: str, encoding: str | None) -> list[str] | None:
    """The lines of a file that is no table, without a header."""
    if binary_format(path) or is_json(text := read_text(path, encoding)) or _is_table(text):
        return None
    lines = whole_lines(text)
    if any(DESCRIBED.fullmatch(line.strip()) for line in lines[:TITLE_LINES]):
        return None  # a table, in which most rows have no description
    return lines[_after_named_header(lines) :]
