"""Split delimited text with Python's own reader, which forgives much and knows its line."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from sparsetc.tables._place import Place
from sparsetc.tables._text import Text

WHOLE_LINE = "\x1f"  # a delimiter that no file holds

csv.field_size_limit(2**31 - 1)


class Record(NamedTuple):
    line: int
    cells: list[str]


def read_records(
    text: Text, delimiter: str, first_line: int = 1, last_line: int | None = None
) -> Iterator[Record]:
    """Each row with its first line. Quotes go unchecked with a `last_line`, which may cut one."""
    consumed: list[str] = []

    def lines() -> Iterator[str]:
        for raw in islice(io.BytesIO(text.content), first_line - 1, last_line):
            consumed.append(raw.decode().strip() + "\n" if delimiter == " " else raw.decode())
            yield consumed[-1]

    line = first_line
    for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
        if len(consumed) > 1 and last_line is None:
            _check_quotes(consumed, delimiter, Place(text.path, line))
        yield Record(line, cells)
        line += len(consumed)
        consumed.clear()


def _check_quotes(lines: list[str], delimiter: str, where: Place) -> None:
    """Raise for a stray quote, which would swallow the rows after it."""
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise where.error('opens a quote (") that is not closed; remove it') from error
