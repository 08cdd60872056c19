"""An Excel sheet as CSV, so that titles, empty rows and totals are read as they are in text."""

import csv
import io
import os
import zipfile
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Any

from sparsetc._runtime.errors import DAMAGE, InputError, quoted
from sparsetc._runtime.extras import optional
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._cells import MOST_IN_FULL, folded, listed
from sparsetc.data._place import Place
from sparsetc.data.formats._sheet_xml import WorkbookXml

HEADER_ROWS = 10  # a header stands no lower, even under a title
UNKNOWN_FORMULAS = (
    "is a formula that has never been computed, and so reads as blank or 0",
    "open the workbook in Excel or LibreOffice, and save it",
)
MERGED = (
    "is merged with the cell before it, and so reads as blank",
    "unmerge the cells, and give each its value",
)


def is_workbook(path: str) -> bool:
    if not os.path.isfile(path) or not zipfile.is_zipfile(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except DAMAGE:
        return False


def sheet_as_csv(
    path: str, wanted: str | None, names: Sequence[str], ignored: Collection[str] = ()
) -> tuple[str, bytes]:
    """A sheet's name and its text: the `wanted` one, or the only one with the columns `names`."""
    calamine = optional("python_calamine", "excel", f"reading {path}")
    try:
        with zipfile.ZipFile(path) as archive, open(path, "rb") as stream:
            xml = WorkbookXml(archive, path)
            with calamine.CalamineWorkbook.from_filelike(stream) as book:
                sheets = [
                    each.name
                    for each in book.sheets_metadata
                    if each.typ == calamine.SheetTypeEnum.WorkSheet
                    and (wanted is not None or each.visible == calamine.SheetVisibleEnum.Visible)
                ]
                outline = xml.outline(name := _chosen(xml, sheets, wanted, names, path))
                work = f"reading {path}, whose sheet {quoted(name)} reaches {outline.corner},"
                require_memory(outline.n_bytes, work, "clear any stray cell, or save it as CSV")
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except InputError:
        raise
    except (calamine.CalamineError, *DAMAGE) as error:
        raise Place(path).damaged(error, "save it again") from error
    rows, corner = sheet.to_python(), sheet.start or (0, 0)
    grid = _Grid(path, rows, corner, names, ignored)
    grid.warn_of(outline.unknown, *UNKNOWN_FORMULAS)
    grid.warn_of(grid.hidden_by(sheet.merged_cell_ranges or ()), *MERGED)
    if not rows:
        raise Place(path).error("is empty")
    text = io.StringIO()
    text.write("\n" * corner[0])  # so that a line's number is its row's
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in rows)
    return name, text.getvalue().encode(errors="replace")


def _chosen(
    xml: WorkbookXml, sheets: list[str], wanted: str | None, names: Sequence[str], path: str
) -> str:
    if wanted is not None:
        found = [name for name in sheets if folded(name) == folded(wanted)]
    elif len(found := sheets) > 1:
        heads = {name: xml.first_cells(name, HEADER_ROWS) for name in sheets}
        counts = {name: _count_named(cells, names) for name, cells in heads.items() if cells}
        sheets = list(counts)
        found = [name for name, count in counts.items() if count == max(counts.values())]
    if not sheets:
        raise Place(path).error("is empty")
    if len(found) != 1:
        raise Place(path).error(
            f"has the sheets {listed(sheets)}; name the data's with {option('sheet')}, or save "
            "one alone",
            "sheet",
        )
    return found[0]


def _count_named(cells: Sequence[object], names: Sequence[str]) -> int:
    return len({folded(str(cell)) for cell in cells}.intersection(map(folded, names)))


class _Grid:
    """Tells the cells of the table from those of its title and header, and of ignored columns."""

    def __init__(
        self,
        path: str,
        rows: list[list[Any]],
        corner: tuple[int, int],
        names: Sequence[str],
        ignored: Collection[str],
    ) -> None:
        self._path, self._rows, (self._top, self._left) = path, rows, corner
        self._ignored = {folded(part) for name in ignored for part in (name, *name.split(","))}
        head = rows[:HEADER_ROWS] or [[]]
        widest = max(map(_n_filled, head))
        fits = [(_count_named(row, names), _n_filled(row) > widest / 2) for row in head]
        self._header = head[position := fits.index(max(fits))]
        self._header_row = self._top + position

    def hidden_by(self, merges: Sequence[Any]) -> list[tuple[int, int]]:
        """The cells that show another's value. A note across the whole table has no others."""
        return [
            (row, column)
            for (top, left), (bottom, right) in merges
            if top > self._header_row and _at(self._row(top), left - self._left) != ""
            if _n_filled(self._row(top)) > 1 or left == right
            for row in range(top, min(bottom + 1, self._top + len(self._rows)))
            for column in range(left, min(right + 1, self._left + len(self._header)))
            if (row, column) != (top, left) and self._name(column)
        ]

    def warn_of(self, cells: Sequence[tuple[int, int]], fault: str, cure: str) -> None:
        found = sorted(
            (row, self._name(column))
            for row, column in cells
            if row > self._header_row and folded(self._name(column)) not in self._ignored
        )
        if found:
            where = Place(self._path, found[0][0] + 1, column=found[0][1] or None)
            more = f", like {len(found) - 1:,} more" if found[1:] else ""
            warn(f"{where} {fault}{more}; {cure}")

    def _row(self, row: int) -> list[Any]:
        return _at(self._rows, row - self._top) or []

    def _name(self, column: int) -> str:
        return str(_cell(_at(self._header, column - self._left)))


def _at(items: Sequence[Any], position: int) -> Any:
    return items[position] if 0 <= position < len(items) else ""


def _n_filled(row: Sequence[object]) -> int:
    return sum(cell != "" for cell in row)


def _cell(value: object) -> object:
    if not isinstance(value, float):
        return " ".join(str(value).splitlines())
    if not value.is_integer() or abs(value) >= MOST_IN_FULL:
        return value
    # Excel has no integers, and 7.0 must still match the id 7. It shows zeros after 15 digits.
    return int(value) if abs(value) < 2**53 else int(Decimal(repr(value)))
