"""A text file as UTF-8 bytes, however it was compressed and encoded."""

import codecs
import io
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from xopen import xopen

from sparsetc._runtime import memory
from sparsetc._runtime.errors import InputError
from sparsetc.data._limits import MOST_ROW_BYTES, require_room, row_too_long
from sparsetc.data._place import Place
from sparsetc.data.delimited._encoding import HEAD_BYTES, encoding_of, refuse_binary
from sparsetc.data.formats._foreign import refuse_foreign
from sparsetc.data.formats._workbook import is_workbook, sheet_as_csv

MEMORY_PER_BYTE = 4  # the text, its cells, their numbers and the matrix are all alive at once


@dataclass(frozen=True)
class Text:
    """`content` is UTF-8 whose lines end in LF or CRLF; `encoding` is what the file was in.

    It may be the text of a workbook's `sheet`, or a later piece of a file, from its `first_line`.
    """

    path: str
    content: bytes
    encoding: str
    sheet: str | None = None
    first_line: int = 1


def read_text(
    path: str,
    encoding: str | None = None,
    sheet: str | None = None,
    names: Sequence[str] = (),
    ignored: Collection[str] = (),
) -> Text:
    """The file's text. A byte-order mark overrules `encoding`.

    Of a workbook it is that of the `sheet`, or of the one that has the columns `names`. Its
    `ignored` columns get no warning.
    """
    if is_workbook(path):
        sheet, content = sheet_as_csv(path, sheet, names, ignored)
        return Text(path, content, "UTF-8", sheet)
    raw, n_bytes = unpacked(path)
    require_room(n_bytes, path)
    return decoded(raw, encoding, path)


def decoded(raw: bytes, encoding: str | None, path: str) -> Text:
    encoding = encoding_of(partial(io.BytesIO, raw), encoding, path)
    content = raw if encoding == "UTF-8" else raw.decode(encoding).encode()
    return first_piece(path, with_plain_line_ends(content), encoding)


def with_plain_line_ends(content: bytes) -> bytes:
    if b"\r" in content and content.count(b"\r") != content.count(b"\r\n"):
        return re.sub(rb"(?<!\r)\r\r++\n|\r(?!\n)", b"\n", content)
    return content


def first_piece(path: str, content: bytes, encoding: str) -> Text:
    """The start of a file, or all of it."""
    text = later_piece(path, content.removeprefix(codecs.BOM_UTF8), encoding, 1)
    refuse_foreign(text.content[:HEAD_BYTES], path)
    refuse_binary(text.content[:HEAD_BYTES], path)
    if not text.content or text.content.isspace():
        raise Place(path).error("is empty")
    return text


def later_piece(path: str, content: bytes, encoding: str, first_line: int) -> Text:
    start = 0
    while start + MOST_ROW_BYTES < len(content):
        if (end := content.rfind(b"\n", start, start + MOST_ROW_BYTES + 1)) < 0:
            raise row_too_long(Place(path, first_line + content.count(b"\n", 0, start)))
        start = end + 1
    return Text(path, content.removesuffix(b"\x1a"), encoding, first_line=first_line)


def unpacked(path: str) -> tuple[bytes, float]:
    """The file's bytes, and the memory that reading them takes; no bytes if that does not fit."""
    if not memory.fits(n_bytes := MEMORY_PER_BYTE * os.path.getsize(path)):
        return b"", n_bytes
    # Without a name, xopen goes by the content, and a pipe is read only once.
    packed, whole = io.BytesIO(Path(path).read_bytes()), io.BytesIO()
    with unpacking(path), xopen(packed, "rb", threads=0) as stream:
        if stream is packed:
            return packed.getvalue(), n_bytes
        while whole.write(block := stream.read(MOST_ROW_BYTES + 1)):
            if not memory.fits(n_bytes := MEMORY_PER_BYTE * whole.tell()):
                return b"", n_bytes
            if len(block) > MOST_ROW_BYTES and b"\n" not in block and b"\r" not in block:
                raise row_too_long(Place(path))
    return whole.getvalue(), n_bytes


@contextmanager
def unpacking(path: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, InputError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # each of xopen's decompressors has an error class of its own
        raise Place(path).damaged(error) from error
