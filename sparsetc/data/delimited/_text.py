"""A text file as UTF-8 bytes, however it was compressed and encoded."""

import codecs
import io
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from xopen import xopen

from sparsetc._runtime import memory
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.options import option
from sparsetc.data._limits import MOST_ROW_BYTES, require_room, row_too_long
from sparsetc.data._place import Place
from sparsetc.data.formats._foreign import refuse_foreign
from sparsetc.data.formats._workbook import is_workbook, sheet_as_csv

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
BYTE_ORDER_MARKS = {
    "UTF-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "UTF-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "UTF-8": (codecs.BOM_UTF8,),
}
MEMORY_PER_BYTE = 4  # the text, its cells, their numbers and the matrix are all alive at once
BLOCK_BYTES = 1 << 24  # decoded at a time
HEAD_BYTES = 4096  # enough to tell text from binary data
NEARBY_BYTES = 1 << 18  # each side of the first byte that is not UTF-8: thousands of words

CONTROL_BYTES = re.compile(rb"[\x01-\x08\x0e-\x19]")
ACCENTS = re.compile(rb"[\x81-\x9f\xa1-\xff]")
# Western words have an accent or two among plain letters; other scripts have no plain letters.
OTHER_SCRIPT = re.compile(rb"[\x81-\x9f\xa1-\xff]{3,}|(?<![A-Za-z])[\x81-\xff]{2}(?![A-Za-z])")
UTF8_ACCENT = re.compile(rb"[\xc2-\xc5][\x80-\xbf]")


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
    path: str, encoding: str | None = None, sheet: str | None = None, names: Sequence[str] = ()
) -> Text:
    """The file's text. A byte-order mark overrules `encoding`.

    Of a workbook it is that of the `sheet`, or of the one that has the columns `names`.
    """
    if is_workbook(path):
        sheet, content = sheet_as_csv(path, sheet, names)
        return Text(path, content, "UTF-8", sheet)
    raw, n_bytes = unpacked(path)
    require_room(n_bytes, path)
    return decoded(raw, encoding, path)


def decoded(raw: bytes, encoding: str | None, path: str) -> Text:
    encoding = encoding_of(raw, encoding, path)
    content = _as_utf8(raw, encoding, path).removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    refuse_foreign(content[:HEAD_BYTES], path)
    _refuse_binary(content, path)
    if b"\r" in content and content.count(b"\r") != content.count(b"\r\n"):
        content = re.sub(rb"(?<!\r)\r*+\n|\r", b"\n", content)
    if not content or content.isspace():
        raise Place(path).error("is empty")
    _refuse_long_line(content, path)
    return Text(path, content, encoding)


def encoding_of(raw: bytes, named: str | None, path: str) -> str:
    refuse_foreign(raw[:HEAD_BYTES], path)
    marked = next((name for name, marks in BYTE_ORDER_MARKS.items() if raw.startswith(marks)), None)
    return marked or named or _unmarked_encoding(raw, path)


def unknown_encoding(name: str) -> InputError:
    return InputError(
        f"{option('encoding', name)} is unknown; try cp1251, gbk or cp932", option="encoding"
    )


def unpacked(path: str) -> tuple[bytes, float]:
    """The file's bytes, and the memory that reading them takes; no bytes if that does not fit."""
    if not memory.fits(n_bytes := MEMORY_PER_BYTE * os.path.getsize(path)):
        return b"", n_bytes
    # Without a name, xopen goes by the content, and a pipe is read only once.
    packed, whole = io.BytesIO(Path(path).read_bytes()), io.BytesIO()
    try:
        with xopen(packed, "rb", threads=0) as stream:
            if stream is packed:
                return packed.getvalue(), n_bytes
            while whole.write(block := stream.read(MOST_ROW_BYTES + 1)):
                if not memory.fits(n_bytes := MEMORY_PER_BYTE * whole.tell()):
                    return b"", n_bytes
                if len(block) > MOST_ROW_BYTES and b"\n" not in block and b"\r" not in block:
                    raise row_too_long(Place(path))
    except (MemoryError, InputError):
        raise
    except Exception as error:  # each of xopen's decompressors has an error class of its own
        raise Place(path).damaged(error) from error
    return whole.getvalue(), n_bytes


def _refuse_long_line(content: bytes, path: str) -> None:
    start = 0
    while start + MOST_ROW_BYTES < len(content):
        if (end := content.rfind(b"\n", start, start + MOST_ROW_BYTES + 1)) < 0:
            raise row_too_long(_place_of(content, start, path))
        start = end + 1


def _refuse_binary(content: bytes, path: str) -> None:
    head = content[:HEAD_BYTES]
    if len(CONTROL_BYTES.findall(head)) > len(head) / 100:
        raise Place(path).error("is not CSV, Parquet or another format that sparsetc reads")


def _unmarked_encoding(raw: bytes, path: str) -> str:
    """UTF-16, UTF-8 or Windows-1252.

    Statistical detectors need prose: a table with a few accents gets the wrong code page.
    """
    head = raw[:HEAD_BYTES]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if abs(even - odd) > len(head) / 8:
        return "UTF-16-BE" if even > odd else "UTF-16-LE"
    _refuse_binary(raw, path)
    if (fault := _first_fault_in_utf8(raw)) is None:
        return "UTF-8"
    nearby = raw[max(0, fault - NEARBY_BYTES) : fault + NEARBY_BYTES]
    foreign = sum(map(len, OTHER_SCRIPT.findall(nearby) + UTF8_ACCENT.findall(nearby)))
    if foreign > len(ACCENTS.findall(nearby)) / 3:
        raise _place_of(raw, fault, path).error(
            "is not UTF-8, and the file does not look like Windows-1252; save it as UTF-8, or "
            f"name its encoding, as in {option('encoding', 'cp1251')}",
            "encoding",
        )
    return "Windows-1252"


def _first_fault_in_utf8(raw: bytes) -> int | None:
    start = len(raw) if raw.isascii() else 0
    while start < len(raw):  # in blocks, since a str may take four bytes for each of the file's
        stop = start + BLOCK_BYTES
        try:
            start += codecs.utf_8_decode(raw[start:stop], "strict", stop >= len(raw))[1]
        except UnicodeDecodeError as error:
            return start + error.start
    return None


def _as_utf8(raw: bytes, encoding: str, path: str) -> bytes:
    if encoding == "UTF-8" and _first_fault_in_utf8(raw) is None:
        return raw
    try:
        return raw.decode(encoding).encode()
    except LookupError as error:
        raise unknown_encoding(encoding) from error
    except UnicodeError as error:
        raise _place_of(raw, getattr(error, "start", 0), path).error(
            f"is not {encoding} text; save the file as UTF-8, or name its encoding with "
            f"{option('encoding')}",
            "encoding",
        ) from error


def _place_of(raw: bytes, position: int, path: str) -> Place:
    return Place(path, raw.count(b"\n", 0, position) + 1)
