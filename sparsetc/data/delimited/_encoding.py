"""The encoding of a text file, judged by all of its bytes, and without holding them."""

import codecs
import re
from collections.abc import Callable
from typing import IO

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.options import option
from sparsetc.data._place import Place
from sparsetc.data.formats._foreign import refuse_foreign

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
BYTE_ORDER_MARKS = {
    "UTF-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "UTF-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "UTF-8": (codecs.BOM_UTF8,),
}
BLOCK_BYTES = 1 << 22  # decoded at a time
HEAD_BYTES = 4096  # enough to tell text from binary data
NEARBY_BYTES = 1 << 18  # from the first byte that is not UTF-8, either way: thousands of words

CONTROL_BYTES = re.compile(rb"[\x01-\x08\x0e-\x19]")
ACCENTS = re.compile(rb"[\x81-\x9f\xa1-\xff]")
# Western words have an accent or two among plain letters; other scripts have no plain letters.
OTHER_SCRIPT = re.compile(rb"[\x81-\x9f\xa1-\xff]{3,}|(?<![A-Za-z])[\x81-\xff]{2}(?![A-Za-z])")
UTF8_ACCENT = re.compile(rb"[\xc2-\xc5][\x80-\xbf]")


def encoding_of(opened: Callable[[], IO[bytes]], named: str | None, path: str) -> str:
    """One that decodes the whole file: a marked or the `named` one, UTF-16, UTF-8 or Windows-1252.

    Statistical detectors need prose: a table with a few accents gets the wrong code page.
    """
    with opened() as stream:
        head = stream.read(HEAD_BYTES)
    refuse_foreign(head, path)
    if (encoding := _evident_encoding(head, named)) is None:
        refuse_binary(head, path)
        if (fault := _first_fault(opened, "UTF-8")) is None:
            return "UTF-8"
        line, nearby = fault
        foreign = sum(map(len, OTHER_SCRIPT.findall(nearby) + UTF8_ACCENT.findall(nearby)))
        if foreign > len(ACCENTS.findall(nearby)) / 3:
            raise Place(path, line).error(
                "is not UTF-8, and the file does not look like Windows-1252; save it as UTF-8, or "
                f"name its encoding, as in {option('encoding', 'cp1251')}",
                "encoding",
            )
        encoding = "Windows-1252"
    if fault := _first_fault(opened, encoding):
        raise Place(path, fault[0]).error(
            f"is not {encoding} text; save the file as UTF-8, or name its encoding with "
            f"{option('encoding')}",
            "encoding",
        )
    return encoding


def refuse_binary(head: bytes, path: str) -> None:
    if len(CONTROL_BYTES.findall(head)) > len(head) / 100:
        raise Place(path).error("is not CSV, Parquet or another format that sparsetc reads")


def _evident_encoding(head: bytes, named: str | None) -> str | None:
    for name, marks in BYTE_ORDER_MARKS.items():
        if head.startswith(marks):
            return name
    if named:
        try:
            "a".encode(named)
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"{option('encoding', named)} is unknown; try cp1251, gbk or cp932",
                option="encoding",
            ) from error
        return named
    even, odd = head[::2].count(0), head[1::2].count(0)
    if abs(even - odd) > len(head) / 8:
        return "UTF-16-BE" if even > odd else "UTF-16-LE"
    return None


def _first_fault(opened: Callable[[], IO[bytes]], encoding: str) -> tuple[int, bytes] | None:
    """The line of the first bytes that the encoding cannot decode, and the bytes around them."""
    decoder, line, before = codecs.getincrementaldecoder(encoding)(), 1, b""
    with opened() as stream:
        while True:
            block = stream.read(BLOCK_BYTES)
            try:
                decoder.decode(block, not block)
            except UnicodeError as error:
                start = getattr(error, "start", 0)
                around, position = before + block + stream.read(NEARBY_BYTES), len(before) + start
                nearby = around[max(0, position - NEARBY_BYTES) : position + NEARBY_BYTES]
                return line + block.count(b"\n", 0, start), nearby
            if not block:
                return None
            line, before = line + block.count(b"\n"), block[-NEARBY_BYTES:]
