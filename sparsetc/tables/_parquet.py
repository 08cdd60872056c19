"""Read Parquet into a table of numbers, strings and lists of numbers."""

import re

import pyarrow as pa
import pyarrow.parquet as pq

from sparsetc._runtime.memory import require_memory
from sparsetc.tables._cells import Cells, as_text
from sparsetc.tables._place import Place
from sparsetc.tables._table import Table, column_names

PANDAS_INDEX = re.compile(r"__index_level_\d+__")
BYTES_PER_VALUE = 20  # as read, as float64, and in the matrix


def read_parquet(path: str) -> Table:
    try:
        with open(path, "rb") as stream, pq.ParquetFile(stream) as file:
            require_memory(
                BYTES_PER_VALUE * _count_values(file.metadata),
                f"reading {path}",
                "save the data as .npy, which is mapped and not loaded",
            )
            content = file.read()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        raise Place(path).error(f"is cut short or damaged ({error}); copy it again") from error
    if content.num_rows == 0:
        raise Place(path).error("has no rows")
    names = column_names([PANDAS_INDEX.sub("", name) for name in content.column_names])
    columns = dict(zip(names, map(_plain, content.columns), strict=True))
    return Table(path, "Parquet", columns, content.num_rows)


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_vector(kind: pa.DataType) -> bool:
    lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    return isinstance(kind, lists) and is_number(kind.value_type)


def _count_values(metadata: pq.FileMetaData) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return sum(group.column(i).num_values for group in groups for i in range(group.num_columns))


def _plain(cells: Cells) -> Cells:
    """Categories, dates and booleans as their text, so that they read as they would from CSV."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if is_number(cells.type):
        return cells
    try:
        return as_text(cells)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return cells
