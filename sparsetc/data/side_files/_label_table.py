"""Labels in a table: their column, and the row of the data that each line is about."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._cells import Cells, as_text, first_true, folded, listed, to_array
from sparsetc.data._output import unguarded
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import UNNAMED, Table
from sparsetc.data._typed import typed_table
from sparsetc.data.columns._kinds import require_plain
from sparsetc.data.columns._text_column import is_blank
from sparsetc.data.side_files._identifiers import plain_ids
from sparsetc.data.side_files._key_column import (
    ROW,
    holds_ids,
    key_of,
    repeated,
    rows_by_key,
    warn_if_shuffled,
)
from sparsetc.data.side_files._label_values import GivenLabels, Origin, once_each
from sparsetc.data.side_files._real_values import lists_as_text
from sparsetc.data.side_files._shown_columns import Answered, Shown
from sparsetc.data.side_files._spreadsheets import EXPONENT, is_respelling, mended


def from_column(table: Table, name: str, settings: Settings) -> GivenLabels:
    if table.is_repeated(name):
        raise Place(table.path).error(f"has several columns named {name!r}; rename all but one")
    if isinstance(table.columns[name].type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        if settings.task == "tags":
            cells = lists_as_text(
                table.columns[name].to_pylist(), f"column {name!r} of {table.path}"
            )
        else:
            cells = _sole_items(table, name)
        own = typed_table(pa.table({name: cells}), table.path, table.format)
        table = replace(table, columns=table.columns | own.columns, typed=own.typed)
    require_plain(table, name)
    cells = table.typed.get(name, table.columns[name])
    origin = Origin.PARQUET if table.typed else Origin.TEXT
    return GivenLabels(cells, lambda row: table.where(row, name), origin, None, table.delimiter)


def _sole_items(table: Table, name: str) -> Cells:
    """Annotation tools export each row's labels as a list, even where it can have only one."""
    lists = table.columns[name]
    lengths = to_array(pc.list_value_length(lists).fill_null(0))
    if (lengths > 1).any():
        row = first_true(lengths > 1)
        raise table.where(row, name).error(
            f"has several labels, {quoted(lists[row].as_py())}, but each row can have only one; "
            f"for several, add {option('task', 'tags')}"
        )
    return pc.list_flatten(lists).take(pa.array(np.cumsum(lengths) - 1, mask=lengths == 0))


def from_table(table: Table, data: Answered, settings: Settings, keeps_blanks: bool) -> GivenLabels:
    key = key_of(table, data.source.n_rows, data.ids, settings)
    others = [name for name in table.columns if name != key and not name.startswith(UNNAMED)]
    named = ([name for name in others if folded(name) == each] for each in ("label", "labels"))
    if len(names := next(filter(None, named), others)) != 1:
        raise Place(table.path).error(
            f"has the columns {listed(table.columns)}; name the one with the labels 'label', and "
            f"name a column of identifiers, which the data has too, with {option('id_column')}",
            "id_column",
        )
    _warn_if_results(table)
    if table.lines is not None:
        cells = unguarded(table.columns[label := names[0]])
        if table.get(ROW):  # it is ours, and a label may have been copied from a garbled cell
            cells = pa.chunked_array([list(map(mended, cells.to_pylist()))], pa.string())
        table.columns[label] = cells
    given = from_column(table, names[0], settings)
    needed = keeps_blanks | ~is_blank(given.cells)
    shown, rows = Shown.of(table, names[0], data, settings), None
    try:
        rows = _rows(shown, key, names[0], needed, data, settings)
    except InputError:
        if not _may_be_renumbered(shown, key, data, settings):
            raise
        with suppress(InputError):  # the first cause is the one to tell
            rows = shown.moved_rows(np.full(table.n_rows, -1), needed, data.notes)
        if rows is None:
            raise
    if rows is None:
        return given
    name = key or next(name for name in others if name != names[0])
    return once_each(
        replace(given, rows=rows), lambda line: repeated(table, name, line, " with another label")
    )


def _rows(
    shown: Shown, key: str | None, label: str, needed: Array, data: Answered, settings: Settings
) -> Array | None:
    """Each line's row, or None for all rows in order. Only a line that is not `needed` has −1."""
    n_rows, table = data.source.n_rows, shown.table
    stated = _positions(table, key, n_rows)
    if key is not None and holds_ids(table, key, data.ids, settings):
        if (fits := _ids_that_fit(table, key, stated, data.ids)) is not None:
            return _despite_respelling(shown, key, np.where(fits, stated, -1), needed, data.notes)
        rows = rows_by_key(table, key, n_rows, data.ids, settings)
        shown.require_texts(rows)
        return rows
    if key is None and shown.text is None:
        if table.n_rows != n_rows:
            return None
        others = (name for name in table.columns if name != label and not name.startswith(UNNAMED))
        if other := next(others, None):
            _refuse_reordered(table, other)
    if shown.columns and (moved := shown.moved_rows(stated, needed, data.notes)) is not None:
        return moved
    if not shown.columns and (key is None or not settings.index_name):
        warn_if_shuffled(table.path, settings)
    return None if key is None else rows_by_key(table, key, n_rows, data.ids, settings)


def _may_be_renumbered(shown: Shown, key: str | None, data: Answered, settings: Settings) -> bool:
    """Whether keys that fail say less than the shown columns: a frame's index, or respelt ones."""
    if key is None or not shown.columns or not shown.table.get(ROW):
        return False
    if settings.index_name and shown.text:
        return True
    is_id = holds_ids(shown.table, key, data.ids, settings)
    return is_id and bool(_are_strange(shown.table, key, data.ids).mean() > 0.5)


def _positions(table: Table, key: str | None, n_rows: int) -> Array:
    """The row that each line claims by its number or its place in the file, or −1."""
    if (name := table.get(ROW) or key) is None:
        return np.arange(n_rows) if table.n_rows == n_rows else np.full(table.n_rows, -1)
    require_plain(table, name)
    numbers = pd.to_numeric(to_array(plain_ids(table.columns[name])), errors="coerce")
    return np.where((numbers >= 0) & (numbers < n_rows) & (numbers % 1 == 0), numbers, -1).astype(
        int
    )


def _ids_that_fit(table: Table, key: str, stated: Array, ids: Cells) -> Array | None:
    """Whether each line has the identifier of its `stated` row. None unless some are respelt."""
    if table.get(ROW) in (None, key):
        return None
    require_plain(table, key)
    own = unguarded(plain_ids(table.columns[key]))
    theirs = plain_ids(ids.take(stated.clip(0)))
    if (is_same := to_array(pc.equal(own, theirs)) & (stated >= 0)).all():
        return None
    is_strange = _are_strange(table, key, ids)
    pairs = zip(own.to_pylist(), theirs.to_pylist(), strict=True)
    is_respelt = np.array([is_respelling(*pair) for pair in pairs]) & (stated >= 0)
    is_short = np.array([bool(EXPONENT.fullmatch(each)) for each in own.to_pylist()])
    # An identifier that the data has is taken at its word, unless others show the damage.
    return is_same | is_respelt if (is_strange & (is_respelt | is_short)).any() else None


def _are_strange(table: Table, key: str, ids: Cells) -> Array:
    """Whether no row has each line's identifier. Only those of the lines are hashed."""
    own, known = unguarded(plain_ids(table.columns[key])), plain_ids(ids)
    return ~to_array(pc.is_in(own, known.filter(pc.is_in(known, own))))


def _despite_respelling(
    shown: Shown, key: str, stated: Array, needed: Array, notes: list[str]
) -> Array:
    """The rows of lines whose identifiers a spreadsheet has respelt, as 007 or 1.30595E+18."""
    table, is_alone, has_moved = shown.table, set(shown.columns) <= {key}, (stated < 0).any()
    if is_alone and has_moved:
        for line, text in enumerate(as_text(table.columns[key]).to_pylist()):
            if EXPONENT.fullmatch(text) or not shown.columns:
                raise table.where(line, key).error(
                    f"is {quoted(text)}; a spreadsheet has respelt the identifiers, and the data's "
                    "rows have moved since, so use the data as it was, and .xlsx for the next file"
                )
    if (has_moved or not is_alone) and (
        rows := shown.moved_rows(stated, needed, notes)
    ) is not None:
        return rows
    notes.append(f"a spreadsheet has respelt {key!r} in {table.path}, so {ROW!r} names its rows")
    return stated


def _warn_if_results(table: Table) -> None:
    """The output of a fit has a column `label` too, which holds the model's own guesses."""
    given = table.get("confidence") and table.get("given")
    if given and (n_guessed := int(is_blank(table.columns[given]).sum())):
        warn(
            f"{table.path} holds the results of a fit, and {n_guessed:,} of its labels are the "
            "model's own, which now count as given; unless a person has checked them, keep "
            "only the rows that have a value in 'given'"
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
