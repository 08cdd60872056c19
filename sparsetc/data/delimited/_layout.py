"""Find the delimiter, the header and the first row, from the top of a text file."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._cells import PADDING, folded
from sparsetc.data._place import Place
from sparsetc.data.columns._numbers import MISSING_NUMBERS, looks_like_number
from sparsetc.data.delimited._records import HEAD_LINES, Record, head_records
from sparsetc.data.delimited._text import Text

# On a tie the first wins: a comma is the likeliest to stand inside cells.
DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
NONE = "\x1f"  # for a single column; text does not hold this character
HEADER_LINES = 10  # a header stands no lower, even under a title
ANY_DELIMITER = re.compile("[\t;|,]")
LIST = re.compile(r"\w*[\[({][^;|\t]*[\])}]")
EXCEL_HINT = re.compile(rb'"?sep=([\t;|,])"?\r?\n', re.IGNORECASE)
PLAIN_NUMBER = re.compile(r"\d+(\.\d+)?")
FEWEST_EVEN_STEPS = 8  # a shorter row of data may rise evenly by chance
COMMENT_STARTS = ("# ", "##", "```")
DASHES = frozenset(("-", "--", "–", "—"))  # in a row of units, for a number that has none
CELLS_JUDGED = 50  # of each line; more would only slow a wide file down


@dataclass(frozen=True)
class Layout:
    """`header` has a cell for each column, and `width` is the number of cells in most rows.

    `units` is any row of them. `short_lines` gathers, from each piece of the file, the first line
    that ends early and the number of such lines.
    """

    delimiter: str
    header: list[str]
    width: int
    first_line: int
    notes: list[str]
    units: Sequence[str] = ()
    short_lines: list[tuple[int, int]] = field(default_factory=list)


def find_layout(
    text: Text,
    known_names: Sequence[str] = (),
    no_header: bool = False,
    free_text: str | None = None,
) -> Layout:
    """The file's layout. `known_names` are columns that it should have, and mark its header."""
    delimiter, records = _split_around(text, free_text) if free_text else split_head(text)
    if delimiter == " " and _is_one_named_column(records, known_names):
        delimiter, records = NONE, head_records(text, NONE)
    rows = _filled(records)
    if no_header and EXCEL_HINT.match(text.content):
        del rows[0]
    if not rows:
        raise Place(text.path).error(f"has no rows in its first {HEAD_LINES} lines")
    shape = _Shape(rows)
    position = None if no_header else _header(rows, shape, known_names, text.path)
    if position is None:
        start = next((row for row in rows if not is_comment(row.cells)), rows[0]).line
        names = [str(number + 1) for number in range(shape.width)]
        note = f"there is no header, so the columns are named 1 to {shape.width}"
        return Layout(delimiter, names, shape.width, start, [note])

    header, body = rows[position], rows[position + 1 :]
    notes = [f"the header is on line {header.line}"] if position else []
    start = next((line for line, _ in records if line > header.line), 0)
    units = body[0].cells if body and shape.is_units(body[0].cells) else []
    if units:
        warn(f"{text.path}, line {body.pop(0).line} looks like units or names, and is left out")
        start = body[0].line if body else 0
    if not body:
        raise Place(text.path).error("has a header but no rows")
    names = [header.cells[0].removeprefix("# "), *header.cells[1:]]
    if names[0] == "#" and delimiter == " " and len(names) == shape.width + 1:  # numpy.savetxt's
        del names[0]
    if len(names) == shape.width - 1 and _has_row_names(body, text, delimiter):
        names.insert(0, "")
    return Layout(delimiter, names, shape.width, start, notes, units)


def split_head(text: Text, *, spaces: bool = True) -> tuple[str, list[Record]]:
    """The delimiter, and the first rows as it splits them.

    Libraries that detect it are misled by titles, decimal commas and rows that end early.
    """
    if hint := EXCEL_HINT.match(text.content):
        return hint[1].decode(), head_records(text, hint[1].decode())
    heads = {mark: head_records(text, mark) for mark in DELIMITERS if mark != " "}
    fits = {mark: _fit(_filled(records)) for mark, records in heads.items()}
    if not fits[best := max(fits, key=fits.__getitem__)]:
        if spaces and _fit(_filled(records := head_records(text, " "))):
            return " ", records
        # Most lines have one cell, but the header may have two.
        best = next((mark for mark, records in heads.items() if len(records[0].cells) > 1), ",")
    return best, heads[best]


def _split_around(text: Text, name: str) -> tuple[str, list[Record]]:
    """Free text holds every delimiter, so the one that sets its name apart in the header counts."""
    usual = split_head(text, spaces=False)
    for mark in dict.fromkeys((usual[0], *"\t;|,")):
        records = head_records(text, mark)
        for _, cells in records[:HEADER_LINES]:
            if folded(name) in map(folded, cells):
                return (mark, records) if len(cells) > 1 else (NONE, head_records(text, NONE))
    return usual


def _is_one_named_column(records: Sequence[Record], names: Sequence[str]) -> bool:
    """Whether the first line is one name, as above "11 lb", and not above R's row numbers."""
    header, *rows = (cells for _, cells in records)
    is_named = len(header) == 1 or not any(folded(cell) in map(folded, names) for cell in header)
    is_counted = all(cells[0] == str(number) for number, cells in enumerate(rows, 1))
    return is_named and folded("".join(header)) in map(folded, names) and not is_counted


def is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith(COMMENT_STARTS) or list(cells) == ["#"]


def _filled(records: Sequence[Record]) -> list[Record]:
    """The rows that hold something, without the padding of their cells."""
    rows = (Record(line, [cell.strip(PADDING) for cell in cells]) for line, cells in records)
    return [row for row in rows if any(row.cells) and not row.cells[0].startswith("```")]


def _usual_width(rows: Sequence[Record]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width] * width, width))


def _fit(rows: Sequence[Record]) -> float:
    """High if the rows are equally long and their cells need no splitting; 0 for one column."""
    if not rows or (width := _usual_width(rows)) == 1:
        return 0.0
    cells = [cell for row in rows for cell in row.cells[:CELLS_JUDGED]]
    whole = sum(
        looks_like_number(cell) or not ANY_DELIMITER.search(cell) or bool(LIST.fullmatch(cell))
        for cell in cells
    )
    return sum(len(row.cells) == width for row in rows) / len(rows) + whole / len(cells)


class _Shape:
    """What the rows look like, judged by the later ones, which are past any title."""

    def __init__(self, rows: Sequence[Record]) -> None:
        self.width = _usual_width(rows)
        later = [row.cells for row in rows[len(rows) // 2 :] if len(row.cells) == self.width]
        columns = [
            [cell for cell in column if cell not in MISSING_NUMBERS]
            for column in zip(*later, strict=True)
        ]
        self.n_filled = sum(map(bool, columns))
        self.numeric = [
            position
            for position, cells in enumerate(columns)
            if sum(map(looks_like_number, cells[-CELLS_JUDGED:])) > len(cells[-CELLS_JUDGED:]) / 2
        ]

    def is_wide(self, cells: Sequence[str]) -> bool:
        return _count_names(cells) > self.n_filled / 2

    def is_data(self, cells: Sequence[str]) -> bool:
        found = self._in_numeric_columns(cells, MISSING_NUMBERS)
        wide = sum(map(bool, cells)) > self.n_filled / 2 and not is_comment(cells)
        return wide and bool(found) and all(map(looks_like_number, found))

    def is_units(self, cells: Sequence[str]) -> bool:
        # One word could be a slip in a row of data, which must not vanish.
        words = self._in_numeric_columns(cells, MISSING_NUMBERS)
        marks = self._in_numeric_columns(cells, MISSING_NUMBERS - {"-"})
        numeric = any(word[0].isdigit() or looks_like_number(word) for word in words)
        if not words:  # a row of data whose numbers are all missing has something else to say
            filled = [cell for cell in cells if cell]
            return len(filled) >= 2 and DASHES.issuperset(filled) and bool(self.numeric)
        return len(marks) >= 2 and not numeric

    def _in_numeric_columns(self, cells: Sequence[str], skipped: Collection[str]) -> list[str]:
        found = (cells[position] for position in self.numeric if position < len(cells))
        return [cell for cell in found if cell not in skipped]


def _count_names(cells: Sequence[str]) -> int:
    """The number of different cells, counting an index column's missing name."""
    return len(set(filter(None, cells))) + (not cells[0])


def _best_header(rows: Sequence[Record], positions: Sequence[int]) -> int | None:
    return max(positions, key=lambda position: _count_names(rows[position].cells), default=None)


def _header(rows: Sequence[Record], shape: _Shape, names: Sequence[str], path: str) -> int | None:
    """The header's position among the rows, or None if there is none."""
    if (position := _named_header(rows, shape, names)) is not None:
        return position
    if (position := _likely_header(rows, shape, path)) is None or shape.numeric:
        return position
    # Among words alone, only their recurring below tells a row from a header.
    line, cells = rows[position]
    judged = [column for column, cell in enumerate(cells[:CELLS_JUDGED]) if cell]
    if sum(_recurs(rows, cells, column) for column in judged) > len(judged) / 2:
        if names and all(name.isdecimal() for name in names) and not set(names) <= set(cells):
            return None
        warn(
            f"{path}, line {line} is read as the header, but its words recur below it; add "
            f"{option('no_header')} if it is a row"
        )
    return position


def _named_header(rows: Sequence[Record], shape: _Shape, names: Sequence[str]) -> int | None:
    wanted = {folded(name) for name in names if not looks_like_number(name)}
    found = []
    for position, (_, cells) in enumerate(rows if wanted else ()):
        matches = [column for column, cell in enumerate(cells) if folded(cell) in wanted]
        if shape.is_wide(cells) and not all(_recurs(rows, cells, column) for column in matches):
            found.append(position)
        elif found:
            break
    return _best_header(rows, found)


def _recurs(rows: Sequence[Record], cells: list[str], column: int) -> bool:
    """Whether another row has the same cell in that column, which makes it a value."""
    others = (row.cells for row in rows if row.cells != cells and len(row.cells) == len(cells))
    return any(other[column] == cells[column] for other in others)


def _likely_header(rows: Sequence[Record], shape: _Shape, path: str) -> int | None:
    """The fullest line above the first row of numbers, or None if the rows have no header."""
    start = next((i for i, row in enumerate(rows) if shape.is_data(row.cells)), None)
    if start is None:
        return next((i for i, row in enumerate(rows) if shape.is_wide(row.cells)), 0)
    above = [
        position
        for position, (_, cells) in enumerate(rows[:start])
        if shape.is_wide(cells) and (len(cells) == shape.width or not is_comment(cells))
    ]
    if not above and _has_numbers_as_names(rows[start].cells):
        return start
    stray = [row for row in rows[:start] if not is_comment(row.cells)]
    if stray and not above:
        raise Place(path, stray[-1].line).error(
            f"does not name the {shape.width} cells of the rows below it; name every column, "
            f"remove that line, or add {option('no_header')} if it is a row",
            "no_header",
        )
    return _best_header(rows, above)


def _has_numbers_as_names(cells: Sequence[str]) -> bool:
    """Whether the cells rise in even steps, as years, wavelengths and pandas' 0, 1, 2 do."""
    numbers = [float(cell) for cell in cells if PLAIN_NUMBER.fullmatch(cell)]
    steps = {round(second - first, 6) for first, second in pairwise(numbers)}
    if len(steps) != 1 or len(numbers) != sum(map(looks_like_number, cells)):
        return False
    return (steps == {1} and "0" in cells) or (steps != {0} and len(numbers) >= FEWEST_EVEN_STEPS)


def _has_row_names(body: Sequence[Record], text: Text, delimiter: str) -> bool:
    """Whether each row begins with a name of its own, above which R writes no header cell."""
    names = [row.cells[0] for row in body]
    if len(set(names)) < len(names) or not any(row.cells[-1] for row in body):
        return False
    counted = names == [str(number + 1) for number in range(len(names))]
    if counted or not any(map(looks_like_number, names)):
        return True
    # A filtered frame keeps its old numbers. R quotes them, unless it is told not to.
    columns = zip(*(row.cells for row in body), strict=False)
    whole = [all(cell.lstrip("+-").isdecimal() for cell in cells) for cells in columns]
    is_quoted = f'\n"{names[0]}"{delimiter}'.encode() in text.content
    # Rows are also a cell too long where a decimal comma has split a number in each.
    may_be_split = delimiter == "," and any(map(all, pairwise(whole)))
    return whole[0] and (is_quoted or not may_be_split)
