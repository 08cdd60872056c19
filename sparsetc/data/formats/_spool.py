"""Open a data file for reading in pieces. Text has no index, so it is first copied to Parquet."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sparsetc._runtime import progress
from sparsetc._runtime.atomic import atomic_write
from sparsetc.data._cells import MOST_LISTED
from sparsetc.data._parts import LINE, ParquetRows, Parts, WholeFile
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.delimited._csv import read_csv_pieces
from sparsetc.data.delimited._text import Text
from sparsetc.data.delimited._text_pieces import TextPieces
from sparsetc.data.formats._json_lines import JSON_LINES, check_lines, is_json, parsed_lines
from sparsetc.data.formats._libsvm import is_libsvm
from sparsetc.data.formats._parquet import ParquetParts
from sparsetc.data.formats._source import binary_format, check_options
from sparsetc.data.formats._workbook import is_workbook

PIECE_BYTES = 1 << 23  # its cells take ten times as much at worst


def open_parts(
    path: str, settings: Settings, known_names: Sequence[str], spool: Callable[[], Path]
) -> Parts:
    """`spool` makes an empty folder, which must last as long as the parts."""
    progress.report(f"reading {path}")
    kind = binary_format(path)
    check_options(path, kind, settings)
    if kind == "parquet":
        return ParquetRows.at(path)
    if kind or is_workbook(path):
        return WholeFile(path, settings, known_names)
    with TextPieces(path, settings.encoding, PIECE_BYTES) as pieces:
        if is_libsvm(pieces.head):
            return WholeFile(path, settings, known_names)
        spelling = Table(path, JSON_LINES, {}, 0)
        if is_json(pieces.head):
            check_lines(pieces.head)
            contents = _json_contents(pieces.split(None))
        else:
            names = [*known_names, *settings.named_columns]
            tables = read_csv_pieces(pieces, names, settings.no_header, settings.text_column)
            first = next(tables)
            spelling = replace(first, columns={}, lines=None, n_rows=0)
            contents = (
                pa.table({**own.columns, LINE: own.lines}) for own in chain([first], tables)
            )
        folder, n_rows = spool(), 0
        for number, content in enumerate(contents):
            progress.report(f"reading {path}", f"{(n_rows := n_rows + content.num_rows):,} rows")
            with atomic_write(folder / f"{number}.parquet") as stream:
                pq.write_table(content, stream, use_dictionary=False, write_statistics=False)
    del spelling.notes[MOST_LISTED:]
    return ParquetRows(ParquetParts.at(str(folder), path), spelling)


def _json_contents(texts: Iterator[Text]) -> Iterator[pa.Table]:
    return (parsed_lines(text) for text in texts if not text.content.isspace())
