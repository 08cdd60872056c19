"""Read Parquet: one file, or a folder of parts as Spark, Dask and DuckDB write it."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

import pyarrow as pa

from sparsetc._runtime.errors import quoted
from sparsetc.data._cells import Cells, listed
from sparsetc.data._common_type import common_type, has_values
from sparsetc.data._place import Place
from sparsetc.data._table import Table
from sparsetc.data._typed import typed_table
from sparsetc.data.formats._file import DataFile
from sparsetc.data.formats._parquet_file import ParquetFile, table_names

SCANNED_ROWS = 1 << 13  # at a time, of a column whose parts differ in type
# A UUID or a part of one, unless it could be a count or a date.
RANDOM_WORD = re.compile(
    r"(?<![a-z\d])(?=\d*[a-f])[a-f\d]{8,}(?![a-z\d])|[a-f\d]{8}-[a-f\d-]{27}", re.I
)
NULL_KEYS = ("__HIVE_DEFAULT_PARTITION__", "NULL")  # the second is DuckDB's
WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}")
# Beside the live parts, these keep the ones that were deleted or replaced.
TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata": "Iceberg"}


@dataclass(frozen=True)
class ParquetParts:
    """The files in the order of their rows, and the columns that they have between them."""

    path: str
    files: list[ParquetFile]
    schema: pa.Schema

    @classmethod
    def at(cls, wanted: DataFile, copy_of: str | None = None) -> Self:
        """`copy_of` is the user's own file, for messages."""
        path = wanted.path
        found, partitions = _parts(path) if os.path.isdir(path) else ({path: {}}, pa.schema([]))
        files = [ParquetFile.at(name, keys, wanted) for name, keys in found.items()]
        if not (files := [file for file in files if sum(file.group_rows)]):
            raise Place(copy_of or path).error("has no rows")
        schema = files[0].schema if len(files) == 1 else _unified(files)
        if copy_of is None:
            _refuse_other_tables(files, schema, path)
        added = [field for field in partitions if field.name not in schema.names]
        return cls(path, files, pa.schema([*schema, *added]))

    def empty_table(self, path: str) -> Table:
        """What is known of the table before any cell is read."""
        count, names = len(self.files), [os.path.relpath(f.path, self.path) for f in self.files]
        table = Table(path, f"Parquet, in {count:,} parts" if count > 1 else "Parquet", {}, 0)
        if keys := self.files[0].keys:
            table.is_regrouped = True
            table.notes = [
                f"the rows are grouped by {listed(keys)}, and no longer in their original order"
            ]
        elif _are_random(names):
            table.is_regrouped = True
            table.notes = ["the parts have random names, so their original order is lost"]
        elif len({re.sub(r"\d+", "", RANDOM_WORD.sub("", name)) for name in names}) > 1:
            table.notes = [f"the parts are read in the order of their names: {listed(names)}"]
        unread = frozenset().union(*(file.unread for file in self.files))
        pairs = zip(self.schema.names, table_names(self.schema.names), strict=True)
        table.unread = frozenset(name for own, name in pairs if own in unread)
        return table


def parquet_reading(wanted: DataFile) -> tuple[float, Callable[[], Table]]:
    """The memory that the whole table will take, and the function that reads it."""
    parts = ParquetParts.at(wanted)

    def read() -> Table:
        content = pa.concat_tables(file.whole(parts.schema) for file in parts.files)
        table = parts.empty_table(wanted.path)
        own = typed_table(content, table.path, table.format)
        table.columns, table.typed, table.n_rows = own.columns, own.typed, own.n_rows
        return table

    return sum(file.n_bytes for file in parts.files), read


def _are_random(names: Sequence[str]) -> bool:
    """Whether a random word decides the order of any two, as after several writes to one folder."""
    words: dict[str, str] = {}
    found = filter(None, map(RANDOM_WORD.search, names))
    return any(words.setdefault(each.string[: each.start()], each[0]) != each[0] for each in found)


def _parts(folder: str) -> tuple[dict[str, dict[str, Any]], pa.Schema]:
    """Each part with its keys, in the order of their numbers; and the keys' types."""
    from pyarrow import dataset

    for name, kind in TABLE_LOGS.items():
        if os.path.isdir(os.path.join(folder, name)):
            raise Place(folder).error(
                f"is a {kind} table, whose parts include deleted rows; export it as plain Parquet"
            )
    found = dataset.dataset(os.path.abspath(folder), pa.schema([]), "parquet").files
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
    others = [os.path.relpath(name, folder) for name in files if not _is_parquet(name)]
    if len(others) == len(files):
        example = f" ({quoted(others[0])} in it is not Parquet)" if others else ""
        raise Place(folder).error(
            f"is a folder without Parquet files{example}, and no Zarr store; name one file, or "
            "join them"
        )
    if others:
        raise Place(folder).error(
            f"is a folder, and {quoted(others[0])} in it is not Parquet; move that, begin its name "
            "with '_', or name one file"
        )


def _is_parquet(path: str) -> bool:
    with open(path, "rb") as stream:
        return stream.read(4) == b"PAR1"


def _unified(files: Sequence[ParquetFile]) -> pa.Schema:
    """Parts that were written one by one have the types that their own rows suggested."""
    kinds: dict[str, list[pa.DataType]] = {}
    for field in (field for file in files for field in file.schema):
        own, kind = kinds.setdefault(field.name, []), _without_categories(field.type)
        if kind not in own and kind != pa.null():
            own.append(kind)
    return pa.schema(
        (name, common_type(partial(_cells, files, name)) if own[1:] else (*own, pa.null())[0])
        for name, own in kinds.items()
    )


def _cells(files: Sequence[ParquetFile], name: str) -> Iterator[Cells]:
    for file in (file for file in files if name in file.schema.names):
        schema, groups = pa.schema([file.schema.field(name)]), range(len(file.group_rows))
        yield from (each.column(0) for each in file.batches(schema, groups, SCANNED_ROWS))


def _without_categories(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _refuse_other_tables(files: Sequence[ParquetFile], schema: pa.Schema, path: str) -> None:
    """Parts of one table may differ in their columns or in their types, but hardly in both."""
    if len({frozenset(file.schema.names) for file in files}) == 1:
        return
    for field in (field for field in schema if field.type == pa.string()):
        filled = filter(
            has_values, _cells([f for f in files if _has_no_text(f, field.name)], field.name)
        )
        if (cells := next(filled, None)) is not None:
            raise Place(path).error(
                f"has parts whose columns disagree ({quoted(field.name)} is both {cells.type} and "
                "text); save them with the same columns and types"
            )


def _has_no_text(file: ParquetFile, name: str) -> bool:
    return name in file.schema.names and "string" not in str(file.schema.field(name).type)
