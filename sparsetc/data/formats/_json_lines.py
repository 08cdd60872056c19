"""Read JSON lines: an object on each line, whose keys are the columns."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from sparsetc._runtime.errors import quoted, shortened
from sparsetc.data._cells import Cells, folded, without_nan
from sparsetc.data._common_type import as_json, common_type, converted, has_values
from sparsetc.data._limits import check_columns, require_room
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data._typed import typed_table
from sparsetc.data.delimited._text import Text

JSON_LINES = "JSON lines"
REMARKS = rb"(?:\s*+(?:# |//|```)[^\n]*+\n)*+\s*+"  # which JSON forbids, but which make it no CSV
START = re.compile(REMARKS + rb'(\{\s*"[^"]*"\s*:|\[\s*[{\[]\s*["\d-])')
TWO_LINES = re.compile(REMARKS + rb"(\{[^\n]*\}[ \t\r]*\n\s*\{|\{[^\n{}]*\}\s*\Z)")
KEY = re.compile(rb'"(\w+)"\s*:')
NEXT_VALUE = re.compile(r"\S")
PIECE_BYTES = 1 << 23  # as Python's objects, it takes ten times as much
SAMPLE_BYTES = 1 << 17  # of a piece, in which the different keys are counted
EXACT_BELOW = 2.0**53  # a larger float may have been a whole number that lost digits
KINDS = {bool: "true or false", int: "a number", float: "a number", str: "text", list: "a list"}


def is_json(text: Text) -> bool:
    return START.match(text.content) is not None


def read_json_lines(text: Text, settings: Settings | None = None) -> Table:
    check_lines(text)
    parts = list(parsed_pieces(_pieces(text), settings or Settings()))
    names = dict.fromkeys(name for part in parts for name in part.column_names)
    check_columns(len(names), text.path)
    require_room(8 * len(names) * sum(part.num_rows for part in parts), text.path)
    columns = {}
    for name in names:
        pieces = [
            part[name] if part.schema.get_field_index(name) >= 0 else pa.nulls(part.num_rows)
            for part in parts
        ]
        kind = common_type(partial(iter, pieces))
        own = (pa.chunked_array(converted(cells, kind)) for cells in pieces)
        columns[name] = pa.chunked_array([chunk for cells in own for chunk in cells.chunks], kind)
    content = pa.table(columns)
    return typed_table(content.select(in_order(content.schema).names), text.path, JSON_LINES)


def check_lines(text: Text) -> None:
    if not TWO_LINES.match(text.content):
        raise Place(text.path).error(
            "is one JSON document, and sparsetc reads JSON lines; save an object on each line, as "
            "pandas does with to_json(orient='records', lines=True)"
        )


def parsed_pieces(pieces: Iterable[Text], settings: Settings) -> Iterator[pa.Table]:
    """A table of each piece. Nested objects become columns of their own, such as `meta.source`."""
    parser = _Parser(settings)
    for text in pieces:
        if text.content.strip():
            yield parser.parsed(text)


def in_order(schema: pa.Schema) -> pa.Schema:
    """The columns with those of one object together, wherever the file was cut into pieces."""
    ranks: dict[str, int] = {}
    places, parents = {}, set()
    for name in schema.names:
        steps = name.split(".")
        paths = [".".join(steps[: count + 1]) for count in range(len(steps))]
        places[name] = [ranks.setdefault(path, len(ranks)) for path in paths]
        parents.update(paths[:-1])
    kept = (each for each in schema if each.name not in parents or each.type != pa.null())
    return pa.schema(sorted(kept, key=lambda field: places[field.name]))


def _pieces(text: Text) -> Iterator[Text]:
    start, line = 0, text.first_line
    while start < len(text.content):
        stop = text.content.find(b"\n", start + PIECE_BYTES) + 1 or len(text.content)
        yield replace(text, content=text.content[start:stop], first_line=line)
        start, line = stop, line + text.content.count(b"\n", start, stop)


class _Parser:
    """Arrow's parser is the faster, and Python's takes over where that fails or would round."""

    def __init__(self, settings: Settings) -> None:
        self._label = folded(settings.label_column) if settings.label_column else None
        self._label_kind: str | None = None
        used = [folded(name) for name in replace(settings, ignore=()).named_columns]
        ignored = (folded(part) for name in settings.ignore for part in name.split(","))
        self._ignored = {key for key in ignored if not any(u.startswith(f"{key}.") for u in used)}

    def parsed(self, text: Text) -> pa.Table:
        columns = self._by_arrow(text) or self._by_python(text)
        check_columns(len(columns), text.path)
        return pa.table(
            {
                n: cells if has_values(cells) else pa.nulls(len(cells))
                for n, cells in columns.items()
            }
        )

    def _by_arrow(self, text: Text) -> dict[str, Cells] | None:
        def read(schema: pa.Schema | None) -> pa.Table:
            blocks = arrow_json.ReadOptions(block_size=len(text.content) + 1)
            types = arrow_json.ParseOptions(explicit_schema=schema)
            return arrow_json.read_json(pa.BufferReader(text.content), blocks, types)

        # Arrow gives every row a cell for every key, as of a bag of words, even an ignored one.
        n_keys = len(set(KEY.findall(text.content, 0, SAMPLE_BYTES)))
        if n_keys * text.content.count(b"\n") > len(text.content):
            return None
        try:
            content = read(None)
            if (plain := pa.schema(map(_without_dates, content.schema))) != content.schema:
                content = read(plain)
        except pa.ArrowException:
            return None
        columns = dict(self._flat_columns(content))
        for name, cells in columns.items():
            if _may_be_rounded(cells) or "struct<>" in str(cells.type):  # Parquet has no such type
                return None
            if folded(name) == self._label and has_values(cells):
                first = without_nan(cells).drop_null()[0].as_py()
                if not self._is_as_other_labels(first):
                    return None  # Python's parser knows the line
        return {name: without_nan(cells) for name, cells in columns.items()}

    def _flat_columns(self, content: pa.Table) -> Iterator[tuple[str, Cells]]:
        for name, cells in zip(content.column_names, content.columns, strict=True):
            if not pa.types.is_struct(cells.type):
                yield name, cells
            elif folded(name) in self._ignored:
                yield name, pa.nulls(len(cells))
            else:
                yield from self._flat_columns(pa.table({name: cells}).flatten())

    def _by_python(self, text: Text) -> dict[str, Cells]:
        found: dict[str, dict[int, Any]] = {}
        lines, label = [], None
        for row, (line, record) in enumerate(_records(text)):
            lines.append(line)
            for name, value in self._flat_values(record):
                if name not in found:
                    found[name], label = {}, name if folded(name) == self._label else label
                if value is None or value != value:  # json.dumps writes pandas' gaps as NaN
                    continue
                if name == label and not self._is_as_other_labels(value):
                    raise Place(text.path, line).error(
                        f"has {KINDS[type(value)]} in {quoted(name)}, where earlier lines have "
                        f"{self._label_kind}; give each key one type, or null"
                    )
                found[name][row] = value
        require_room(8 * len(lines) * len(found), text.path)
        try:
            return {name: _column(values, len(lines)) for name, values in found.items()}
        except UnicodeEncodeError as error:
            faulty = (line for line, record in _records(text) if not _is_unicode(record))
            raise Place(text.path, next(faulty, None)).error(
                "has half of a character, such as \\ud83d alone; correct that line"
            ) from error

    def _flat_values(self, record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
        for key, value in record.items():
            if not isinstance(value, dict):
                yield prefix + key, value
            elif self._ignored and folded(prefix + key) in self._ignored:
                yield prefix + key, None
            else:
                yield from self._flat_values(value, f"{prefix}{key}.")

    def _is_as_other_labels(self, value: object) -> bool:
        """Among labels of mixed types, 1 and "1" could be one class or two."""
        self._label_kind = self._label_kind or KINDS[type(value)]
        return self._label_kind == KINDS[type(value)]


def _without_dates(field: pa.Field) -> pa.Field:
    """JSON has no dates. Arrow takes any string that looks like one for one, and respells it."""
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(_without_dates, field.type)))
    if pa.types.is_list(field.type):
        return field.with_type(pa.list_(_without_dates(field.type.value_field)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field


def _may_be_rounded(cells: Cells) -> bool:
    if not pa.types.is_floating(cells.type):
        return False
    return bool(pc.any(pc.greater_equal(pc.abs(cells), EXACT_BELOW)).as_py())


def _records(text: Text) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object, and the line on which it starts."""
    content, decode = text.content.decode(), json.JSONDecoder().raw_decode
    line, start, end = text.first_line, 0, 0
    while found := NEXT_VALUE.search(content, end):
        line, start = line + content.count("\n", start, found.start()), found.start()
        try:
            record, end = decode(content, start)
            if not isinstance(record, dict):
                raise ValueError("it is no object")
        except (ValueError, RecursionError) as error:
            cause = shortened(getattr(error, "msg", str(error)))
            where = Place(text.path, line)
            raise where.error(f"is not a row of JSON ({cause}); correct that line") from error
        yield line, record


def _column(values: dict[int, Any], n_rows: int) -> Cells:
    """The values of these rows, in their common type, and nulls in the other rows."""
    rows_by_type: dict[tuple[type, bool], list[int]] = {}
    for row, value in values.items():
        is_long = type(value) is int and not -(2**63) <= value < 2**63
        rows_by_type.setdefault((type(value), is_long), []).append(row)
    parts = [_array([values[row] for row in rows]) for rows in rows_by_type.values()]
    kind = common_type(partial(iter, parts))
    rows = [row for rows in rows_by_type.values() for row in rows]
    positions = np.full(n_rows, -1)
    positions[rows] = np.arange(len(rows))
    cells = pa.chunked_array([converted(part, kind) for part in parts], kind)
    return cells.take(pa.array(positions, mask=positions < 0))


def _array(values: list[Any]) -> Cells:
    """Values of one Python type. What Arrow has no type for stays as JSON spells it."""
    for kind in (None, pa.uint64()):
        with suppress(pa.ArrowException, OverflowError):
            cells = pa.array(values, kind)
            if "struct<>" not in str(cells.type):
                return cells
    return as_json(values)


def _is_unicode(record: dict[str, Any]) -> bool:
    return not re.search("[\ud800-\udfff]", json.dumps(record, ensure_ascii=False))
