"""Read text in blocks. It has no index of its rows, so it is first copied to Parquet."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sparsetc._runtime import progress
from sparsetc._runtime.atomic import atomic_write
from sparsetc.data._cells import MOST_LISTED
from sparsetc.data._row_source import RowSource
from sparsetc.data._table import Table
from sparsetc.data.delimited._csv import read_csv_pieces
from sparsetc.data.delimited._text_pieces import TextPieces
from sparsetc.data.formats._file import DataFile, Spool
from sparsetc.data.formats._json_lines import JSON_LINES, check_lines, parsed_lines
from sparsetc.data.formats._parquet import ParquetParts
from sparsetc.data.formats._parquet_rows import LINE, ParquetRows

PIECE_BYTES = 1 << 23  # its cells take ten times as much at worst


def text_pieces(file: DataFile) -> TextPieces:
    return TextPieces(file.path, file.settings.encoding, PIECE_BYTES)


def spooled_csv(file: DataFile, spool: Spool) -> RowSource:
    with text_pieces(file) as pieces:
        tables = read_csv_pieces(
            pieces, file.names, file.settings.no_header, file.settings.text_column
        )
        first = next(tables)
        contents = (pa.table({**own.columns, LINE: own.lines}) for own in chain([first], tables))
        return _spooled(contents, replace(first, columns={}, lines=None, n_rows=0), spool())


def spooled_json_lines(file: DataFile, spool: Spool) -> RowSource:
    with text_pieces(file) as pieces:
        check_lines(pieces.head)
        contents = (parsed_lines(text) for text in pieces.split(None) if not text.content.isspace())
        return _spooled(contents, Table(file.path, JSON_LINES, {}, 0), spool())


def _spooled(contents: Iterator[pa.Table], spelling: Table, folder: Path) -> RowSource:
    n_rows = 0
    for number, content in enumerate(contents):
        n_rows += content.num_rows
        progress.report(f"reading {spelling.path}", f"{n_rows:,} rows")
        with atomic_write(folder / f"{number}.parquet") as stream:
            pq.write_table(content, stream, use_dictionary=False, write_statistics=False)
    del spelling.notes[MOST_LISTED:]
    return ParquetRows(ParquetParts.at(str(folder), spelling.path), spelling)
