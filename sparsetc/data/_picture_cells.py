"""`PictureCells`: the pictures that a column names or holds, read a few at a time."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.options import option
from sparsetc.data._cells import MISSING_WORDS, is_bytes, taken
from sparsetc.data._place import Place
from sparsetc.data._table import Table
from sparsetc.data.formats._file import DataFile, Reads
from sparsetc.data.formats._parquet_rows import ParquetRows
from sparsetc.data.formats._picture_folder import PICTURES
from sparsetc.encoders._pictures import Picture

AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class PictureCells:
    """The column `name` of the data at `source`. Bytes in Parquet are `unread`, and stay there."""

    table: Table
    name: str
    source: str | None

    def __post_init__(self) -> None:
        kind = self._cells.type
        is_record = pa.types.is_struct(kind) and {"bytes", "path"} & {each.name for each in kind}
        if not (is_bytes(kind) or is_record or kind in (pa.string(), pa.null())):
            fault = (
                f"has {kind} in column {self.name!r}, and {option('image')} takes paths or bytes"
            )
            raise Place(self.table.path).error(fault, "image")

    @property
    def are_paths(self) -> bool:
        return self._cells.type == pa.string() and self.name not in self.table.unread

    def at(self, rows: Array) -> Iterator[Picture]:
        """For these ascending rows of the table."""
        for value in self._stored(rows) if self.name in self.table.unread else self._held(rows):
            yield self._picture(
                (value.get("bytes") or value.get("path")) if isinstance(value, dict) else value
            )

    def thumbnails(self, rows: Array, longest: int) -> list[bytes | None]:
        own = np.unique(rows)
        found = {row: each.thumbnail(longest) for row, each in zip(own, self.at(own), strict=True)}
        return [found[row] for row in rows]

    @property
    def _cells(self) -> Any:
        return self.table.typed.get(self.name, self.table.columns[self.name])

    def _held(self, rows: Array) -> Iterator[Any]:
        for start in range(0, len(rows), AT_ONCE):
            yield from taken(self._cells, rows[start : start + AT_ONCE]).to_pylist()

    def _stored(self, rows: Array) -> Iterator[Any]:
        if len(rows) == 0:
            return
        rows = rows if self.table.file_rows is None else self.table.file_rows[rows]
        file = ParquetRows.at(
            DataFile(str(self.source), known_names=[self.name], reads=Reads.NAMED)
        )
        for start, cells in file.column(self.name, range(rows[0], rows[-1] + 1), AT_ONCE):
            own = rows[slice(*np.searchsorted(rows, (start, start + len(cells))))]
            yield from cells.take(own - start).to_pylist()

    def _picture(self, value: Any) -> Picture:
        if not isinstance(value, str):
            return Picture(value or None)
        if (text := value.strip()) in MISSING_WORDS:
            return Picture(None)
        if "://" in text:
            return Picture(b"", "is an address, and sparsetc downloads no pictures")
        root = Path(self.source or ".")
        root = root if self.table.format == PICTURES and root.is_dir() else root.parent
        spellings = (root / os.path.expanduser(own) for own in (value, text.replace("\\", "/")))
        return Picture(next(filter(os.path.isfile, spellings), root / text))
