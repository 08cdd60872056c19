"""A text file as UTF-8 bytes, however it was compressed and encoded."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zlib
from dataclasses import dataclass
from typing import Any

from sparsetc._runtime.memory import require_memory

COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}
# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
    codecs.BOM_UTF8: "UTF-8",
}
MEMORY_PER_BYTE = 4  # the text, its cells, their numbers and the matrix are all alive at once
BLOCK_BYTES = 1 << 26
HEAD_BYTES = 4096

CONTROL_BYTES = re.compile(rb"[\x01-\x08\x0e-\x19]")
ACCENTS = re.compile(rb"[\x81-\x9f\xa1-\xff]")
# Western words have an accent or two among plain letters; other scripts have no plain letters.
OTHER_SCRIPT = re.compile(rb"[\x81-\x9f\xa1-\xff]{3,}|(?<![A-Za-z])[\x81-\xff]{2}(?![A-Za-z])")
UTF8_ACCENT = re.compile(rb"[\xc2-\xc5][\x80-\xbf]")


@dataclass(frozen=True)
class Text:
    """`content` is UTF-8 whose lines end in LF or CRLF; `encoding` is what the file was in."""

    path: str
    content: bytes
    encoding: str


def read_text(path: str, encoding: str | None = None) -> Text:
    raw = _read_bytes(path)
    encoding = _marked_encoding(raw) or encoding or _guess_encoding(raw, path)
    content = _as_utf8(raw, encoding, path).removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    _refuse_binary(content, path)
    if b"\r" in content and content.count(b"\r") != content.count(b"\r\n"):
        content = re.sub(rb"\r*\n|\r", b"\n", content)
    if not content or content.isspace():
        raise ValueError(f"{path} is empty")
    return Text(path, content, encoding)


def _read_bytes(path: str) -> bytes:
    _require_room(os.path.getsize(path), path)
    with open(path, "rb") as stream:
        raw = stream.read()
    for magic, module in COMPRESSIONS.items():
        if raw.startswith(magic):
            return _decompressed(module, raw, path)
    return raw


def _decompressed(module: Any, raw: bytes, path: str) -> bytes:
    whole = io.BytesIO()
    try:
        with module.open(io.BytesIO(raw)) as stream:
            while whole.write(stream.read(BLOCK_BYTES)):
                _require_room(whole.tell(), path)
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"{path} is cut short or damaged ({error}); copy it again") from error
    return whole.getvalue()


def _require_room(n_bytes: int, path: str) -> None:
    advice = "save the data as .npy, which is mapped and not loaded"
    require_memory(MEMORY_PER_BYTE * n_bytes, f"reading {path}", advice)


def _refuse_binary(content: bytes, path: str) -> None:
    head = content[:HEAD_BYTES]
    if len(CONTROL_BYTES.findall(head)) > len(head) / 100:
        raise ValueError(f"{path} is not CSV, TSV, Parquet, .npy, .npz or LIBSVM text")


def _marked_encoding(raw: bytes) -> str | None:
    return next((name for mark, name in BYTE_ORDER_MARKS.items() if raw.startswith(mark)), None)


def _guess_encoding(raw: bytes, path: str) -> str:
    head = raw[:HEAD_BYTES]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if abs(even - odd) > len(head) / 8:
        return "UTF-16-BE" if even > odd else "UTF-16-LE"
    _refuse_binary(raw, path)
    fault = _first_fault_in_utf8(raw)
    if fault is None:
        return "UTF-8"
    nearby = raw[max(0, fault - (1 << 18)) : fault + (1 << 18)]
    foreign = sum(map(len, OTHER_SCRIPT.findall(nearby) + UTF8_ACCENT.findall(nearby)))
    if foreign > len(ACCENTS.findall(nearby)) / 3:
        raise ValueError(
            f"{path}, line {_line_at(raw, fault)} is not UTF-8, and the file does not look like "
            "Windows-1252; save it as UTF-8, or name its encoding, as in --encoding cp1251"
        )
    return "Windows-1252"


def _first_fault_in_utf8(raw: bytes) -> int | None:
    start = len(raw) if raw.isascii() else 0
    while start < len(raw):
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
        raise ValueError(f"--encoding {encoding} is unknown; try cp1251, gbk or cp932") from error
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path}, line {_line_at(raw, error.start)} is not {encoding} text; save the file as "
            "UTF-8, or name its encoding with --encoding"
        ) from error


def _line_at(raw: bytes, position: int) -> int:
    return raw.count(b"\n", 0, position) + 1
