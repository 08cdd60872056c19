"""What a workbook's XML says before calamine reads it, and what calamine does not report.

It allocates the whole rectangle around a sheet's cells, cannot read only the first rows, and gives
a formula without a stored value as a blank.
"""

import html
import re
import zipfile
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from xml.etree import ElementTree

from sparsetc.data._limits import require_room

MEMORY_PER_BYTE = 4  # of the unpacked XML, for the cells as Python objects and as text
MEMORY_PER_CELL = 80  # of the rectangle, even where it is empty
START_BYTES = 1 << 24  # of a sheet, which hold its first rows
SHARED_STRINGS = "xl/sharedStrings.xml"

TAG = rb"(?:\w+:)?"
CELL = rb"<" + TAG + rb'c\s(?=[^>]*?\br="([A-Z]+)(\d+)")([^>]*+)(?<!/)>\s*+'
FILLED_CELL = re.compile(CELL + rb"(?!</)")
FORMULA = re.compile(
    CELL
    + rb"<"
    + TAG
    + rb"f\b[^>]*+(?:(?<=/)>|>[^<]*+<[^>]*+>)\s*+(?:<"
    + TAG
    + rb"v\b[^>]*+>([^<]*+))?"
)
SHARED_INDEX = re.compile(rb't="s"[^>]*+>\s*<' + TAG + rb"v>(\d+)<")
STRING_START = re.compile(rb"<" + TAG + rb"si\b[^>]*+>")
CELL_START = re.compile(rb"<" + TAG + rb"c\b")
ROW_END = re.compile(rb"</" + TAG + rb"row>")
ANY_TAG = re.compile(rb"<[^>]*+>")
ANY_VALUE = re.compile(rb"<" + TAG + rb"(?:v|t|f)\b[^>]*+(?<!/)>")


@dataclass(frozen=True)
class Outline:
    """The cell at the `corner` of a sheet, and the `unknown` formulas as (row, column) from 0."""

    corner: str
    n_bytes: float
    unknown: list[tuple[int, int]]


class WorkbookXml:
    def __init__(self, archive: zipfile.ZipFile, path: str) -> None:
        self._archive, self._path = archive, path
        self._members = {_key(each.filename): each for each in archive.infolist()}
        self._book = ElementTree.fromstring(self._member("xl/workbook.xml"))
        links = ElementTree.fromstring(self._member("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        self._sheets = {
            sheet.get("name"): targets.get(link, "")
            for sheet in self._book.iterfind(".//{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id")
        }
        require_room(MEMORY_PER_BYTE * self._size(SHARED_STRINGS), path)

    def first_cells(self, sheet: str, n_rows: int) -> list[str]:
        """The texts in the first rows that hold any value. There are none if the sheet is empty."""
        with self._archive.open(self._members[_key(self._sheets[sheet])]) as stream:
            rows = filter(ANY_VALUE.search, ROW_END.split(stream.read(START_BYTES))[:-1])
        cells = (cell for row in islice(rows, n_rows) for cell in CELL_START.split(row)[1:])
        return list(map(self._text, cells))

    def outline(self, sheet: str) -> Outline:
        content = self._member(self._sheets[sheet])
        letters, numbers = set(), set()
        for cell in FILLED_CELL.finditer(content):
            letters.add(cell[1])
            numbers.add(cell[2])
        columns, rows = list(map(_column, letters or [b"A"])), list(map(int, numbers or [1]))
        area = (max(rows) - min(rows) + 1) * (max(columns) - min(columns) + 1)
        shared = sum(len(self._strings[int(index[1])]) for index in SHARED_INDEX.finditer(content))
        n_bytes = max(MEMORY_PER_CELL * area, MEMORY_PER_BYTE * (len(content) + shared))
        corner = f"{max(letters, key=_column, default=b'A').decode()}{max(rows)}"
        return Outline(corner, n_bytes, self._unknown_formulas(content))

    def _unknown_formulas(self, content: bytes) -> list[tuple[int, int]]:
        """Only a spreadsheet program computes them. Libraries store nothing, or 0 in them all."""
        if not re.search(rb"[<:]f[ >/]", content):
            return []
        formulas = FORMULA.findall(content)
        awaits = self._book.find(".//{*}calcPr[@fullCalcOnLoad]") is not None
        are_zeros = awaits and all(value == b"0" for *_, value in formulas)
        return [
            (int(row) - 1, _column(letters))
            for letters, row, attributes, value in formulas
            if are_zeros or not (value.strip() or b'"str"' in attributes)
        ]

    @cached_property
    def _strings(self) -> list[bytes]:
        return STRING_START.split(self._member(SHARED_STRINGS))[1:]

    def _text(self, cell: bytes) -> str:
        index = SHARED_INDEX.search(cell)
        content = self._strings[int(index[1])] if index else b"<" + cell
        return html.unescape(ANY_TAG.sub(b"", content).decode(errors="replace"))

    def _member(self, name: str) -> bytes:
        require_room(MEMORY_PER_BYTE * self._size(name), self._path)
        return self._archive.read(self._members[_key(name)])

    def _size(self, name: str) -> int:
        return self._members[_key(name)].file_size if _key(name) in self._members else 0


def _key(name: str) -> str:
    """A member's name in one spelling: programs differ in its case, its slashes and its folder."""
    return name.lower().replace("\\", "/").removeprefix("/").removeprefix("xl/")


def _column(letters: bytes) -> int:
    return (
        sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1])) - 1
    )
