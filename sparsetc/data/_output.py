"""Write a table of results as CSV, Parquet or an Excel workbook."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv as arrow_csv

from sparsetc._runtime.atomic import atomic_write
from sparsetc.data._cells import Cells, as_text, gains_exponent
from sparsetc.data._typed import is_number
from sparsetc.data._workbook_output import write_workbook

FORMULA_START = r"(\s*[-+=@＝＋－＠]|[\t\r])"
PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
NEEDS_QUOTES = '[",;\t\r\n]'  # some spreadsheets split at semicolons and tabs too


def write_table(path: str, columns: Mapping[str, Cells]) -> None:
    write_tables(path, iter([pa.table(dict(columns))]))


def write_tables(path: str, tables: Iterator[pa.Table]) -> None:
    """One below the other, without holding more than one."""
    first = next(tables)
    with atomic_write(path) as stream:
        if path.lower().endswith(".parquet"):
            with pq.ParquetWriter(stream, first.schema) as writer:
                for table in chain([first], tables):
                    writer.write_table(table)
        elif path.lower().endswith(".xlsx"):
            write_workbook(path, first.schema, chain([first], tables), stream)
        else:  # with no byte-order mark, which most programs would take for part of a name
            for table in chain([pa.table({n: [n] for n in first.column_names}), first], tables):
                _write_csv(table, stream)


def guarded(cells: Cells) -> Cells:
    """With an apostrophe before any text that a spreadsheet would take for a formula."""
    risky = pc.and_not(
        pc.match_substring_regex(cells, f"^{FORMULA_START}"),
        pc.match_substring_regex(cells, PLAIN_NUMBER),
    )
    return pc.if_else(risky, pc.binary_join_element_wise("'", cells, ""), cells)


def unguarded(cells: Cells) -> Cells:
    return pc.replace_substring_regex(cells, f"^'{FORMULA_START}", r"\1")


def _write_csv(table: pa.Table, stream: BinaryIO) -> None:
    quoted = False
    for position, cells in enumerate(table.columns):
        if not (is_number(cells.type) or pa.types.is_boolean(cells.type)) or gains_exponent(cells):
            texts = as_text(cells)  # bytes too, and whatever else a spreadsheet takes as text
            cells = pc.if_else(cells.is_valid(), texts, None)
            quoted |= bool(pc.any(pc.match_substring_regex(cells, NEEDS_QUOTES)).as_py())
            table = table.set_column(position, table.field(position).name, guarded(cells))
    # Arrow's "needed" quotes every string, which is a nuisance to `cut` and `grep`.
    style = "needed" if quoted else "none"
    options = arrow_csv.WriteOptions(include_header=False, quoting_style=style)
    arrow_csv.write_csv(table, stream, options)
