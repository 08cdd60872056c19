"""Read text in blocks. It has no index of its rows, so it is first copied to Parquet."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sparsetc._runtime import progress
from sparsetc._runtime.atomic import atomic_write
from sparsetc.data._cells import Cells
from sparsetc.data._row_source import RowSource
from sparsetc.data._table import Table
from sparsetc.data.delimited._csv import read_csv_pieces
from sparsetc.data.delimited._text_pieces import TextPieces
from sparsetc.data.formats._file import DataFile, Spool
from sparsetc.data.formats._json_lines import JSON_LINES, check_lines, in_order, parsed_pieces
from sparsetc.data.formats._parquet import ParquetParts
from sparsetc.data.formats._parquet_rows import LINE, ParquetRows

PIECE_BYTES = 1 << 23  # its cells take ten times as much at worst


def text_pieces(file: DataFile) -> TextPieces:
    return TextPieces(file.path, file.settings.encoding, PIECE_BYTES)


def spooled_csv(file: DataFile, pieces: TextPieces, spool: Spool) -> RowSource:
    folder, settings = spool(), file.settings

    def earlier(position: int) -> Iterator[Cells]:
        return (pq.ParquetFile(part).read().column(position) for part in folder.glob("*.parquet"))

    tables = read_csv_pieces(pieces, file.names, settings.no_header, settings.first_text, earlier)
    first = next(tables)
    contents = (pa.table({**own.columns, LINE: own.lines}) for own in chain([first], tables))
    parts = _spooled(contents, file.path, folder)
    return ParquetRows(parts, replace(first, columns={}, lines=None, n_rows=0))


def spooled_json_lines(file: DataFile, pieces: TextPieces, spool: Spool) -> RowSource:
    check_lines(pieces.head)
    parts = _spooled(parsed_pieces(pieces.split(None), file.settings), file.path, spool())
    parts = replace(parts, schema=in_order(parts.schema))
    return ParquetRows(parts, Table(file.path, JSON_LINES, {}, 0))


def _spooled(contents: Iterator[pa.Table], path: str, folder: Path) -> ParquetParts:
    n_rows = 0
    for number, content in enumerate(contents):
        n_rows += content.num_rows
        progress.report(f"reading {path}", f"{n_rows:,} rows")
        with atomic_write(folder / f"{number}.parquet") as stream:
            pq.write_table(content, stream, use_dictionary=False, write_statistics=False)
    return ParquetParts.at(DataFile(str(folder)), path)
