"""Make a `Table` of Arrow's typed columns, as Parquet, JSON lines and AnnData give them."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from sparsetc.data._cells import Cells, as_text, is_bytes, plain_strings
from sparsetc.data._limits import require_room
from sparsetc.data._place import Place
from sparsetc.data._table import Table, column_names

NAMELESS_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
MOST_BYTES_AS_TEXT = 256  # on average; longer values are images or the like, and no names


def typed_table(content: pa.Table, path: str, format: str) -> Table:
    if content.num_rows == 0:
        raise Place(path).error("has no rows")
    names = column_names([NAMELESS_INDEX.sub("", name) for name in content.column_names])
    require_room(sum(map(dictionary_bytes, content.columns)), path)
    typed = dict(zip(names, map(decoded, content.columns), strict=True))
    columns = {name: _plain(cells) for name, cells in typed.items()}
    return Table(path, format, columns, content.num_rows, typed=typed)


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_vector(kind: pa.DataType) -> bool:
    lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    return isinstance(kind, lists) and is_number(kind.value_type)


def dictionary_bytes(cells: Cells) -> int:
    """The size of a column of categories, once each row holds its own text; 0 for other columns."""
    if not pa.types.is_dictionary(cells.type) or not _has_lengths(cells.type.value_type):
        return 0
    chunks = cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]
    lengths = (pc.binary_length(each.dictionary).take(each.indices) for each in chunks)
    return sum(pc.sum(each).as_py() or 0 for each in lengths)


def _has_lengths(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def decoded(cells: Cells) -> Cells:
    """Categories as their values, and each of Arrow's kinds of string as the plain one."""
    if pa.types.is_dictionary(cells.type):
        kind = cells.type.value_type
        if kind == pa.string():  # its values may come to over 2 GB
            kind = pa.large_string()
            cells = cells.cast(pa.dictionary(cells.type.index_type, kind))
        cells = cells.cast(kind)
    return plain_strings(cells) if str(cells.type) in ("large_string", "string_view") else cells


def _plain(cells: Cells) -> Cells:
    """Dates, booleans and short bytes as their text, so that they read as they would from CSV."""
    is_blob = is_bytes(cells.type) and cells.nbytes > MOST_BYTES_AS_TEXT * len(cells)
    if is_number(cells.type) or is_blob:
        return cells
    try:
        return as_text(cells)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return cells
