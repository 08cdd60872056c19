"""`Input`: the user's data, be it a file, a frame or an array, before it is read."""

import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import scipy.sparse as sp

from sparsetc._runtime import memory, progress
from sparsetc._runtime.atomic import writing
from sparsetc._runtime.containers import is_dask
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.options import option
from sparsetc.data._batch import Batch
from sparsetc.data._cells import Cells
from sparsetc.data._keys import Keys
from sparsetc.data._place import Place
from sparsetc.data._row_source import InMemory, RowSource
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.formats._anndata import from_anndata
from sparsetc.data.formats._file import DataFile, Reading, Reads, Spool
from sparsetc.data.formats._frames import array_vectors, arrow_table, frame_of, frame_table
from sparsetc.data.formats._parquet import ParquetParts
from sparsetc.data.formats._parquet_rows import ParquetRows
from sparsetc.data.formats._picture_folder import is_picture_folder, picture_files
from sparsetc.data.formats._registry import open_blocks, whole_reading

FRAME = "the frame"
BYTES_PER_FRAME_BYTE = 4  # a Dask frame's parts, their union, its cells and the matrix


class Input(ABC):
    """`name` is what messages call it. It may have a `path`, or be a pandas `frame`."""

    name: str
    path: str | None = None
    frame: pd.DataFrame | None = None
    key_column: str | None = None
    can_be_read_again = True

    @abstractmethod
    def reading(self) -> Reading:
        """The memory that all rows take at once, and a function that reads them if that fits."""

    @abstractmethod
    def blocks(self, spool: Spool) -> RowSource: ...

    def check_unchanged(self) -> None:  # noqa: B027
        """Raise if a file is no longer the one that the job began with."""

    def with_every_column(self) -> "Input":
        """The same data, for a person to read: no column is left `unread`."""
        return self

    def keys(self, id_column: str | None, ids: Cells | None, n_rows: int) -> Keys:
        """The keys of all rows, given what `identifiers` has found."""
        if self.frame is not None and id_column == self.key_column:
            return Keys(self.frame.index)
        own = None if self.frame is None else self.frame.index
        return Keys.of(id_column, ids, n_rows, own)


def input_of(
    data: Any,
    settings: Settings,
    known_names: Sequence[str] = (),
    known_id: str | None = None,
    reads: Reads = Reads.NOT_IGNORED,
) -> Input:
    """The last three arguments say what is known of its columns, as in `DataFile`."""
    wanted = DataFile(FRAME, settings, known_names, known_id, reads)
    if isinstance(data, str | os.PathLike):
        return _File(replace(wanted, path=os.fspath(data)))
    if hasattr(type(data), "obsm"):
        return _Held(from_anndata(data, settings.obsm, known_names))
    for name in ("obsm", "sheet", "encoding", "no_header"):
        if getattr(settings, name):
            raise InputError(
                f"{option(name)} does not apply to a {type(data).__name__}", option=name
            )
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        data = frame_of(data)
    if is_dask(data) and hasattr(data, "columns"):
        n_bytes = BYTES_PER_FRAME_BYTE * data.memory_usage(deep=True).sum().compute()
        if not memory.fits(n_bytes):
            return _DaskFrame(data, n_bytes)
        data = data.compute()
    if isinstance(data, pd.DataFrame):
        frame = data.copy()  # so that a later change to it cannot part the rows from their results
        return _Held(frame_table(frame, FRAME, wanted), frame)
    is_column = hasattr(type(data), "name")  # a Series of any library
    if hasattr(type(data), "collect_schema") or (
        hasattr(data, "__arrow_c_stream__") and not is_column
    ):
        return _Held(frame_table(data, FRAME))
    is_array = isinstance(data, list) or (hasattr(data, "__array__") and not is_column)
    if is_array or sp.issparse(data) or is_dask(data):
        return _Held(array_vectors(data))
    raise InputError(
        "the data must be a path, a pandas, polars or Dask frame, an Arrow table, an AnnData or an "
        f"array; got {type(data).__name__}"
    )


class _File(Input):
    def __init__(self, file: DataFile) -> None:
        self._file, self.name = file, file.path
        self.path = os.path.abspath(file.path)
        self.can_be_read_again = os.path.isfile(self.path) or os.path.isdir(self.path)
        self._stamps = stamps_of([self.path])

    def reading(self) -> Reading:
        return whole_reading(self._unchanged())

    def blocks(self, spool: Spool) -> RowSource:
        return open_blocks(self._unchanged(), spool)

    def check_unchanged(self) -> None:
        if stamps_of([str(self.path)]) != self._stamps:
            raise Place(self.name).error(
                "has changed since it was first read; start a new job on it"
            )

    def with_every_column(self) -> Input:
        other = copy(self)
        other._file = replace(self._file, reads=Reads.ALL)  # noqa: SLF001
        return other

    def _unchanged(self) -> DataFile:
        """The file, even if the working folder has changed since it was named."""
        self.check_unchanged()
        path = str(self.path)
        progress.report(f"reading {self.name}")
        return self._file if os.path.abspath(self.name) == path else replace(self._file, path=path)


class _Held(Input):
    def __init__(self, batch: Batch, frame: pd.DataFrame | None = None) -> None:
        self._batch, self.name, self.frame = batch, batch.path, frame
        self.key_column = getattr(batch, "key_column", None)

    def reading(self) -> Reading:
        return 0, lambda: replace(self._batch, notes=list(self._batch.notes))

    def blocks(self, spool: Spool) -> RowSource:
        return InMemory(self._batch)

    def with_every_column(self) -> Input:
        return self if self.frame is None else _Held(frame_table(self.frame, FRAME), self.frame)


class _DaskFrame(Input):
    """It is computed once, into Parquet: after a merge, its rows come in a new order each time."""

    name = FRAME

    def __init__(self, frame: Any, n_bytes: float) -> None:
        import dask

        self._n_bytes, self._folder = n_bytes, tempfile.TemporaryDirectory(prefix="sparsetc-")
        paths = (os.path.join(self._folder.name, f"{i}.parquet") for i in range(frame.npartitions))
        with writing(self._folder.name):
            dask.compute(*map(dask.delayed(_write_part), frame.to_delayed(), paths))

    def reading(self) -> Reading:
        rows = self.blocks(Path)
        return self._n_bytes, lambda: rows.taken(np.arange(rows.n_rows), rows.n_rows)

    def blocks(self, spool: Spool) -> RowSource:
        parts = ParquetParts.at(DataFile(self._folder.name), self.name)
        rows = ParquetRows(parts, Table(self.name, "Dask", {}, 0))
        rows.spelling.key_column = list(rows.names.values())[-1]
        return rows


def _write_part(part: pd.DataFrame, path: str) -> None:
    pq.write_table(arrow_table(part, with_index=True), path)


def stamps_of(paths: Iterable[str]) -> dict[str, tuple[int, int]]:
    """The size and time of each file, and of each part of a folder that is not hidden."""
    files = []
    for path in (Path(path).absolute() for path in paths):
        if path.is_dir() and is_picture_folder(str(path)):  # answers and results may lie among them
            files += [path / name for name in picture_files(str(path))]
            continue
        steps = {
            part: part.relative_to(path).parts
            for part in (path.rglob("*") if path.is_dir() else [path])
        }
        files += [part for part in steps if not any(step[0] in "._" for step in steps[part])]
    return {
        str(file): (file.stat().st_size, file.stat().st_mtime_ns)
        for file in files
        if file.is_file()
    }
