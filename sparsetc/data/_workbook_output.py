"""Write a table as an Excel workbook, in which nothing is a formula and nothing is respelled."""

import re
import tempfile
from collections.abc import Iterable
from typing import Any, BinaryIO

import pyarrow as pa

from sparsetc._runtime.extras import optional
from sparsetc._runtime.notices import warn
from sparsetc.data._cells import as_text
from sparsetc.data._place import Place
from sparsetc.data._typed import is_number

MOST_ROWS, MOST_CHARACTERS = 1_048_575, 32_767  # Excel's: below a header, and in a cell
# Excel shows a longer or a smaller number with an exponent, and keeps only 15 digits.
SHORT_NUMBER = re.compile(r"(?=.{1,11}\Z)(?!-?0\.0{6})(0|-?[1-9]\d*|-?\d+\.\d*[1-9])")
COLUMN_WIDTH = 20  # characters: room for a 64-bit identifier


def workbook_writer(path: str) -> Any:
    """The library. Call this before long work, to learn at once if it is missing."""
    return optional("xlsxwriter", "excel", f"writing {path}")


def write_workbook(path: str, schema: pa.Schema, tables: Iterable[pa.Table], out: BinaryIO) -> None:
    xlsxwriter = workbook_writer(path)
    with tempfile.TemporaryDirectory(prefix="sparsetc-") as folder:
        book = xlsxwriter.Workbook(out, {"constant_memory": True, "tmpdir": folder})
        try:
            _fill(book, schema, tables, path)
        finally:
            try:
                book.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None  # the OSError, such as a full disk


def _fill(book: Any, schema: pa.Schema, tables: Iterable[pa.Table], path: str) -> None:
    sheet, general = book.add_worksheet(), book.add_format()
    # In Excel's format for text, an answer such as 007 or 1-2 stays as it was typed.
    sheet.set_column(0, len(schema) - 1, COLUMN_WIDTH, book.add_format({"num_format": "@"}))
    sheet.freeze_panes(1, 0)
    for column, name in enumerate(schema.names):
        _write_text(sheet, 0, column, name)
    are_numbers, row, n_cut = list(map(is_number, schema.types)), 0, 0
    for table in tables:
        if row + table.num_rows > MOST_ROWS:
            raise Place(path).error(
                f"would have over {MOST_ROWS:,} rows, which Excel cannot; write CSV or Parquet"
            )
        for batch in table.to_batches(10_000):
            for texts in zip(*(as_text(cells).to_pylist() for cells in batch.columns), strict=True):
                row += 1
                for column, text in enumerate(texts):
                    if are_numbers[column] and SHORT_NUMBER.fullmatch(text):
                        sheet.write_number(row, column, float(text), general)
                    elif text:
                        _write_text(sheet, row, column, text[:MOST_CHARACTERS])
                        n_cut += len(text) > MOST_CHARACTERS
    if n_cut:
        warn(f"texts that are cut to Excel's {MOST_CHARACTERS:,} characters in {path}: {n_cut:,}")


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy this as XML
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)
