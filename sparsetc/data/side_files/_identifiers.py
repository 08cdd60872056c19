"""Find the rows of the data that another file's identifiers name."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.options import option
from sparsetc.data._cells import (
    Cells,
    as_spelt_now,
    as_text,
    distinct,
    first_true,
    to_array,
    trimmed,
    without_zero_decimals,
)
from sparsetc.data._table import Table
from sparsetc.data.columns._kinds import require_plain


def rows_named(
    table: Table,
    column: str,
    ids: Cells,
    cure: str = "correct or remove it",
    id_column: str | None = None,
) -> Array:
    """For each cell of the column, the one row of `ids` that has it. `cure` is for one without."""
    require_plain(table, column)
    keys, known = table.columns[column], ids
    if not (pa.types.is_integer(keys.type) and keys.type == known.type):
        keys, known = as_text(keys), as_text(known)
    found = _matches(keys, known)
    if (found[0] < 0).any():
        keys = plain_ids(table.columns[column])
        found = _matches(keys, plain_ids(ids))
    if (found[0] < 0).any() and pa.types.is_timestamp(ids.type):
        with suppress(pa.ArrowException):  # a date has several spellings
            found = _matches(keys.cast(ids.type), ids)
    if (found[0] < 0).any():  # files of answers keep the spellings of the first release
        spelt = as_spelt_now(as_text(keys).to_pylist(), (each.as_py() for each in as_text(ids)))
        if spelt != keys.to_pylist():
            found = _matches(plain_ids(pa.array(spelt, pa.string())), plain_ids(ids))
    rows, is_shared = found
    if id_column in plain_ids(table.columns[column]).filter(rows < 0)[:1].to_pylist():
        cure = (
            "the data's first line was read as its header, so add a header line, or "
            f"{option('no_header')}"
        )
    for faulty, fault in (
        (rows < 0, f"which no row of the data has; {cure}"),
        (is_shared, "which several rows of the data have; tell them apart"),
    ):
        if faulty.any():
            row = first_true(faulty)
            name = quoted(as_text(keys[row : row + 1])[0].as_py())
            raise table.where(row, column).error(f"is {name}, {fault}")
    return rows


def plain_ids(cells: Cells) -> Cells:
    """Identifiers as text, without the padding or the ".0" that they gain on their way."""
    return without_zero_decimals(trimmed(as_text(cells)))


def _matches(keys: Cells, known: Cells) -> tuple[Array, Array]:
    """Each key's row, or −1, and whether it has several. Only the keys are held in a hash table."""
    different, positions = distinct(keys)
    places = to_array(pc.index_in(known, different).fill_null(-1))
    named = np.flatnonzero(places >= 0)
    rows = np.full(len(different), -1, np.int32 if len(known) < 2**31 else np.int64)
    rows[places[named]] = named
    is_shared = np.bincount(places[named], minlength=len(different)) > 1
    return rows[positions], is_shared[positions]
