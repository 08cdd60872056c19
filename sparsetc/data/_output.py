"""Write a table of results as CSV or Parquet, and refuse bad output paths before the work."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv as arrow_csv

from sparsetc._runtime.atomic import atomic_write, check_writable
from sparsetc._runtime.errors import InputError
from sparsetc.data._cells import Cells, as_text
from sparsetc.data._typed import is_number

OTHER_FORMATS = (".xlsx", ".xls", ".json", ".jsonl", ".h5ad", ".npy", ".npz", ".tsv", ".gz", ".zip")
FORMULA_START = r"(\s*[-+=@＝＋－＠]|[\t\r])"
PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
NEEDS_QUOTES = '[",;\t\r\n]'  # some spreadsheets split at semicolons and tabs too


def check_outputs(outputs: Mapping[str, str | None], inputs: Mapping[str, Sequence[str]]) -> None:
    """Raise unless each output can be written and is no other file. The keys are the options."""
    taken = [(option, path) for option, paths in inputs.items() for path in paths]
    for option, path in outputs.items():
        if path is None:
            continue
        for other, other_path in taken:
            if _is_same_file(path, other_path):
                raise InputError(
                    f"{option} {path} would overwrite the file given as {other}; name another file",
                    path=path,
                )
            if os.path.isdir(other_path) and _would_be_read(path, other_path):
                raise InputError(
                    f"{option} {path} would become a part of {other_path}; write it elsewhere",
                    path=path,
                )
        check_writable(path)
        taken.append((option, path))


def check_table_name(path: str) -> None:
    if path.lower().endswith(OTHER_FORMATS):
        raise InputError(
            f"the output is CSV or Parquet, so {path} should end in .csv or .parquet", path=path
        )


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
        else:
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
        if not (is_number(cells.type) or pa.types.is_boolean(cells.type)):
            texts = as_text(cells)  # bytes too, and whatever else a spreadsheet takes as text
            cells = pc.if_else(cells.is_valid(), texts, None)
            quoted |= bool(pc.any(pc.match_substring_regex(cells, NEEDS_QUOTES)).as_py())
            table = table.set_column(position, table.field(position).name, guarded(cells))
    # Arrow's "needed" quotes every string, which is a nuisance to `cut` and `grep`.
    style = "needed" if quoted else "none"
    options = arrow_csv.WriteOptions(include_header=False, quoting_style=style)
    arrow_csv.write_csv(table, stream, options)


def _would_be_read(path: str, folder: str) -> bool:
    steps = os.path.relpath(os.path.realpath(path), os.path.realpath(folder)).split(os.sep)
    return not any(step.startswith((".", "_")) for step in steps)


def _is_same_file(first: str, second: str) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second) and os.path.isfile(first)
    return os.path.realpath(first) == os.path.realpath(second)
