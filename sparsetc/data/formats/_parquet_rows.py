"""Parquet as a `RowSource`, which reads only the row groups of a block."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array
from sparsetc.data._batch import Batch
from sparsetc.data._cells import Cells, to_array
from sparsetc.data._limits import require_room
from sparsetc.data._row_source import HEAD_ROWS, MOST_BLOCK_ROWS, RowSource
from sparsetc.data._table import Table
from sparsetc.data._typed import decoded, typed_table
from sparsetc.data.columns._numbers import CELLS_OF_EVIDENCE
from sparsetc.data.formats._file import DataFile
from sparsetc.data.formats._parquet import ParquetParts
from sparsetc.data.formats._parquet_file import table_names

MOST_SPLITS = 8  # of a row group, which each of its blocks must decode from the start
TOP_BYTES = 16e6  # the most that is kept of the first rows, as evidence of the decimal mark
LINE = "\x1fline"  # the column of line numbers in spooled text; no table has this name


@dataclass
class ParquetRows(RowSource):
    """`spelling` is an empty table that says how the user's own file was written."""

    parts: ParquetParts
    spelling: Table

    def __post_init__(self) -> None:
        files, schema = self.parts.files, self.parts.schema
        self.path, self.n_rows = self.spelling.path, sum(sum(file.group_rows) for file in files)
        self.row_bytes = max(1, sum(file.n_bytes for file in files) / self.n_rows)
        tidied = table_names(schema.names)
        self.names = {
            own: LINE if own == LINE else name
            for own, name in zip(schema.names, tidied, strict=True)
        }

    @classmethod
    def at(cls, file: DataFile | str) -> Self:
        file = DataFile(file) if isinstance(file, str) else file
        parts = ParquetParts.at(replace(file, path=os.path.abspath(file.path)))
        return cls(parts, parts.empty_table(file.path))

    def head(self) -> Batch:
        require_room(min(self.n_rows, HEAD_ROWS) * self.row_bytes, self.path)
        return super().head()

    def pieces(self, block: range, size: int) -> Iterator[Batch]:
        for start, content in self._contents(block, size, self.parts.schema):
            yield self._table(content, np.arange(start, start + content.num_rows))

    def column(self, name: str, block: range, size: int) -> Iterator[tuple[int, Cells]]:
        """The cells of one column as they are stored, `size` at a time, after their first row."""
        schema = pa.schema(each for each in self.parts.schema if self.names[each.name] == name)
        return ((start, own.column(0)) for start, own in self._contents(block, size, schema))

    def taken(self, rows: Array, size: int) -> Batch:
        chosen = []
        for start, content in self._contents(range(self.n_rows), size, self.parts.schema):
            progress.report("taking a core of the rows", f"{start / self.n_rows:.0%}")
            first, last = np.searchsorted(rows, (start, start + content.num_rows))
            chosen.append(content.take(rows[first:last] - start))
        return self._table(pa.concat_tables(chosen), rows)

    def beside(self, names: Sequence[str], size: int) -> Batch:
        head = self.head()
        assert isinstance(head, Table)
        wanted = {LINE, *map(head.get, names)}
        # A second column of the same name must be seen, to be refused.
        wanted |= {f"{name} (#2)" for name in wanted}
        schema = pa.schema(each for each in self.parts.schema if self.names[each.name] in wanted)
        if not set(schema.names) - {LINE}:
            return replace(head, columns={}, typed={}, n_rows=self.n_rows, file_rows=None)
        contents = self._contents(range(self.n_rows), max(size, MOST_BLOCK_ROWS), schema)
        return self._table(pa.concat_tables(content for _, content in contents), None)

    @cached_property
    def _top(self) -> dict[str, Cells]:
        n_rows = min(self.n_rows, CELLS_OF_EVIDENCE + 1, 1 + int(TOP_BYTES / self.row_bytes))
        content = next(self._contents(range(n_rows), n_rows, self.parts.schema))[1]
        return dict(zip(self.names.values(), map(decoded, content.columns), strict=True))

    def _cuts(self, wanted: int) -> Sequence[int]:
        cuts, start = [], 0
        for n_rows in (n_rows for file in self.parts.files for n_rows in file.group_rows):
            count = int(np.clip(n_rows // wanted, 1, MOST_SPLITS))
            cuts += [start + n_rows * part // count for part in range(count)]
            start += n_rows
        return cuts

    def _contents(self, block: range, size: int, schema: pa.Schema) -> Iterator[tuple[int, Any]]:
        start, waiting = block.start, schema.empty_table()
        for batch in self._batches(block, size, schema):
            waiting = pa.concat_tables([waiting, batch])
            if waiting.num_rows >= size:
                yield start, waiting[:size]
                start, waiting = start + size, waiting[size:]
        if waiting.num_rows:
            yield start, waiting

    def _batches(self, block: range, size: int, schema: pa.Schema) -> Iterator[pa.Table]:
        end = 0
        for file in self.parts.files:
            edges = np.cumsum([end, *file.group_rows])
            end = int(edges[-1])
            groups = np.flatnonzero((edges[:-1] < block.stop) & (edges[1:] > block.start))
            if len(groups) == 0:
                continue
            start = int(edges[groups[0]])
            for batch in file.batches(schema, groups.tolist(), size):
                if start + batch.num_rows > block.start:
                    yield batch[max(block.start - start, 0) : block.stop - start]
                if (start := start + batch.num_rows) >= block.stop:
                    return

    def _table(self, content: pa.Table, rows: Array | None) -> Table:
        content = content.rename_columns([self.names[name] for name in content.column_names])
        table = replace(self.spelling, n_rows=content.num_rows, notes=list(self.spelling.notes))
        table.file_rows, table.n_file_rows, table.top = rows, self.n_rows, self._top
        if LINE in self.names:
            table.lines, content = to_array(content[LINE]), content.drop_columns(LINE)
            table.columns = dict(zip(content.column_names, content.columns, strict=True))
        else:
            typed = typed_table(content, self.path, table.format)
            table.columns, table.typed = typed.columns, typed.typed
        return table
