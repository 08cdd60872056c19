"""Read delimited text into a table of strings."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc.data._cells import (
    PADDING,
    Cells,
    first_true,
    folded,
    joined,
    taken,
    to_array,
    trimmed,
)
from sparsetc.data._limits import require_room
from sparsetc.data._place import Place
from sparsetc.data._table import Table, column_names
from sparsetc.data.columns._numbers import looks_like_number
from sparsetc.data.delimited._layout import COMMENT_STARTS, DELIMITERS, NONE, Layout, find_layout
from sparsetc.data.delimited._records import Part, split_rows, whole_lines
from sparsetc.data.delimited._text import Text
from sparsetc.data.delimited._text_pieces import TextPieces

TOTAL = re.compile(r"((grand )?totals?|totale|totaal|sum|summe|gesamt|average|mean):?", re.I)
MOST_FOOTER_LINES = 5  # a total, a source and a few footnotes
QUOTED_LINE = re.compile(rb'"(?=.*[,;\t])(?:[^"]++|"")*+"\s*')
BYTES_PER_CELL = 16  # even an empty one has an offset, a number and a place in the matrix


def read_csv(
    text: Text,
    known_names: Sequence[str] = (),
    *,
    no_header: bool = False,
    gaps: bool = False,
    free_text: str | None = None,
) -> Table:
    """The table. `known_names` mark its header, and with `gaps` an empty line is a row.

    `free_text` names a column that may hold anything, even what looks like a footnote.
    """
    n_bytes, read = csv_reading(text, known_names, no_header, free_text, gaps)
    require_room(n_bytes, text.path)
    return read()


def csv_reading(
    text: Text,
    known_names: Sequence[str],
    no_header: bool,
    free_text: str | None,
    gaps: bool = False,
) -> tuple[float, Callable[[], Table]]:
    """The memory that the cells will take, and the function that reads them."""
    text = _unquoted(text) if _has_line_quotes(text) else text
    layout = find_layout(text, known_names, no_header, free_text)

    def read() -> Table:
        if (table := _rows_of(text, layout, gaps, True, free_text)) is None:
            raise Place(text.path).error("has a header but no rows")
        return table

    return _cell_bytes(text, layout), read


def _cell_bytes(text: Text, layout: Layout) -> float:
    return BYTES_PER_CELL * text.content.count(b"\n") * max(len(layout.header), layout.width)


def read_csv_pieces(
    pieces: TextPieces,
    known_names: Sequence[str],
    no_header: bool,
    free_text: str | None,
    earlier: Callable[[int], Iterable[Cells]] = lambda position: (),
) -> Iterator[Table]:
    """As `read_csv`, for a file that is too large. The tables share one list of notes.

    `earlier` gives a column of the tables that have been yielded so far.
    """
    is_quoted = _has_line_quotes(pieces.head)
    head = _unquoted(pieces.head) if is_quoted else pieces.head
    layout, has_rows = find_layout(head, known_names, no_header, free_text), False
    for text, following in pairwise(chain(pieces.split(layout.delimiter), [None])):
        assert text is not None
        own = layout if text.first_line == 1 else replace(layout, first_line=1)
        text, has_footer = _unquoted(text) if is_quoted else text, not following
        require_room(_cell_bytes(text, own), text.path)
        if text.content.strip() and (
            table := _rows_of(text, own, False, has_footer, free_text, earlier)
        ):
            has_rows = True
            yield table
    if not has_rows:
        raise Place(head.path).error("has a header but no rows")


def _rows_of(
    text: Text,
    layout: Layout,
    gaps: bool,
    has_footer: bool,
    free_text: str | None,
    earlier: Callable[[int], Iterable[Cells]] = lambda position: (),
) -> Table | None:
    columns, lines = _body(text, layout)
    empty = _are_empty(columns, len(lines))
    kept = ~(_rows_equal(columns, layout.header) | empty)
    is_text = (
        [folded(name) == folded(free_text) for name in layout.header or ()] if free_text else []
    )
    for row in _footer(columns, np.flatnonzero(kept), is_text, earlier) if has_footer else ():
        warn(f"{text.path}, line {lines[row]} looks like a total or a footnote, and is left out")
        kept[row] = False
    if not kept.any():
        return None
    kept |= empty & gaps
    if layout.delimiter == NONE and empty.any():  # "" is how programs write a row without text
        raw = text.content.splitlines()
        kept[empty] |= [raw[line - text.first_line] == b'""' for line in lines[empty]]
    if not kept.all():
        columns, lines = _taken(columns, np.flatnonzero(kept)), lines[kept]
    format = f"{text.encoding} text with {DELIMITERS.get(layout.delimiter, 'one column')}"
    names = column_names(layout.header)
    return Table(
        text.path,
        format if text.sheet is None else f"Excel, sheet {text.sheet!r}",
        dict(zip(names, columns, strict=True)),
        len(lines),
        lines,
        layout.delimiter,
        layout.notes,
        units=dict(zip(names, layout.units, strict=False)),
    )


def _has_line_quotes(text: Text) -> bool:
    """Excel puts quotes around the lines of a file that it had opened as one column."""
    return all(map(QUOTED_LINE.fullmatch, islice(io.BytesIO(text.content), 3)))


def _unquoted(text: Text) -> Text:
    return replace(text, content="\n".join(whole_lines(text)).encode())


def _body(text: Text, layout: Layout) -> tuple[list[Cells], Array]:
    """A column for each name, and each row's line. People leave out empty cells at the end."""
    n_columns = len(layout.header)
    parts = split_rows(text, layout.delimiter, layout.width, layout.first_line)
    parts = [_without_comments(part, n_columns) for part in parts]
    parts = [part for part in parts if len(part.lines)] or parts[:1]
    _refuse_long_rows(parts, layout, text.path)
    short = np.concatenate([_short_lines(part, n_columns) for part in parts])
    if len(short):
        del layout.notes[len(layout.notes) - bool(layout.short_lines) :]  # an earlier piece's count
        layout.short_lines.append((int(short.min()), len(short)))
        first, count = layout.short_lines[0][0], sum(count for _, count in layout.short_lines)
        layout.notes.append(
            f"lines that end early were filled with blanks: {count:,}, from line {first}"
        )
    fitted = [_fitted(part, n_columns) for part in parts]
    lines = np.concatenate([part.lines for part in parts])
    if len(parts) == 1:
        return fitted[0], lines
    order = np.argsort(lines)
    return [taken(joined(pieces), order) for pieces in zip(*fitted, strict=True)], lines[order]


def _without_comments(part: Part, n_columns: int) -> Part:
    """Without comments, other than those that have a cell for each column and may be rows."""
    if not (uneven := part.widths != n_columns).any():
        return part
    first = pc.utf8_ltrim(part.columns[0], " ")
    marked = to_array(pc.match_substring_regex(first, f"^({'|'.join(COMMENT_STARTS)})"))
    marked |= to_array(pc.equal(first, "#")) & (part.widths == 1)
    rows = np.flatnonzero(~(marked & uneven))
    if len(rows) == len(marked):
        return part
    return Part(_taken(part.columns, rows), part.lines[rows], part.widths[rows])


def _refuse_long_rows(parts: Sequence[Part], layout: Layout, path: str) -> None:
    n_columns, found = len(layout.header), []
    for columns, lines, widths in parts:
        if (long := ~_are_empty(columns[n_columns:], len(lines))).any():
            found.append((int(lines[first_true(long)]), widths[first_true(long)]))
    if not found:
        return
    line, width = min(found)
    if width == layout.width:
        cure = "most rows are that long, so name every column, even one of row names"
        cure += ", and quote any number with a decimal comma" * (layout.delimiter == ",")
    else:
        cure = f"put quotes around a value that holds {layout.delimiter!r}"
    raise Place(path, line).error(f"has {width} cells, but the header has {n_columns}; {cure}")


def _short_lines(part: Part, n_columns: int) -> Array:
    short = part.widths < n_columns
    return part.lines[short & ~_are_empty(part.columns, len(short)) if short.any() else short]


def _fitted(part: Part, n_columns: int) -> list[Cells]:
    n_missing = n_columns - len(part.columns)
    if n_missing <= 0:
        return part.columns[:n_columns]
    return part.columns + [pa.chunked_array([pa.repeat("", len(part.lines))])] * n_missing


def _taken(columns: Sequence[Cells], rows: Array) -> list[Cells]:
    return [taken(cells, rows) for cells in columns]


def _are_empty(columns: Sequence[Cells], n_rows: int) -> Array:
    return _rows_equal(columns, [""] * len(columns)) if columns else np.ones(n_rows, bool)


def _rows_equal(columns: Sequence[Cells], values: Sequence[str]) -> Array:
    """A mask of the rows that hold `values`: empty rows, or the headers of joined files."""
    equal = np.ones(len(columns[0]), bool)
    for cells, value in zip(columns, values, strict=True):
        equal &= to_array(pc.equal(trimmed(cells), value))
        if not equal.any():
            break
    # Where the names are numbers, a row may hold the same numbers.
    return equal & (not all(map(looks_like_number, values)))


def _footer(
    columns: Sequence[Cells],
    rows: Array,
    is_text: list[bool],
    earlier: Callable[[int], Iterable[Cells]],
) -> Iterator[int]:
    """Totals, and notes in the first cell alone, at the end of the table. Free text is neither."""
    for row in rows[:0:-1][:MOST_FOOTER_LINES]:
        cells = (column[row].as_py().strip(PADDING) for column in columns)
        position, word = next((position, cell) for position, cell in enumerate(cells) if cell)
        is_note = len(columns) > 2 and position == 0 and " " in word and not any(cells)
        if any(is_text[position : position + 1]) or not (is_note or TOTAL.fullmatch(word)):
            return
        pieces = chain([columns[position]], earlier(position))
        if sum(pc.sum(pc.equal(trimmed(each), word)).as_py() for each in pieces) > 1:  # a category
            return
        yield row
