"""Read Parquet: one file, or a folder of parts as Spark, Dask and DuckDB write it."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from sparsetc._runtime.errors import InputError, quoted
from sparsetc.data._cells import listed
from sparsetc.data._limits import check_columns
from sparsetc.data._place import Place
from sparsetc.data._table import Table
from sparsetc.data._typed import typed_table

BYTES_PER_VALUE = 20  # as read, as float64, and in the matrix
READ_BUFFER = 1 << 16  # for each column; without one, Arrow reads a whole row group ahead
NULL_KEYS = ("__HIVE_DEFAULT_PARTITION__", "NULL")  # the second is DuckDB's
WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}")
# Beside the live parts, these keep the ones that were deleted or replaced.
TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata": "Iceberg"}


@dataclass(frozen=True)
class ParquetFile:
    """`keys` are the values that the names of its folders give it, as in year=2024."""

    path: str
    keys: dict[str, Any]
    group_rows: list[int]
    n_bytes: int  # that reading it whole takes

    def batches(
        self, schema: pa.Schema, groups: Sequence[int], size: int
    ) -> Iterator[pa.RecordBatch]:
        """The columns of `schema` in these row groups, at most `size` rows at a time."""
        with (
            _reading(self.path),
            open(self.path, "rb") as stream,
            pq.ParquetFile(stream, buffer_size=READ_BUFFER, pre_buffer=False) as file,
        ):
            own = set(file.schema_arrow.names).intersection(schema.names)
            for batch in file.iter_batches(size, groups, sorted(own), use_threads=False):
                batch.validate(full=True)
                yield self.conformed(batch, schema)

    def whole(self, schema: pa.Schema) -> pa.Table:
        with _reading(self.path), open(self.path, "rb") as stream, pq.ParquetFile(stream) as file:
            content = file.read()
            content.validate(full=True)
            return self.conformed(content, schema)

    def conformed(self, content: Any, schema: pa.Schema) -> Any:
        if content.schema.equals(schema):
            return content
        own = dict(zip(content.schema.names, content.columns, strict=True))
        columns = [
            own[field.name].cast(field.type, safe=False)
            if field.name in own
            else pa.repeat(pa.scalar(self.keys.get(field.name)).cast(field.type), content.num_rows)
            for field in schema
        ]
        return type(content).from_arrays(columns, schema=schema)


@dataclass(frozen=True)
class ParquetParts:
    """The files in the order of their rows, and the columns that they have between them."""

    path: str
    files: list[ParquetFile]
    schema: pa.Schema

    @classmethod
    def at(cls, path: str, copy_of: str | None = None) -> Self:
        """`copy_of` is the user's own file, for messages."""
        found, partitions = _parts(path) if os.path.isdir(path) else ({path: {}}, pa.schema([]))
        described = [_described(name, keys) for name, keys in found.items()]
        files = [file for file, _ in described]
        schemas = [schema for file, schema in described if sum(file.group_rows)]
        if not schemas:
            raise Place(copy_of or path).error("has no rows")
        schema = schemas[0] if len(schemas) == 1 else _unified(schemas, copy_of or path)
        added = [field for field in partitions if field.name not in schema.names]
        return cls(path, [f for f in files if sum(f.group_rows)], pa.schema([*schema, *added]))

    @property
    def format(self) -> str:
        count = len(self.files)
        return f"Parquet, in {count:,} parts" if count > 1 else "Parquet"

    @property
    def notes(self) -> list[str]:
        if not (keys := self.files[0].keys):
            return []
        return [f"the rows are grouped by {listed(keys)}, and no longer in their original order"]


def parquet_reading(path: str) -> tuple[float, Callable[[], Table]]:
    """The memory that the whole table will take, and the function that reads it."""
    parts = ParquetParts.at(path)

    def read() -> Table:
        content = pa.concat_tables(file.whole(parts.schema) for file in parts.files)
        table = typed_table(content, path, parts.format)
        table.notes, table.is_regrouped = parts.notes, bool(parts.notes)
        return table

    return sum(file.n_bytes for file in parts.files), read


def _parts(folder: str) -> tuple[dict[str, dict[str, Any]], pa.Schema]:
    """Each part with its keys, in the order of their numbers; and the keys' types."""
    from pyarrow import dataset

    for name, kind in TABLE_LOGS.items():
        if os.path.isdir(os.path.join(folder, name)):
            raise Place(folder).error(
                f"is a {kind} table, whose parts include deleted rows; export it as plain Parquet"
            )
    found = dataset.dataset(os.path.abspath(folder), pa.schema([]), "parquet").files
    if not found:
        raise Place(folder).error("is a folder without Parquet files; name a file")
    found.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(30), name))
    _refuse_others(found, folder)
    # Arrow's own reading of the keys would turn the class 007 into 7.
    keys = {name: dict(_keys_in(os.path.relpath(name, folder))) for name in found}
    kinds: dict[str, pa.DataType] = {}
    for key, text in (pair for own in keys.values() for pair in own.items()):
        is_whole = text is None or WHOLE_NUMBER.fullmatch(text)
        kinds[key] = kinds.get(key, pa.int64()) if is_whole else pa.string()
    return keys, pa.schema(kinds)


def _keys_in(path: str) -> Iterator[tuple[str, str | None]]:
    for key, equals, text in (step.partition("=") for step in Path(path).parent.parts):
        if equals:
            yield unquote(key), None if text in NULL_KEYS else unquote(text)


def _refuse_others(files: Sequence[str], folder: str) -> None:
    for name in files:
        with open(name, "rb") as stream:
            if stream.read(4) != b"PAR1":
                raise Place(folder).error(
                    f"is a folder, and {quoted(os.path.relpath(name, folder))} in it is not "
                    "Parquet; move that, begin its name with '_', or name one file"
                )


def _described(path: str, keys: dict[str, Any]) -> tuple[ParquetFile, pa.Schema]:
    with _reading(path), open(path, "rb") as stream, pq.ParquetFile(stream) as file:
        check_columns(file.metadata.num_columns, path)
        groups = list(map(file.metadata.row_group, range(file.metadata.num_row_groups)))
        columns = [group.column(i) for group in groups for i in range(group.num_columns)]
        n_bytes = sum(
            max(BYTES_PER_VALUE * each.num_values, 2 * each.total_uncompressed_size)
            for each in columns
        )
        rows = [group.num_rows for group in groups]
        return ParquetFile(path, keys, rows, n_bytes), file.schema_arrow.remove_metadata()


def _unified(schemas: Sequence[pa.Schema], path: str) -> pa.Schema:
    """A part in which a column has only nulls, or only whole numbers, gives it a narrower type."""
    try:
        return pa.unify_schemas(
            list(map(_without_categories, schemas)), promote_options="permissive"
        )
    except pa.ArrowException as error:
        raise Place(path).error(
            f"has parts whose columns disagree ({error}); save them with the same types"
        ) from error


def _without_categories(schema: pa.Schema) -> pa.Schema:
    kinds = (each.value_type if pa.types.is_dictionary(each) else each for each in schema.types)
    return pa.schema(zip(schema.names, kinds, strict=True))


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError, FileNotFoundError):
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise Place(path).damaged(error) from error
