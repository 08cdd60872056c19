"""Split delimited text into rows of cells with Arrow's parser, and number their lines."""

import io
import re
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from sparsetc._runtime.matrix import Array
from sparsetc.data._cells import Cells, joined, to_array
from sparsetc.data._limits import MOST_ROW_BYTES, check_columns, row_too_long
from sparsetc.data._place import Place
from sparsetc.data.delimited._text import Text

WHOLE_LINE = "\x1f"  # a delimiter that no file holds
BLOCK_BYTES = 1 << 24  # for each thread; a row must fit in a block
HEAD_LINES = 200  # far more than any title, so that most of them are data
HEAD_BYTES, FURTHER_LINES = 1 << 20, 4  # of very long lines, a few show as much
IN_QUOTES = r'"(?:[^"]++|"")*+'


class Record(NamedTuple):
    line: int
    cells: list[str]


class Part(NamedTuple):
    """Rows that start on `lines` and have `widths` cells, filled up with empty ones."""

    columns: list[Cells]
    lines: Array
    widths: Array


def head_records(text: Text, delimiter: str) -> list[Record]:
    """The first rows. Their quotes go unchecked, since the last may be cut short."""
    stream = io.BytesIO(text.content)
    lines = stream.readlines(HEAD_BYTES)[:HEAD_LINES]
    lines += islice(stream, min(FURTHER_LINES, HEAD_LINES - len(lines)))
    head = Text(text.path, b"".join(lines), text.encoding)
    return _records(split_rows(head, delimiter, 1, check_quotes=False))


def whole_lines(text: Text) -> list[str]:
    """Each line, without any quotes around it."""
    first, *others = split_rows(text, WHOLE_LINE, 1)
    if others:
        raise Place(text.path, int(others[0].lines[0])).error("has a control character; remove it")
    return first.columns[0].to_pylist()


def split_rows(
    text: Text, delimiter: str, width: int, first_line: int = 1, check_quotes: bool = True
) -> list[Part]:
    """The rows that have the usual `width`, empty lines among them, and then all others."""
    content = _without_spaces(text.content, delimiter)
    start = sum(map(len, islice(io.BytesIO(content), first_line - 1)))
    n_lines = content.count(b"\n", start) + (not content.endswith(b"\n"))
    try:
        columns, uneven = _parse(pa.py_buffer(content)[start:], delimiter, width, n_lines)
    except pa.ArrowInvalid as error:
        _refuse_stray_quote(content, start, delimiter, text)
        raise row_too_long(Place(text.path)) from error
    n_rows = len(columns[0]) + len(uneven)
    if check_quotes and n_rows != n_lines:
        _refuse_stray_quote(content, start, delimiter, text)
    rows = np.delete(np.arange(n_rows), [row.number - 1 for row in uneven])
    parts = [Part(columns, rows, np.full(len(rows), width)), *_evened(uneven, delimiter, text.path)]

    # So far `lines` counts rows, some of which may take several lines.
    breaks = np.zeros(n_rows, int)
    for part in parts if n_rows != n_lines else ():
        breaks[part.lines] = sum(to_array(pc.count_substring(each, "\n")) for each in part.columns)
    lines = first_line + text.first_line - 1 + np.arange(n_rows) + np.cumsum(breaks) - breaks
    return [part._replace(lines=lines[part.lines]) for part in parts]


def _parse(
    content: bytes | pa.Buffer, delimiter: str, width: int, n_lines: int | None = None
) -> tuple[list[Cells], list[arrow_csv.InvalidRow]]:
    """The columns of the rows that have `width` cells, and the other rows as text."""
    names = [str(position) for position in range(width)]
    # Arrow would build a table of its usual null values for each column, at 8 kB each.
    as_text = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=[], check_utf8=False
    )
    uneven: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    def read(threads: bool) -> list[Cells]:
        block = BLOCK_BYTES if threads else min(len(content), MOST_ROW_BYTES) + 2
        reading = arrow_csv.ReadOptions(column_names=names, use_threads=threads, block_size=block)
        parsing = arrow_csv.ParseOptions(
            delimiter=delimiter,
            ignore_empty_lines=False,
            newlines_in_values=not threads,
            invalid_row_handler=None if threads else set_aside,
        )
        return arrow_csv.read_csv(pa.BufferReader(content), reading, parsing, as_text).columns

    # Threads cannot number the rows that they set aside, so they serve only where there are none.
    if n_lines is not None and len(content) > BLOCK_BYTES:
        with suppress(pa.ArrowInvalid):
            if len((columns := read(threads=True))[0]) == n_lines:
                return columns, uneven
    return read(threads=False), uneven


def _evened(rows: list[arrow_csv.InvalidRow], delimiter: str, path: str) -> list[Part]:
    """Rows of any widths, in groups within which filling up at most doubles a row."""
    if rows and _ends_in_open_quote(last := rows[-1], delimiter):
        rows[-1] = last._replace(text=f'{last.text}"')
    groups = defaultdict(list)
    for row in rows:
        groups[row.actual_columns.bit_length()].append(row)
    parts = []
    for group in groups.values():
        widths = np.array([row.actual_columns for row in group])
        check_columns(width := int(widths.max()), path)
        lines = (f"{row.text}{delimiter * (width - row.actual_columns)}\n" for row in group)
        columns, _ = _parse("".join(lines).encode(), delimiter, width)
        parts.append(Part(columns, np.array([row.number - 1 for row in group]), widths))
    return parts


def _ends_in_open_quote(row: arrow_csv.InvalidRow, delimiter: str) -> bool:
    _, longer = _parse(f"{row.text}{delimiter}".encode(), delimiter, 1)
    return not longer or longer[0].actual_columns == row.actual_columns


def _records(parts: list[Part]) -> list[Record]:
    records = []
    for columns, lines, widths in parts:
        cells = joined(columns).to_pylist()  # far faster than a call for each column
        for row, (line, width) in enumerate(zip(lines.tolist(), widths.tolist(), strict=True)):
            records.append(Record(line, cells[row :: len(lines)][:width]))
    return sorted(records)


def _without_spaces(content: bytes, delimiter: str) -> bytes:
    """Without the spaces that align columns or precede a quote, which Arrow cannot skip."""
    at_cell = rf"(?<![^{delimiter}\n])"
    if delimiter == " ":
        spare = r"(?<![^\n])[ \t]++|(?<!\t)[ \t]++(?=\r?\n|\Z)| +(?= )"
        signs = (b"  ", b"\n ", b" \n", b" \r", b"\t")
        if content[:1] != b" " != content[-1:] and not any(sign in content for sign in signs):
            return content
        if b'"' not in content and b"\t" not in content:  # several times faster than the pattern
            return b"\n".join(b" ".join(line.split()) for line in content.split(b"\n"))
        return re.sub(f'{at_cell}({IN_QUOTES}"?)|{spare}'.encode(), rb"\1", content)
    if b'"' in content and re.search(rf' (?<![^{delimiter}\n] ) *+"'.encode(), content):
        quoted = f'{at_cell}(?: ++(?={_closed_quotes(delimiter)}))?({IN_QUOTES}"?)'
        return re.sub(quoted.encode(), rb"\1", content)
    return content


def open_quote(content: bytes | bytearray, start: int, delimiter: str) -> int | None:
    """The position of the first quote that begins a cell and is never closed."""
    if content.find(b'"', start) < 0:
        return None
    within_cell = rf'(?<=[^{delimiter}\n])"'
    sound = re.compile(f'(?:[^"]++|{within_cell}|{_closed_quotes(delimiter)})*+'.encode())
    match = sound.match(content, start)
    return match.end() if match and match.end() < len(content) else None


def _refuse_stray_quote(content: bytes, start: int, delimiter: str, text: Text) -> None:
    """Raise for a quote that swallows the rows after it, as Arrow lets it."""
    position = open_quote(content, start, delimiter)
    if position is not None and content.find(b"\n", position, -1) >= 0:
        line = content.count(b"\n", 0, position) + text.first_line
        raise Place(text.path, line).error('opens a quote (") that is not closed; remove it')


def _closed_quotes(delimiter: str) -> str:
    """A pattern for quotes that close on their line, or else at the end of a cell."""
    return rf'"(?:[^"\n]++|"")*+"|{IN_QUOTES}"(?![^{delimiter}\r\n])'
