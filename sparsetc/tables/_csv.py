"""Read delimited text into a table of strings."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from sparsetc._runtime.checks import warn
from sparsetc._runtime.matrix import Array, rows_per_block
from sparsetc.tables._cells import PADDING, Cells, to_array, trimmed
from sparsetc.tables._layout import DELIMITERS, Layout, find_layout, is_comment
from sparsetc.tables._numbers import looks_like_number
from sparsetc.tables._place import Place
from sparsetc.tables._records import WHOLE_LINE, Record, read_records
from sparsetc.tables._table import Table, column_names
from sparsetc.tables._text import Text

BLOCK_BYTES = 1 << 24  # Arrow needs each row to fit in a block
TOTAL = re.compile(r"((grand )?totals?|totale|totaal|sum|summe|gesamt|average|mean):?", re.I)
MOST_FOOTER_LINES = 5  # a total, a source and a few footnotes
QUOTED_LINE = re.compile(rb'"(?=.*[,;\t])(?:[^"]++|"")*+"\s*')


def read_csv(text: Text, known_names: Sequence[str] = ()) -> Table:
    text = _without_line_quotes(text)
    layout = find_layout(text, known_names)
    columns, lines = _split_regular(text, layout) or _split_irregular(text, layout)
    kept = ~(_rows_equal(columns, [""] * len(columns)) | _rows_equal(columns, layout.header))
    for row in _footer(columns, np.flatnonzero(kept)):
        warn(f"{text.path}, line {lines[row]} looks like a total or a footnote, and is left out")
        kept[row] = False
    if not kept.any():
        raise Place(text.path).error("has a header but no rows")
    if not kept.all():
        columns, lines = [cells.filter(pa.array(kept)) for cells in columns], lines[kept]
    return Table(
        text.path,
        f"{text.encoding} text with {DELIMITERS[layout.delimiter]}",
        dict(zip(column_names(layout.header), columns, strict=True)),
        len(lines),
        lines,
        layout.delimiter,
        layout.notes,
    )


def _without_line_quotes(text: Text) -> Text:
    """The text without the quotes that Excel puts around lines it had opened as one column."""
    head = list(islice(io.BytesIO(text.content), 3))
    if not all(map(QUOTED_LINE.fullmatch, head)):
        return text
    lines = ("".join(record.cells) for record in read_records(text, WHOLE_LINE))
    return replace(text, content="\n".join(lines).encode())


def _split_regular(text: Text, layout: Layout) -> tuple[list[Cells], Array] | None:
    """The columns and each row's line, or None unless each line is one whole row.

    Arrow is many times faster than `read_records`, but cannot number lines or fill short rows.
    """
    content, n_columns = text.content, len(layout.header)
    spaced_quotes = b'"' in content and f'{layout.delimiter} "'.encode() in content
    if spaced_quotes or layout.width < n_columns:
        return None
    start = sum(map(len, islice(io.BytesIO(content), layout.first_line - 1)))
    names = [str(position) for position in range(layout.width)]
    try:
        columns = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:]),
            arrow_csv.ReadOptions(column_names=names, block_size=BLOCK_BYTES),
            arrow_csv.ParseOptions(delimiter=layout.delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        ).columns
    except pa.ArrowInvalid:
        return None
    n_lines = content.count(b"\n", start) + (not content.endswith(b"\n"))
    extra = columns[n_columns:]
    if len(columns[0]) != n_lines or (extra and not _rows_equal(extra, [""] * len(extra)).all()):
        return None
    return columns[:n_columns], np.arange(n_lines) + layout.first_line


def _split_irregular(text: Text, layout: Layout) -> tuple[list[Cells], Array]:
    records, n_columns = _fitted_records(text, layout), len(layout.header)
    lines: list[int] = []
    chunks: list[list[Cells]] = [[] for _ in range(n_columns)]
    while batch := list(islice(records, rows_per_block(16 * n_columns))):
        lines += [record.line for record in batch]
        columns = zip(*(record.cells for record in batch), strict=True)
        for column, cells in zip(chunks, columns, strict=True):
            column.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks], np.array(lines, int)


def _fitted_records(text: Text, layout: Layout) -> Iterator[Record]:
    """Rows as long as the header. People and spreadsheets leave out empty cells at the end."""
    n_columns, short = len(layout.header), []
    for line, cells in read_records(text, layout.delimiter, layout.first_line):
        if len(cells) != n_columns:
            if not "".join(cells).strip(PADDING) or is_comment(cells):
                continue
            if "".join(cells[n_columns:]).strip(PADDING):
                raise Place(text.path, line).error(
                    f"has {len(cells)} cells, but the header has "
                    f"{n_columns}; put quotes around a value that holds {layout.delimiter!r}"
                )
            if len(cells) < n_columns:
                short.append(line)
            cells = cells[:n_columns] + [""] * (n_columns - len(cells))
        yield Record(line, cells)
    if short:
        layout.notes.append(
            f"lines that end early were filled with blanks: {len(short):,}, from line {short[0]}"
        )


def _rows_equal(columns: Sequence[Cells], values: Sequence[str]) -> Array:
    """A mask of the rows that hold `values`: empty rows, or the headers of joined files."""
    equal = np.ones(len(columns[0]), bool)
    for cells, value in zip(columns, values, strict=True):
        equal &= to_array(pc.equal(trimmed(cells), value))
        if not equal.any():
            break
    # Where the names are numbers, a row may hold the same numbers.
    return equal & (not all(map(looks_like_number, values)))


def _footer(columns: Sequence[Cells], rows: Array) -> Iterator[int]:
    """Totals, and notes in the first cell alone, at the end of the table."""
    for row in rows[:0:-1][:MOST_FOOTER_LINES]:
        cells = [column[row].as_py().strip(PADDING) for column in columns]
        position = next(position for position, cell in enumerate(cells) if cell)
        word = cells[position]
        is_note = len(cells) > 2 and not any(cells[1:]) and " " in word
        if not (is_note or TOTAL.fullmatch(word)):
            return
        if pc.sum(pc.equal(trimmed(columns[position]), word)).as_py() > 1:  # then it is a category
            return
        yield row
