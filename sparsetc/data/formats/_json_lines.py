"""Read JSON lines: an object on each line, whose keys are the columns."""

import json
import re

import pyarrow as pa
from pyarrow import json as arrow_json

from sparsetc._runtime.errors import shortened
from sparsetc.data._limits import MOST_ROW_BYTES, check_columns
from sparsetc.data._place import Place
from sparsetc.data._table import Table
from sparsetc.data._typed import typed_table
from sparsetc.data.delimited._text import Text

JSON_LINES = "JSON lines"
START = re.compile(rb'\s*(\{\s*"[^"]*"\s*:|\[\s*[{\[]\s*["\d-])')
TWO_LINES = re.compile(rb"\s*\{[^\n]*\}[ \t\r]*\n\s*\{|\s*\{[^\n{}]*\}\s*\Z")


def is_json(text: Text) -> bool:
    return START.match(text.content) is not None


def read_json_lines(text: Text) -> Table:
    check_lines(text)
    return typed_table(parsed_lines(text), text.path, JSON_LINES)


def check_lines(text: Text) -> None:
    if not TWO_LINES.match(text.content):
        raise Place(text.path).error(
            "is one JSON document, and sparsetc reads JSON lines; save an object on each line, as "
            "pandas does with to_json(orient='records', lines=True)"
        )


def parsed_lines(text: Text) -> pa.Table:
    """Nested objects become columns of their own, such as `meta.source`."""
    # In one block, so that the row of an error counts from the start.
    size = min(len(text.content) + 1, 16 * MOST_ROW_BYTES)
    try:
        content = arrow_json.read_json(
            pa.BufferReader(text.content), arrow_json.ReadOptions(block_size=size)
        )
    except pa.ArrowException as error:
        raise _described(str(error), text) from error
    while any(map(pa.types.is_struct, content.schema.types)):
        content = content.flatten()
    check_columns(content.num_columns, text.path)
    return content


def _described(message: str, text: Text) -> Exception:
    cause, _, row = message.removeprefix("JSON parse error: ").partition(" in row ")
    lines = enumerate(text.content.split(b"\n"), text.first_line)
    filled = ((number, own) for number, own in lines if own.strip())
    # Arrow names the row of a changed type, but not that of bad syntax.
    faulty = (n for i, (n, own) in enumerate(filled) if str(i) == row or not _is_json(own))
    line = next(faulty, None)
    cure = "give each key one type, or null" if "changed from" in cause else "correct that line"
    return Place(text.path, line).error(f"is not a row of JSON ({shortened(cause)}); {cure}")


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
