"""One Parquet file: its columns, the memory that they will take, and their cells."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sparsetc._runtime.errors import DAMAGE, InputError
from sparsetc.data._common_type import converted
from sparsetc.data._limits import check_columns
from sparsetc.data._place import Place
from sparsetc.data._table import column_names, nth_name
from sparsetc.data._typed import NAMELESS_INDEX, dictionary_bytes
from sparsetc.data.formats._file import DataFile

BYTES_PER_VALUE = 20  # as read, as float64, and in the matrix
# A string may be stored as what differs from the last. Arrow reads neither as a dictionary.
DELTA_ENCODINGS = frozenset(("DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"))
SAMPLE_ROWS = 32  # so few that even long ones fit
READ_BUFFER = 1 << 16  # for each column; without one, Arrow reads a whole row group ahead


@dataclass(frozen=True)
class ParquetFile:
    """`keys` are the values that the names of its folders give it, as in year=2024.

    In `schema`, the `unread` columns have the type null. Of an index that only counts, pandas
    stores just the ends; it is among the `ranges`, if it is asked for by name.
    """

    path: str
    keys: dict[str, Any]
    schema: pa.Schema
    unread: frozenset[str]
    ranges: dict[str, range]
    group_rows: list[int]
    n_bytes: float  # that reading it whole takes

    @classmethod
    def at(cls, path: str, keys: dict[str, Any], wanted: DataFile) -> Self:
        with _opened(path, buffer_size=READ_BUFFER, pre_buffer=False) as file:
            check_columns(file.metadata.num_columns, path)
            stored, groups = file.schema_arrow, range(file.metadata.num_row_groups)
            rows = [file.metadata.row_group(group).num_rows for group in groups]
            names = _numbered(stored.names)
            tidy = dict(zip(table_names(names), names, strict=True))
            unread = frozenset(tidy[name] for name in wanted.unread(list(tidy)))
            # Pictures are read later, a few at a time.
            blobs = {
                name
                for name, field in zip(names, stored, strict=True)
                if "binary" in str(field.type)
            }
            unread |= blobs.intersection(map(tidy.get, wanted.pictures(list(tidy))))
            ranges = _ranges(stored, sum(rows), wanted)
            fields = [
                pa.field(name, pa.null()) if name in unread else field.with_name(name)
                for name, field in zip(names, stored, strict=True)
            ]
            schema = pa.schema([*fields, *(pa.field(name, pa.int64()) for name in ranges)])
            read = {
                own for own, name in zip(stored.names, names, strict=True) if name not in unread
            }
            leaves = [i for i, steps in enumerate(file.reader.column_paths) if steps[0] in read]
            n_bytes = _bytes_of(path, file, leaves)
            n_bytes += BYTES_PER_VALUE * sum(rows) * (len(unread) + len(ranges))
        return cls(path, keys, schema, unread, ranges, rows, n_bytes)

    def batches(self, schema: pa.Schema, groups: Sequence[int], size: int) -> Iterator[pa.Table]:
        """The columns of `schema` in these adjacent row groups, at most `size` rows at a time."""
        start = sum(self.group_rows[: groups[0]])
        with _opened(self.path, buffer_size=READ_BUFFER, pre_buffer=False) as file:
            for batch in file.iter_batches(size, groups, _stored(file, schema), use_threads=False):
                yield self._conformed(batch, schema, start)
                start += batch.num_rows

    def whole(self, schema: pa.Schema) -> pa.Table:
        with _opened(self.path) as file:
            return self._conformed(file.read(_stored(file, schema)), schema, 0)

    def _conformed(self, content: Any, schema: pa.Schema, start: int) -> pa.Table:
        content.validate(full=True)
        own = dict(zip(_numbered(content.schema.names), content.columns, strict=True))
        n_rows = content.num_rows
        own |= {name: pa.array(each[start : start + n_rows]) for name, each in self.ranges.items()}
        columns = [
            converted(own[field.name], field.type)
            if field.name in own
            else pa.repeat(pa.scalar(self.keys.get(field.name)).cast(field.type), n_rows)
            for field in schema
        ]
        return pa.Table.from_arrays(columns, schema=schema)


def table_names(names: Sequence[str]) -> list[str]:
    """What a `Table` calls these columns."""
    return column_names([NAMELESS_INDEX.sub("", name) for name in names])


def _numbered(names: Sequence[str]) -> list[str]:
    """With a number after each name that is repeated."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else nth_name(name, seen[name]))
    return numbered


def _stored(file: pq.ParquetFile, schema: pa.Schema) -> list[str]:
    """The file's own names of the columns that are to be read."""
    wanted = {field.name for field in schema if not pa.types.is_null(field.type)}
    names = file.schema_arrow.names
    pairs = zip(names, _numbered(names), strict=True)
    return list(dict.fromkeys(own for own, name in pairs if name in wanted))


def _ranges(stored: pa.Schema, n_rows: int, wanted: DataFile) -> dict[str, range]:
    with suppress(*DAMAGE):  # the description is optional, and other programs write it too
        (index,) = stored.pandas_metadata["index_columns"]
        name, numbers = index["name"], range(index["start"], index["stop"], index["step"])
        if name and name not in stored.names and len(numbers) == n_rows and wanted.asks_for(name):
            return {name: numbers}
    return {}


def _bytes_of(path: str, file: pq.ParquetFile, leaves: Sequence[int]) -> float:
    """The footer has only the sizes of encoded strings, which may stand for far longer ones."""
    metadata, n_bytes = file.metadata, 0.0
    widths = {leaf: file.schema.column(leaf).length for leaf in leaves}  # of fixed-size bytes
    options = {"read_dictionary": leaves, "buffer_size": READ_BUFFER, "pre_buffer": False}
    with _opened(path, metadata=metadata, **options) as coded:
        for group, leaf in product(range(metadata.num_row_groups), leaves):
            chunk = metadata.row_group(group).column(leaf)
            sizes = [chunk.total_uncompressed_size, widths[leaf] * chunk.num_values]
            if not DELTA_ENCODINGS.isdisjoint(chunk.encodings):
                first = islice(file.reader.iter_batches(SAMPLE_ROWS, [group], [leaf]), 1)
                sizes += [each.nbytes * chunk.num_values / len(each) for each in first]
            elif chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page:
                sizes.append(_looked_up_bytes(coded.reader.iter_batches(1 << 14, [group], [leaf])))
            n_bytes += max(BYTES_PER_VALUE * chunk.num_values, 2 * max(sizes))
    return n_bytes


def _looked_up_bytes(batches: Iterable[pa.RecordBatch]) -> float:
    """The size of the strings that a dictionary stores once, for all the rows that have them."""
    n_bytes, n_strings = 0.0, None
    for batch in batches:
        batch.validate(full=True)
        cells = batch.column(0)
        while pa.types.is_nested(cells.type):
            cells = cells.field(0) if pa.types.is_struct(cells.type) else cells.values
        if not (own := dictionary_bytes(cells)):
            continue
        n_bytes += own
        longest = pc.max(pc.binary_length(cells.dictionary)).as_py()
        # A dictionary that changes is the reader's own: the file has gone over to plain cells.
        if longest <= BYTES_PER_VALUE or n_strings not in (None, len(cells.dictionary)):
            break
        n_strings = len(cells.dictionary)
    return n_bytes


@contextmanager
def _opened(path: str, **options: Any) -> Iterator[pq.ParquetFile]:
    try:
        with open(path, "rb") as stream, pq.ParquetFile(stream, **options) as file:
            yield file
    except (InputError, MemoryError, FileNotFoundError):
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise Place(path).damaged(error) from error
