"""A data file that is read a piece at a time, by any process that can see it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, is_mapped
from sparsetc.data._cells import to_array
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table, column_names
from sparsetc.data._typed import NAMELESS_INDEX, typed_table
from sparsetc.data.formats._arrays import Vectors
from sparsetc.data.formats._parquet import ParquetParts
from sparsetc.data.formats._source import Source, read_source, table_of

BLOCKS, FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS = 32, 2000, 250_000  # seconds of work, to lose or share
MOST_SPLITS = 8  # of a row group, which each of its blocks must decode from the start
LINE = "\x1fline"  # the column of line numbers in spooled text; no table has this name


class Parts(ABC):
    """`row_bytes` is what a row takes while it is read, and `held_bytes` what stays open."""

    path: str
    n_rows: int
    row_bytes: float
    held_bytes: float = 0

    @abstractmethod
    def pieces(self, block: range, size: int) -> Iterator[Source]:
        """The rows of the block, `size` at a time."""

    @abstractmethod
    def taken(self, rows: Array, size: int) -> Source:
        """Ascending rows, gathered from pieces of that size."""

    @abstractmethod
    def beside(self, names: Sequence[str], size: int) -> Source:
        """All rows, with at least these columns."""

    def head(self) -> Source:
        n_rows = min(self.n_rows, FEWEST_BLOCK_ROWS // 10)
        return next(self.pieces(range(n_rows), n_rows))

    def blocks(self) -> list[range]:
        """They depend on the file alone, so that any run can finish those of another."""
        wanted = int(np.clip(self.n_rows // BLOCKS, FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS))
        starts = [0]
        for cut in self._cuts(wanted):
            if min(cut - starts[-1], self.n_rows - cut) >= 0.7 * wanted:
                starts.append(cut)
        return [range(*ends) for ends in pairwise([*starts, self.n_rows])]

    def _cuts(self, wanted: int) -> Sequence[int]:
        return range(0, self.n_rows, wanted)


@dataclass
class ParquetRows(Parts):
    """`spelling` is an empty table that says how the user's own file was written."""

    parts: ParquetParts
    spelling: Table

    def __post_init__(self) -> None:
        files, schema = self.parts.files, self.parts.schema
        self.path, self.n_rows = self.spelling.path, sum(sum(file.group_rows) for file in files)
        self.row_bytes = sum(file.n_bytes for file in files) / self.n_rows
        if len(set(schema.names)) < len(schema.names):
            raise Place(self.path).error("has several columns of one name; rename all but one")
        tidied = column_names([NAMELESS_INDEX.sub("", name) for name in schema.names])
        self.names = {
            own: LINE if own == LINE else name
            for own, name in zip(schema.names, tidied, strict=True)
        }

    @classmethod
    def at(cls, path: str) -> "ParquetRows":
        parts = ParquetParts.at(os.path.abspath(path))
        spelling = Table(
            path, parts.format, {}, 0, notes=parts.notes, is_regrouped=bool(parts.notes)
        )
        return cls(parts, spelling)

    def pieces(self, block: range, size: int) -> Iterator[Source]:
        for start, content in self._contents(block, size, self.parts.schema):
            yield self._table(content, np.arange(start, start + content.num_rows))

    def taken(self, rows: Array, size: int) -> Source:
        chosen = []
        for start, content in self._contents(range(self.n_rows), size, self.parts.schema):
            progress.report("taking a core of the rows", f"{start / self.n_rows:.0%}")
            first, last = np.searchsorted(rows, (start, start + content.num_rows))
            chosen.append(content.take(rows[first:last] - start))
        return self._table(pa.concat_tables(chosen), rows)

    def beside(self, names: Sequence[str], size: int) -> Source:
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
            waiting = pa.concat_tables([waiting, pa.Table.from_batches([batch])])
            if waiting.num_rows >= size:
                yield start, waiting[:size]
                start, waiting = start + size, waiting[size:]
        if waiting.num_rows:
            yield start, waiting

    def _batches(self, block: range, size: int, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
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
        table.file_rows, table.n_file_rows = rows, self.n_rows
        if LINE in self.names:
            table.lines, content = to_array(content[LINE]), content.drop_columns(LINE)
            table.columns = dict(zip(content.column_names, content.columns, strict=True))
        else:
            typed = typed_table(content, self.path, table.format)
            table.columns, table.typed = typed.columns, typed.typed
        return table


@dataclass
class WholeFile(Parts):
    """A format that its library reads at once, or maps. Each process opens the file itself."""

    path: str
    settings: Settings
    known_names: Sequence[str]
    location: str = field(init=False)

    def __post_init__(self) -> None:
        self.location = os.path.abspath(self.path)
        source = self._source
        self.n_rows, table = source.n_rows, table_of(source)
        self.held_bytes = 2 * sum(cells.nbytes for cells in table.columns.values()) if table else 0
        n_bytes = self.held_bytes
        if isinstance(source, Vectors):
            X = source.X
            own = X.data.nbytes + X.indices.nbytes if sp.issparse(X) else X.nbytes
            n_bytes += own
            self.held_bytes += 0 if is_mapped(X) else own
        self.row_bytes = 3 * n_bytes / self.n_rows

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_source"}

    @cached_property
    def _source(self) -> Source:
        source = read_source(self.location, self.settings, self.known_names)
        for each in filter(None, (source, table_of(source))):
            each.path = self.path
        if isinstance(source, Vectors):  # a .npz file would be unpacked anew for each piece
            names = {"label", *self.settings.named_columns}.intersection(source.named)
            source.named = {name: source.named[name] for name in names}
        return source

    def _opened(self) -> Source:
        """The pages of a map count as the process's own until it is closed."""
        source = self._source
        if isinstance(source, Vectors) and is_mapped(source.X):
            del self._source
        return source

    def pieces(self, block: range, size: int) -> Iterator[Source]:
        for start in block[::size]:
            yield self._opened().taken(np.arange(start, min(start + size, block.stop)))

    def taken(self, rows: Array, size: int) -> Source:
        source = self._opened()
        if not (isinstance(source, Vectors) and is_mapped(source.X)):
            return source.taken(rows)
        X = np.empty((len(rows), source.X.shape[1]), source.X.dtype)
        for first, last in pairwise(np.searchsorted(rows, range(0, self.n_rows + size, size))):
            progress.report("taking a core of the rows", f"{first / len(rows):.0%}")
            X[first:last] = self._opened().X[rows[first:last]]  # type: ignore[union-attr]
        return replace(source, X=X, file_rows=rows, n_file_rows=self.n_rows)

    def beside(self, names: Sequence[str], size: int) -> Source:
        source = self._opened()
        return replace(source, notes=list(source.notes))
