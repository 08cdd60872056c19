"""Read Parquet into a table of numbers, strings and lists of numbers."""

import re

import pyarrow as pa
import pyarrow.parquet as pq

from sparsetc._runtime.errors import InputError, shortened
from sparsetc.tables._cells import Cells, as_text, is_bytes
from sparsetc.tables._limits import check_columns, require_room
from sparsetc.tables._place import Place
from sparsetc.tables._table import Table, column_names

PANDAS_INDEX = re.compile(r"__index_level_\d+__")
BYTES_PER_VALUE = 20  # as read, as float64, and in the matrix
MOST_BYTES_AS_TEXT = 256  # on average; longer values are images or the like, and no names


def read_parquet(path: str) -> Table:
    try:
        with open(path, "rb") as stream, pq.ParquetFile(stream) as file:
            check_columns(file.metadata.num_columns, path)
            require_room(BYTES_PER_VALUE * _count_values(file.metadata), path)
            content = file.read()
            content.validate(full=True)
            header = content.column_names
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = shortened(str(error))
        raise Place(path).error(f"is cut short or damaged ({cause}); copy it again") from error
    if content.num_rows == 0:
        raise Place(path).error("has no rows")
    names = column_names([PANDAS_INDEX.sub("", name) for name in header])
    typed = dict(zip(names, map(_decoded, content.columns), strict=True))
    columns = {name: _plain(cells) for name, cells in typed.items()}
    return Table(path, "Parquet", columns, content.num_rows, typed=typed)


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_vector(kind: pa.DataType) -> bool:
    lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    return isinstance(kind, lists) and is_number(kind.value_type)


def _count_values(metadata: pq.FileMetaData) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return sum(group.column(i).num_values for group in groups for i in range(group.num_columns))


def _decoded(cells: Cells) -> Cells:
    """Categories as their values, and each of Arrow's kinds of string as the plain one."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    return cells.cast(pa.string()) if str(cells.type) in ("large_string", "string_view") else cells


def _plain(cells: Cells) -> Cells:
    """Dates, booleans and short bytes as their text, so that they read as they would from CSV."""
    is_blob = is_bytes(cells.type) and cells.nbytes > MOST_BYTES_AS_TEXT * len(cells)
    if is_number(cells.type) or is_blob:
        return cells
    try:
        return as_text(cells)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return cells
