"""Find the column of a file of labels or hints that says which row each line is about."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc.data._cells import Cells, first_true, tidy
from sparsetc.data._output import unguarded
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import UNNAMED, Table
from sparsetc.data.columns._numbers import looks_like_number
from sparsetc.data.columns._text_column import is_blank
from sparsetc.data.side_files._identifiers import plain_ids, rows_named

ROW = "row"
# In a file of suggestions or an audit, identifiers with one of these names are headed "id".
OWN_COLUMNS = (ROW, "line", "predicted", "label", "given", "suggested", "score", "flagged")


def keyed_rows(
    table: Table, n_rows: int, ids: Cells | None, settings: Settings
) -> tuple[str | None, Array | None]:
    """The table's column of identifiers or row numbers, if any, and a different row for each."""
    if (key := key_of(table, n_rows, ids, settings)) is None:
        if table.n_rows == n_rows:
            warn_if_shuffled(table.path, settings)
        return None, None
    rows = rows_by_key(table, key, n_rows, ids, settings)
    if (again := pd.Index(rows).duplicated()).any():
        raise repeated(table, key, first_true(again))
    return key, rows


def holds_ids(table: Table, key: str, ids: Cells | None, settings: Settings) -> bool:
    """Whether the key column has identifiers, and not positions."""
    if ids is None or not settings.id_column:
        return False
    return bool(table.get(settings.id_column)) or key != table.get(ROW)


def rows_by_key(
    table: Table, key: str, n_rows: int, ids: Cells | None, settings: Settings
) -> Array:
    if table.lines is not None:
        table.columns[key] = unguarded(table.columns[key])
    positions, row = pa.array(np.arange(n_rows)), table.get(ROW)
    if holds_ids(table, key, ids, settings):
        return rows_named(table, key, ids, id_column=settings.id_column).astype(np.intp)
    rows = rows_named(table, key, positions).astype(np.intp)
    # A frame's index may be numbers too, and sorting or filtering parts them from the positions.
    if settings.index_name and row:
        if key != row:
            have_moved = not np.array_equal(plain_ids(table.columns[row]), rows.astype(str))
        else:
            index = ids if ids is not None and pa.types.is_integer(ids.type) else positions
            have_moved = not np.array_equal(index.take(rows), rows)
        if have_moved:
            raise Place(table.path).error(
                f"has positions in {row!r}, and the frame's rows may have moved since; give the "
                "frame as it was then, or name the rows by their index alone, in a column "
                f"{settings.index_name!r}"
            )
    return rows


def key_of(table: Table, n_rows: int, ids: Cells | None, settings: Settings) -> str | None:
    """The identifiers' own column; or else `ROW`; or else the nameless one that pandas saves."""
    wanted, names = settings.id_column or settings.index_name, list(table.columns)
    if wanted in OWN_COLUMNS and ("id", ROW) in pairwise(names) and wanted in names:
        return "id"
    if key := (wanted and table.get(wanted)) or table.get(ROW):
        return key
    nameless = (name for name in names if name.startswith(UNNAMED))
    if (key := next(nameless, None)) is None or is_blank(cells := table.columns[key]).all():
        return None
    if settings.index_name and (ids is None or pa.types.is_integer(ids.type)):
        # Beside other columns, 0, 1, 2 and so on may only count the lines of a few chosen rows.
        only_counts = np.array_equal(plain_ids(cells), np.arange(table.n_rows).astype(str))
        return key if len(names) == 2 or table.n_rows == n_rows or not only_counts else None
    if not settings.id_column or not (key == names[0] or settings.index_name):
        return None
    if not pa.types.is_string(cells.type):
        return None
    first = tidy(cells[0].as_py() or "")  # for other data, numbers are mere positions
    return key if first and not looks_like_number(first) else None


def repeated(table: Table, key: str, line: int, detail: str = "") -> InputError:
    name = quoted(plain_ids(table.columns[key])[line].as_py())
    return table.where(line, key).error(
        f"is {name}, as on an earlier line{detail}; keep one of them"
    )


def warn_if_shuffled(path: str, settings: Settings) -> None:
    """For a file that is read by position. It may be older than the frame's present order."""
    if settings.is_shuffled:
        name = settings.id_column or settings.index_name
        warn(
            f"{path} is matched with the frame's rows by position, but the frame's index shows "
            f"that they were shuffled or sorted; name them in a column {name!r} of the file or, if "
            "it has the present order, use reset_index(drop=True) on the frame"
        )
