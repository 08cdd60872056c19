"""An Excel sheet as CSV, so that titles, empty rows and totals are read as they are in text."""

import csv
import io
import os
import zipfile
from collections.abc import Sequence
from typing import Any

from sparsetc._runtime.errors import DAMAGE
from sparsetc._runtime.extras import optional
from sparsetc._runtime.options import option
from sparsetc.data._cells import folded, listed
from sparsetc.data._limits import require_room
from sparsetc.data._place import Place

HEADER_ROWS = 10  # a header stands no lower, even under a title
MEMORY_PER_BYTE = 4  # of the unpacked XML, for the cells as Python objects and as text


def is_workbook(path: str) -> bool:
    if not os.path.isfile(path) or not zipfile.is_zipfile(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except DAMAGE:
        return False


def sheet_as_csv(path: str, wanted: str | None, names: Sequence[str]) -> tuple[str, bytes]:
    """A sheet's name and its text: the `wanted` one, or the only one with the columns `names`."""
    calamine = optional("python_calamine", "excel", f"reading {path}")
    with zipfile.ZipFile(path) as archive:
        require_room(MEMORY_PER_BYTE * sum(each.file_size for each in archive.infolist()), path)
    try:
        with open(path, "rb") as stream, calamine.CalamineWorkbook.from_filelike(stream) as book:
            visible = calamine.SheetVisibleEnum.Visible
            sheets = {
                each.name: book.get_sheet_by_name(each.name)
                for each in book.sheets_metadata
                if each.typ == calamine.SheetTypeEnum.WorkSheet
                and (wanted is not None or each.visible == visible)
            }
    except calamine.CalamineError as error:
        raise Place(path).damaged(error, "save it again") from error
    name = _chosen(
        {name: each for name, each in sheets.items() if each.height}, wanted, names, path
    )
    text = io.StringIO()
    text.write("\n" * sheets[name].start[0])  # so that a line's number is its row's
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in sheets[name].to_python())
    return name, text.getvalue().encode(errors="replace")


def _chosen(sheets: dict[str, Any], wanted: str | None, names: Sequence[str], path: str) -> str:
    if not sheets:
        raise Place(path).error("is empty")
    if wanted is not None:
        found = [name for name in sheets if folded(name) == folded(wanted)]
    else:
        counts = {name: _count_named(sheet, names) for name, sheet in sheets.items()}
        found = [name for name, count in counts.items() if count == max(counts.values())]
    if len(found) != 1:
        raise Place(path).error(
            f"has the sheets {listed(sheets)}; name the data's with {option('sheet')}, or save "
            "one alone",
            "sheet",
        )
    return found[0]


def _count_named(sheet: Any, names: Sequence[str]) -> int:
    cells = {folded(str(cell)) for row in sheet.to_python(nrows=HEADER_ROWS) for cell in row}
    return len(cells.intersection(map(folded, names)))


def _cell(value: object) -> object:
    if isinstance(value, float):  # Excel has no integers, and 7.0 must still match the id 7
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    return " ".join(str(value).splitlines())
