"""Columns of text cells: their padding, their spellings, and what stands for a missing value."""

import re
import unicodedata
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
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
EXPONENT_FROM, MOST_IN_FULL = 1e10, 1e21  # Arrow writes an exponent from the first, JSON the second
ARRAY_BYTES = 1 << 30  # one array of strings holds under 2 GB
EARLIER_FORM = re.compile(r"\de\+\d\d$|\dE-\d+$|^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$")


def as_text(cells: Cells) -> Cells:
    """A column of any plain type as strings, in which a missing value is empty."""
    cells = without_nan(cells)
    if is_bytes(cells.type):
        texts = [_bytes_as_text(value, cells.type) for value in cells.to_pylist()]
        cells = pa.chunked_array([texts], pa.string())
    elif gains_exponent(cells):
        cells = _in_full(cells)
    return cells.cast(pa.string()).fill_null("")


def without_nan(cells: Cells) -> Cells:
    """With a null for each NaN."""
    if not pa.types.is_floating(cells.type):
        return cells
    cells = cells.cast(pa.float64()) if cells.type == pa.float16() else cells
    return pc.if_else(pc.is_nan(cells), None, cells)


def gains_exponent(cells: Cells) -> bool:
    """Whether Arrow would respell any number, as 1.2345678901e+10 or a decimal zero as 0E-18."""
    if pa.types.is_decimal(cells.type):
        return bool(pc.any(pc.match_substring(cells.cast(pa.string()), "E")).as_py())
    if cells.type not in (pa.float32(), pa.float64()):
        return False
    return bool(pc.any(pc.greater_equal(pc.abs(cells), EXPONENT_FROM)).as_py())


def _in_full(numbers: Cells) -> Cells:
    def spelt(value: float | Decimal | None, text: str) -> str | None:
        if isinstance(value, Decimal):
            return f"{value:f}"
        if value is None or not EXPONENT_FROM <= abs(value) < MOST_IN_FULL:
            return text
        return str(int(value)) if value.is_integer() else repr(value)

    if pa.types.is_floating(numbers.type):
        with suppress(pa.ArrowInvalid):  # identifiers are whole, and this is far faster
            return numbers.cast(pa.int64())
    texts = map(spelt, numbers.to_pylist(), numbers.cast(pa.string()).to_pylist())
    own = pa.array(texts, pa.string())
    return pa.chunked_array([own]) if isinstance(numbers, pa.ChunkedArray) else own


def _spelt_value(text: str) -> object:
    """The number or time that `text` spells, or else the text.

    Version 0.1 wrote some of them in an `EARLIER_FORM`, which its models and answers still hold.
    """
    with suppress(ArithmeticError):
        if (number := Decimal(text)).is_finite():
            return float(number)
    with suppress(ValueError):
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    return text


def as_spelt_now(saved: Sequence[str], texts: Iterable[str]) -> list[str]:
    """The `saved` categories or identifiers. One that version 0.1 respelled becomes its `text`."""
    if not any(map(EARLIER_FORM.search, saved)):
        return list(saved)
    own = set(texts)
    by_value = {_spelt_value(text): text for text in sorted(own)}
    return [
        by_value.get(_spelt_value(each), each)
        if each not in own and EARLIER_FORM.search(each)
        else each
        for each in saved
    ]


def without_zero_decimals(texts: Cells) -> Cells:
    """With 3 for 3.0, 3.000000 and 3.000000000000000000e+00, as pandas and NumPy write it."""
    is_scientific = pc.match_substring_regex(texts, r"^\d(\.\d+)?e\+(0\d|1[0-4])$")
    if pc.any(is_scientific).as_py():
        numbers = pc.if_else(is_scientific, texts, None).cast(pa.float64())
        texts = pc.if_else(is_scientific, as_text(numbers), texts)
    return pc.replace_substring_regex(texts, r"^(\d+)\.0+$", r"\1")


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


def taken(cells: Cells, rows: Array) -> Cells:
    """The cells of these rows. Arrow's own `take` fails on over 2 GB of strings."""
    if not isinstance(cells, pa.ChunkedArray) or not _is_large(cells):
        return cells.take(rows)
    order = np.argsort(rows, kind="stable")
    ascending, pieces, start = np.asarray(rows)[order], [], 0
    for chunk in cells.chunks:
        first, last = np.searchsorted(ascending, (start, start + len(chunk)))
        pieces.append(chunk.take(ascending[first:last] - start))
        start += len(chunk)
    found = pa.chunked_array(pieces, cells.type)
    if (np.diff(order) == 1).all():
        return found
    return plain_strings(found.cast(pa.large_string()).take(np.argsort(order)))


def plain_strings(cells: Cells) -> Cells:
    """Strings of any of Arrow's types as the plain one, in as many arrays as they then need."""
    cells = cells.cast(pa.large_string())
    if cells.get_total_buffer_size() <= ARRAY_BYTES:
        return cells.cast(pa.string())
    return pa.chunked_array(
        [piece for each in _chunks(cells) for piece in _split(each)], pa.string()
    )


def _chunks(cells: Cells) -> list[pa.Array]:
    return cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]


def _split(cells: pa.Array) -> list[pa.Array]:
    if cells.nbytes > ARRAY_BYTES and len(cells) > 1:
        return _split(cells[: len(cells) // 2]) + _split(cells[len(cells) // 2 :])
    # A slice keeps the offsets of the whole, and a copy has its own.
    return [pa.concat_arrays([cells]).cast(pa.string())]


def _is_large(cells: Cells) -> bool:
    return pa.types.is_string(cells.type) and cells.nbytes > ARRAY_BYTES


def trimmed(cells: Cells) -> Cells:
    return pc.utf8_trim(cells, PADDING)


def to_array(cells: Cells) -> Array:
    return cells.to_numpy(zero_copy_only=False)


def distinct(cells: Cells) -> tuple[Cells, Array]:
    """The different values, and each cell's position among them."""
    if _is_large(cells):
        values, positions = distinct(cells.cast(pa.large_string()))
        return plain_strings(values), positions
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
