"""The table of file formats. A new one is a module beside this one, and a row."""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sparsetc._runtime import memory
from sparsetc._runtime.options import option
from sparsetc.data._batch import Batch, Vectors, table_of
from sparsetc.data._limits import require_room
from sparsetc.data._place import Place
from sparsetc.data._row_source import RowSource, WholeFile
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.delimited._csv import csv_reading
from sparsetc.data.delimited._text import Text, decoded, read_text, unpacked
from sparsetc.data.formats._anndata import read_anndata
from sparsetc.data.formats._anndata_store import is_zarr
from sparsetc.data.formats._arrays import read_npy, read_npz
from sparsetc.data.formats._file import DataFile, Reading, Spool
from sparsetc.data.formats._json_lines import is_json, read_json_lines
from sparsetc.data.formats._libsvm import is_libsvm, read_libsvm
from sparsetc.data.formats._parquet import parquet_reading
from sparsetc.data.formats._parquet_rows import ParquetRows
from sparsetc.data.formats._picture_folder import is_picture_folder, read_picture_folder
from sparsetc.data.formats._spool import spooled_csv, spooled_json_lines, text_pieces
from sparsetc.data.formats._workbook import is_workbook


@dataclass(frozen=True)
class Format:
    """A binary format is told by its `signature`, and a format of text by `is_text(start)`.

    `reading(file, text)` says what reading it whole takes, before that is done. A format without
    `in_blocks(file, pieces, spool)` cannot be read otherwise. One that `is_table` can also hold
    labels, hints or edges.
    """

    name: str
    reading: Callable[[DataFile, Any], Reading]
    signature: bytes = b""
    is_text: Callable[[Text], bool] = lambda text: False
    in_blocks: Callable[[DataFile, Any, Spool], RowSource] | None = None
    is_table: bool = False


def _at_once(read: Callable[[DataFile, Text], Batch]) -> Callable[[DataFile, Any], Reading]:
    """For a reader that needs no memory beside the text, or that checks its own."""
    return lambda file, text: (0, partial(read, file, text))


def _csv(file: DataFile, text: Text) -> Reading:
    return csv_reading(text, file.names, file.settings.no_header, file.settings.first_text)


FORMATS = (
    Format("npy", _at_once(lambda file, _: read_npy(file.path)), b"\x93NUMPY"),
    Format("npz", _at_once(lambda file, _: read_npz(file.path)), b"PK\x03\x04"),
    Format("h5ad", _at_once(lambda file, _: read_anndata(file)), b"\x89HDF\r\n"),
    Format("zarr", _at_once(lambda file, _: read_anndata(file))),
    Format("pictures", _at_once(lambda file, _: read_picture_folder(file.path))),
    Format(
        "parquet",
        lambda file, _: parquet_reading(file),
        b"PAR1\x15",
        in_blocks=lambda file, *_: ParquetRows.at(file),
        is_table=True,
    ),
    Format("xlsx", _csv, is_text=lambda text: text.sheet is not None, is_table=True),
    Format(
        "jsonl",
        _at_once(lambda file, text: read_json_lines(text, file.settings)),
        is_text=is_json,
        in_blocks=spooled_json_lines,
        is_table=True,
    ),
    Format("libsvm", _at_once(lambda _, text: read_libsvm(text)), is_text=is_libsvm),
    Format("csv", _csv, is_text=lambda text: True, in_blocks=spooled_csv, is_table=True),
)
BY_NAME = {each.name: each for each in FORMATS}


def whole_reading(file: DataFile) -> Reading:
    """What reading all rows at once takes. The function may be called only if that fits."""
    if name := _checked_binary_format(file):
        return BY_NAME[name].reading(file, None)
    path, settings = file.path, file.settings
    if is_workbook(path):
        text = read_text(path, settings.encoding, settings.sheet, file.names, settings.ignore)
    else:
        raw, n_bytes = unpacked(path)
        if not memory.fits(n_bytes):
            return n_bytes, partial(read_whole, file)
        text = decoded(raw, settings.encoding, path)
    return _text_format(text).reading(file, text)


def read_whole(file: DataFile) -> Batch:
    n_bytes, read = whole_reading(file)
    require_room(n_bytes, file.path)
    return read()


def open_blocks(file: DataFile, spool: Spool) -> RowSource:
    name = _checked_binary_format(file) or ("xlsx" if is_workbook(file.path) else None)
    with nullcontext() if name else text_pieces(file) as pieces:
        format = BY_NAME[str(name)] if pieces is None else _text_format(pieces.head)
        if format.in_blocks:
            return format.in_blocks(file, pieces, spool)
    return WholeFile(
        partial(_read_anywhere, replace(file, path=os.path.abspath(file.path)), file.path)
    )


def read_table(
    path: str, encoding: str | None, names: Sequence[str], free_text: str | None = None
) -> Table | None:
    """A file that comes with the data and has the columns `names`. None if it holds arrays."""
    if (name := binary_format(path)) and not BY_NAME[name].is_table:
        return None
    batch = read_whole(DataFile(path, Settings(encoding=encoding, text_column=free_text), names))
    return batch if isinstance(batch, Table) else None


def binary_format(path: str) -> str | None:
    """The format's name. None for whatever is read as text, which includes a workbook."""
    if os.path.isdir(path) or is_picture_folder(path):
        return "zarr" if is_zarr(path) else "pictures" if is_picture_folder(path) else "parquet"
    if not os.path.isfile(path):  # a pipe can be read only once
        return None
    with open(path, "rb") as stream:
        head = stream.read(8)
    binary = [each for each in FORMATS if each.signature]
    name = next((each.name for each in binary if head.startswith(each.signature)), None)
    if name is None and path.lower().endswith(tuple(f".{each.name}" for each in binary)):
        raise Place(path).error("is damaged, or is not the kind of file that its name says")
    return None if name == "npz" and is_workbook(path) else name


def _checked_binary_format(file: DataFile) -> str | None:
    name, place = binary_format(file.path), Place(file.path)
    if file.settings.obsm is not None and name not in ("h5ad", "zarr"):
        raise place.error(f"is no .h5ad file, which {option('obsm')} is for", "obsm")
    if file.settings.sheet is not None and not is_workbook(file.path):
        raise place.error(f"is no .xlsx file, which {option('sheet')} is for", "sheet")
    return name


def _text_format(start: Text) -> Format:
    return next(each for each in FORMATS if each.is_text(start))


def _read_anywhere(file: DataFile, shown: str) -> Batch:
    """For a worker, whose folder may be another: by the absolute path, but under the user's own."""
    batch = read_whole(file)
    for each in filter(None, (batch, table_of(batch))):
        each.path = shown
    if isinstance(batch, Vectors):  # a .npz file would be unpacked anew for each piece
        names = {"label", *file.settings.named_columns}.intersection(batch.named)
        batch.named = {name: batch.named[name] for name in names}
    return batch
