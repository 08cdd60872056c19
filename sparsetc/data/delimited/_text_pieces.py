"""A text file as pieces of UTF-8, each of which ends where a row does."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Self

from xopen import xopen

from sparsetc.data._limits import MOST_ROW_BYTES
from sparsetc.data.delimited._encoding import encoding_of
from sparsetc.data.delimited._records import open_quote
from sparsetc.data.delimited._text import (
    Text,
    first_piece,
    later_piece,
    unpacking,
    with_plain_line_ends,
)


class TextPieces:
    """The `head` is whole lines from the start. Together, the pieces are what `read_text` gives."""

    def __init__(self, path: str, encoding: str | None, size: int) -> None:
        self.path, self.size, self.files = path, size, ExitStack()
        self._opened = lambda: xopen(path, "rb", threads=0)
        with unpacking(path):
            self.encoding = encoding_of(self._opened, encoding, path)

    def __enter__(self) -> Self:
        with ExitStack() as files:
            raw = files.enter_context(self._opened())
            self.stream = io.TextIOWrapper(raw, self.encoding, newline="")
            self.head = first_piece(self.path, self._lines(self.size), self.encoding)
            self.files = files.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.files.close()

    def split(self, delimiter: str | None) -> Iterator[Text]:
        """With a delimiter, a piece does not end within quotes. The last is never a short one."""
        content, line = self.head.content, 1
        while content:
            content = self._closed(content, delimiter) if delimiter else content
            following = self._lines(self.size)
            if self._has_ended:  # a footer needs rows above it
                content, following = content + following, b""
            text = later_piece(self.path, content, self.encoding, line)
            yield text
            content, line = following, line + text.content.count(b"\n")

    def _closed(self, content: bytes, delimiter: str) -> bytes:
        """A quote that stays open for longer than any row is a stray one, for the parser."""
        start, whole = open_quote(content, 0, delimiter), bytearray(content)
        while start is not None and len(whole) - start <= MOST_ROW_BYTES:
            whole += (more := self._lines(0))
            if not more:
                break
            if b'"' in more.replace(b'""', b""):
                start, earlier = open_quote(whole, start, delimiter), start
                if start == earlier:  # it has met a quote that does not close it
                    break
        return bytes(whole)

    def _lines(self, size: int) -> bytes:
        with unpacking(self.path):
            text = self.stream.read(size)
            self._has_ended = len(text) < size
            text += self.stream.readline(MOST_ROW_BYTES + 1)
            if text.endswith("\r"):  # it may be the start of CR CR LF
                text += self.stream.readline(MOST_ROW_BYTES + 1)
        return with_plain_line_ends(text.encode())
