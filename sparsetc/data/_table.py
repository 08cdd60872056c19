"""`Table`: named columns, which remember where in their file each row was."""

import difflib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.options import option
from sparsetc.data._cells import Cells, folded, group_by_folding, listed, taken, tidy
from sparsetc.data._place import Place

UNNAMED = "Unnamed: "  # as pandas has it, so that a file that went through pandas reads alike


@dataclass
class Table:
    """Columns of strings from a text file, or of strings, numbers and lists from Parquet.

    `typed` holds Parquet's columns as they were, for labels and identifiers. A table
    `is_regrouped` if saving it lost the order of its rows. One that is only a part of its file
    has the `file_rows`, among `n_file_rows`. A `key_column` holds a frame's index: it names the
    rows unless another column is chosen for that, and is never a feature. The `unread` columns have
    a name, but were not needed, and so are blank. A part knows the cells at the `top` of its file,
    which show its decimal mark. `units` are the cells of a row of them below the header.
    `unreadable` has the cause for each row whose picture has been found so.
    """

    path: str
    format: str
    columns: dict[str, Cells]
    n_rows: int
    lines: Array | None = None
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)
    typed: dict[str, Cells] = field(default_factory=dict)
    is_regrouped: bool = False
    file_rows: Array | None = None
    n_file_rows: int | None = None
    key_column: str | None = None
    unread: frozenset[str] = frozenset()
    units: dict[str, str] = field(default_factory=dict)
    top: dict[str, Cells] | None = None
    unreadable: dict[int, str] = field(default_factory=dict)

    def taken(self, rows: Array) -> "Table":
        columns, typed = (
            {name: taken(cells, rows) for name, cells in each.items()}
            for each in (self.columns, self.typed)
        )
        table = replace(
            self, columns=columns, typed=typed, n_rows=len(rows), notes=[*self.notes], unreadable={}
        )
        table.top = self.top or self.columns
        table.lines = None if self.lines is None else self.lines[rows]
        table.file_rows, table.n_file_rows = rows, self.n_rows
        return table

    def get(self, name: str) -> str | None:
        """The table's own spelling of a column's name."""
        if name in self.columns:
            return name
        matches = self._spellings.get(folded(name), [])
        return matches[0] if len(matches) == 1 else None

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        return group_by_folding(self.columns)

    def find(self, name: str, wanted_by: str) -> str:
        if (own := self.get(name)) is not None:
            return own
        close = difflib.get_close_matches(name, list(self.columns), n=1)
        hint = f"did you mean {quoted(close[0])}? It has" if close else "it has"
        fault = f"has no column {quoted(name)}, which {wanted_by} names; {hint} "
        fault += listed(self.columns)
        if name.isdecimal() and self.lines is not None and "1" not in self.columns:
            cure = (
                f"if those are values, add {option('no_header')}, and the columns are named 1, 2 "
                "and so on"
            )
            raise Place(self.path).error(f"{fault}; {cure}", "no_header")
        if self.lines is not None and not close and len(self.columns) <= 2:
            fault += "; if the file has no header, add a line with the columns' names"
        raise Place(self.path).error(fault)

    def is_repeated(self, name: str) -> bool:
        return nth_name(name, 2) in self.columns

    def where(self, row: int, name: str) -> Place:
        if self.lines is None:
            keys = self.columns.get(self.key_column or "")
            key = None if keys is None else keys[row].as_py()
            row = row if self.file_rows is None else self.file_rows[row]
            return Place(self.path, row=int(row), column=name, key=key)
        return Place(self.path, int(self.lines[row]), column=name)


def column_names(header: Sequence[str]) -> list[str]:
    """A different name for each column."""
    seen: Counter[str] = Counter()
    names: dict[str, None] = {}
    for position, cell in enumerate(header):
        name = own = " ".join(tidy(cell).split()) or f"{UNNAMED}{position}"
        while own in names:
            seen[name] += 1
            own = nth_name(name, seen[name] + 1)
        names[own] = None
    return list(names)


def nth_name(name: str, count: int) -> str:
    return f"{name} (#{count})"
