"""A text file as pieces of UTF-8, each of which ends where a row does."""

import codecs
import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from xopen import xopen

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.options import option
from sparsetc.data._limits import MOST_ROW_BYTES, row_too_long
from sparsetc.data._place import Place
from sparsetc.data.delimited._records import open_quote
from sparsetc.data.delimited._text import Text, encoding_of, unknown_encoding


class TextPieces:
    """The `head` is whole lines from the start, and its encoding counts for the rest."""

    def __init__(self, path: str, encoding: str | None, size: int) -> None:
        self.path, self.size, self.files = path, size, ExitStack()
        with self._reading(1), xopen(path, "rb", threads=0) as stream:
            start = stream.read(size)
        self.encoding = encoding_of(start[: start.rfind(b"\n") + 1 or None], encoding, path)

    def __enter__(self) -> Self:
        raw = self.files.enter_context(xopen(self.path, "rb", threads=0))
        try:
            self.stream = io.TextIOWrapper(raw, self.encoding)
            content = self._lines(self.size, 1).removeprefix(codecs.BOM_UTF8)
            if not content.strip():
                raise Place(self.path).error("is empty")
        except BaseException as error:
            self.files.close()
            raise (
                unknown_encoding(self.encoding) if isinstance(error, LookupError) else error
            ) from None
        self.head = Text(self.path, content, self.encoding)
        return self

    def __exit__(self, *_: object) -> None:
        self.files.close()

    def split(self, delimiter: str | None) -> Iterator[Text]:
        """With a delimiter, a piece does not end within quotes."""
        content, line = self.head.content, 1
        while content:
            content = self._closed(content, delimiter, line) if delimiter else content
            yield Text(self.path, content.removesuffix(b"\x1a"), self.encoding, first_line=line)
            line += content.count(b"\n")
            content = self._lines(self.size, line)

    def _closed(self, content: bytes, delimiter: str, line: int) -> bytes:
        """A quote that stays open for a whole further piece is a stray one, for the parser."""
        start, whole = open_quote(content, 0, delimiter), bytearray(content)
        while start is not None and len(whole) < len(content) + self.size:
            whole += (more := self._lines(0, line))
            if not more:
                break
            start = open_quote(whole, start, delimiter) if b'"' in more else start
        return bytes(whole)

    def _lines(self, size: int, line: int) -> bytes:
        with self._reading(line):
            start, rest = self.stream.read(size), self.stream.readline(MOST_ROW_BYTES)
        if len(rest) == MOST_ROW_BYTES:
            raise row_too_long(Place(self.path))
        return (start + rest).encode()

    @contextmanager
    def _reading(self, line: int) -> Iterator[None]:
        try:
            yield
        except (MemoryError, InputError, FileNotFoundError, PermissionError):
            raise
        except UnicodeError as error:
            raise Place(self.path).error(
                f"is not {self.encoding} text, somewhere from line {line:,} on; save the file as "
                f"UTF-8, or name its encoding with {option('encoding')}",
                "encoding",
            ) from error
        except Exception as error:  # each of xopen's decompressors has an error class of its own
            raise Place(self.path).damaged(error) from error
