"""Read `--labels FILE`: a label for each row in order, or a table that says whose each label is."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._cells import (
    Cells,
    as_text,
    first_true,
    folded,
    listed,
    tidy,
    to_array,
    trimmed,
)
from sparsetc.data._output import unguarded
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import UNNAMED, Table
from sparsetc.data.columns._kinds import require_plain
from sparsetc.data.columns._numbers import looks_like_number
from sparsetc.data.columns._text_column import is_blank
from sparsetc.data.delimited._csv import read_csv
from sparsetc.data.delimited._layout import split_head
from sparsetc.data.delimited._records import whole_lines
from sparsetc.data.delimited._text import Text, read_text
from sparsetc.data.formats._arrays import Npz, load_npy
from sparsetc.data.formats._json_lines import is_json, read_json_lines
from sparsetc.data.formats._registry import binary_format, read_table
from sparsetc.data.side_files._identifiers import plain_ids
from sparsetc.data.side_files._key_column import ROW, key_of, keyed_rows
from sparsetc.data.side_files._label_values import NO_LABEL, GivenLabels, Origin

LABEL_NAMES = ("label", "labels", "class", "y", "target", "category")
EMPTY_LINE = re.compile(rb"\n\r?\n")
DESCRIBED = re.compile(r'"?label"?\s*[\t;|,].*', re.IGNORECASE)
MOST_RESPELT = 0.1
TITLE_LINES = 5  # a title, a subtitle and blank lines may stand above a header


def read_label_file(
    path: str, n_rows: int, ids: Cells | None, settings: Settings, texts: Cells | None = None
) -> GivenLabels:
    """`texts` is the data's text column, against which any copy in the file is checked."""
    kind = binary_format(path)
    if kind and (typed := read_table(path, None, [])):
        given = _from_table(typed, n_rows, ids, settings, texts)
    elif kind == "h5ad":
        raise Place(path).error("is HDF5; save its labels as a table, with the cells' names")
    elif kind is not None:
        given = from_array(load_npy(path) if kind == "npy" else _label_array(path), path)
    elif is_json(text := read_text(path, settings.encoding, names=["label"])):
        given = _from_table(read_json_lines(text), n_rows, ids, settings, texts)
    elif _is_table(text):
        names = [settings.id_column or ROW, "label"]
        table = read_csv(text, names, free_text=settings.text_column and "label")
        if table.n_rows < n_rows and _has_one_filled_column(table):
            table = read_csv(text, names, gaps=True)
        given = _from_table(table, n_rows, ids, settings, texts)
    else:
        given = _from_lines(text, n_rows)
    if given.rows is None and len(given.cells) != n_rows:
        raise Place(path).error(
            f"has {len(given.cells):,} labels for {n_rows:,} rows; give one per row, blank "
            f"where there is none, or a table with a column 'label' and either {ROW!r} or the "
            f"column named by {option('id_column')}",
            "id_column",
        )
    return given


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


def from_column(table: Table, name: str, rows: Array | None = None) -> GivenLabels:
    require_plain(table, name)
    if table.is_repeated(name):
        raise Place(table.path).error(f"has several columns named {name!r}; rename all but one")
    cells = table.typed.get(name, table.columns[name])
    origin = Origin.PARQUET if table.typed else Origin.TEXT
    return GivenLabels(cells, lambda row: table.where(row, name), origin, rows)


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


def _from_table(
    table: Table, n_rows: int, ids: Cells | None, settings: Settings, texts: Cells | None
) -> GivenLabels:
    key = key_of(table, n_rows, ids, settings)
    others = [name for name in table.columns if name != key and not name.startswith(UNNAMED)]
    names = [name for name in others if folded(name) == "label"] or others
    if len(names) != 1:
        raise Place(table.path).error(
            f"has the columns {listed(table.columns)}; name the one with the labels 'label', and "
            f"name a column of identifiers, which the data has too, with {option('id_column')}",
            "id_column",
        )
    _warn_if_results(table)
    if key is None and len(others) > 1 and table.n_rows == n_rows:
        _refuse_reordered(table, next(name for name in others if name != names[0]))
    if table.lines is not None:
        table.columns[names[0]] = unguarded(table.columns[names[0]])
    rows = keyed_rows(table, n_rows, ids, settings)[1]
    copy = settings.text_column and table.get(settings.text_column)
    if texts is not None and rows is not None and copy and copy != names[0]:
        _refuse_other_texts(table, copy, texts.take(rows))
    return from_column(table, names[0], rows)


def _warn_if_results(table: Table) -> None:
    """The output of a fit has a column `label` too, which holds the model's own guesses."""
    given = table.get("confidence") and table.get("given")
    if given and (n_guessed := int(is_blank(table.columns[given]).sum())):
        warn(
            f"{table.path} holds the results of a fit, and {n_guessed:,} of its labels are the "
            "model's own, which now count as given; unless a person has checked them, keep "
            "only the rows that have a value in 'given'"
        )


def _refuse_other_texts(table: Table, name: str, expected: Cells) -> None:
    """A spreadsheet may respell some texts, but if many differ, the data's rows have moved."""
    require_plain(table, name)
    own, theirs = (
        pc.utf8_slice_codeunits(pc.replace_substring_regex(as_text(each), "[^a-zA-Z]", ""), 0, 50)
        for each in (table.columns[name], expected)
    )
    differs = to_array(pc.and_(pc.not_equal(own, theirs), pc.not_equal(own, "")))
    if differs.sum() > max(1, MOST_RESPELT * len(differs)):
        raise table.where(first_true(differs), name).error(
            f"is not the text of that row of the data, like {differs.sum() - 1:,} more; if rows "
            "were sorted, added or removed since, use the earlier data, or an "
            f"{option('id_column')}",
            "id_column",
        )


def _refuse_reordered(table: Table, name: str) -> None:
    """Raise if the column holds unmatched identifiers: the labels may then be in any order."""
    require_plain(table, name)
    cells = table.columns[name]
    if len(pc.unique(cells)) == table.n_rows and not _is_ascending(cells):
        raise InputError(
            f"column {name!r} of {table.path} looks like identifiers; match them with the data's "
            f"through {option('id_column')}, or remove the column if the labels are in the order "
            "of the rows",
            path=table.path,
            column=name,
            option="id_column",
        )


def _is_ascending(cells: Cells) -> bool:
    try:
        return bool((np.diff(to_array(plain_ids(cells).cast(pa.float64()))) == 1).all())
    except pa.ArrowInvalid:
        return False
