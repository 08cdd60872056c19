"""Columns of text cells: their padding, their spellings, and what stands for a missing value."""

import unicodedata
import uuid
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import Array

Cells: TypeAlias = pa.Array | pa.ChunkedArray

PADDING = " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff"
# Among words the case matters, and "None" or "-" may well be a category.
MISSING_WORDS = frozenset(
    ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "\\N")
)
MOST_LISTED = 8  # names in a message, which then still fits on two lines


def as_text(cells: Cells) -> Cells:
    """A column of any plain type as strings, in which a missing value is empty."""
    if pa.types.is_floating(cells.type):
        cells = cells.cast(pa.float64()) if cells.type == pa.float16() else cells
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    elif is_bytes(cells.type):
        texts = [_bytes_as_text(value, cells.type) for value in cells.to_pylist()]
        cells = pa.chunked_array([texts], pa.string())
    return cells.cast(pa.string()).fill_null("")


def is_bytes(kind: pa.DataType) -> bool:
    return "binary" in str(getattr(kind, "storage_type", kind)) and not pa.types.is_nested(kind)


def _bytes_as_text(value: bytes | uuid.UUID | None, kind: pa.DataType) -> str:
    if not isinstance(value, bytes):
        return "" if value is None else str(value)
    with suppress(UnicodeDecodeError):
        if (text := value.decode()).isprintable() or not pa.types.is_fixed_size_binary(kind):
            return text
    # Older releases of Arrow read Parquet's UUIDs as 16 bytes.
    return str(uuid.UUID(bytes=value)) if kind == pa.binary(16) else value.hex()


def joined(columns: Iterable[Cells]) -> Cells:
    """Columns of strings, end to end, in as few pieces as Arrow can hold them."""
    whole = pa.chunked_array([chunk for cells in columns for chunk in cells.chunks], pa.string())
    return pa.table([whole], [""]).combine_chunks().column(0)


def trimmed(cells: Cells) -> Cells:
    return pc.utf8_trim(cells, PADDING)


def to_array(cells: Cells) -> Array:
    return cells.to_numpy(zero_copy_only=False)


def distinct(cells: Cells) -> tuple[Cells, Array]:
    """The different values, and each cell's position among them."""
    values = pc.unique(cells)
    return values, to_array(pc.index_in(cells, values))


def spellings(cells: Cells) -> tuple[list[str], Array]:
    """As `distinct`, for the cells as Python strings."""
    if pa.types.is_integer(cells.type) or cells.type == pa.float64():  # spell only a few
        numbers, places = distinct(cells)
        values, positions = distinct(as_text(numbers))
        return values.to_pylist(), positions[places]
    values, positions = distinct(as_text(cells))
    return values.to_pylist(), positions


def tidy(text: str) -> str:
    """The text in Unicode's composed form, without padding or non-breaking spaces."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip(PADDING)


def folded(text: str) -> str:
    """Without case, width, spaces or a full stop, for comparing what people have typed."""
    return "".join(unicodedata.normalize("NFKC", tidy(text)).casefold().split()).removesuffix(".")


def group_by_folding(texts: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for text in sorted(texts):
        groups[folded(text)].append(text)
    return groups


def look_alikes(texts: Iterable[str]) -> str:
    """The texts that differ only in case or spaces, ready for a message; empty if none do."""
    groups = [group for group in group_by_folding(texts).values() if len(group) > 1]
    shown = (" and ".join(map(quoted, group[:MOST_LISTED])) for group in groups[:MOST_LISTED])
    return "; ".join(shown)


def listed(items: Iterable[object]) -> str:
    texts = [quoted(item) for item in items]
    more = f" and {len(texts) - MOST_LISTED:,} more" if len(texts) > MOST_LISTED else ""
    return ", ".join(texts[:MOST_LISTED]) + more


def first_true(flags: Array) -> int:
    return int(np.argmax(flags))
