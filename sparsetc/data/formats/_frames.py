"""Frames and arrays in memory, which then read as they would from Parquet or from .npy."""

import io
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from sparsetc._runtime.containers import is_dask
from sparsetc._runtime.errors import InputError, blaming_input, quoted
from sparsetc._runtime.matrix import Matrix, read_only
from sparsetc.data._batch import Batch, Vectors, as_rows, table_of
from sparsetc.data._cells import Cells, folded
from sparsetc.data._limits import require_room
from sparsetc.data._table import Table, column_names
from sparsetc.data._typed import typed_table
from sparsetc.data.columns._numbers import NumberReader
from sparsetc.data.columns._text_column import is_blank
from sparsetc.data.formats._file import DataFile

INDEX = "index"  # the column for an index that has no name


def frame_table(frame: Any, name: str, wanted: DataFile | None = None) -> Table:
    """A pandas frame, or anything that Arrow can take, such as a polars frame.

    An index becomes the key column, unless it only counts the rows from 0. Of a pandas frame,
    only the `wanted` columns are read.
    """
    if not isinstance(frame, pd.DataFrame):
        frame = frame.collect() if hasattr(frame, "collect") else frame
        content = frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)
        return typed_table(content, name, type(frame).__module__.partition(".")[0])
    with_index = frame.index.name is not None or not frame.index.equals(pd.RangeIndex(len(frame)))
    names = column_names([str(each) for each in frame.columns])
    unread = wanted.unread(names) if wanted else frozenset()
    blank = {position for position, each in enumerate(names) if each in unread}
    table = typed_table(arrow_table(frame, with_index, blank), name, "pandas")
    table.unread = unread
    table.key_column = list(table.columns)[-1] if with_index else None
    return table


def arrow_table(frame: pd.DataFrame, with_index: bool, blank: Collection[int] = ()) -> pa.Table:
    """Any index comes last. The columns in the `blank` positions are not converted."""
    names, columns = [str(name) for name in frame.columns], [each for _, each in frame.items()]
    if with_index:
        names.append(index_name(frame))
        columns.append(frame.index.to_flat_index().to_series())
    cells = [pa.nulls(len(frame)) if i in blank else cells_of(c) for i, c in enumerate(columns)]
    return pa.table(cells, names)


def frame_of(records: list[Mapping[Any, Any]]) -> pd.DataFrame:
    """A gap would make floats of whole numbers, and round the long ones."""
    frame = pd.DataFrame(records)
    for name, values in frame.select_dtypes(float).items():
        if values.abs().max() >= 2**53:
            frame[name] = pd.Series([each.get(name) for each in records], dtype=object)
    return frame


def index_name(frame: pd.DataFrame) -> str:
    name = INDEX if frame.index.name is None else str(frame.index.name)
    taken = {folded(str(each)) for each in frame.columns}
    while folded(name) in taken:
        name += "_"
    return name


def cells_of(values: Any) -> Cells:
    """A column as Arrow's. What has no plain type there, or several, becomes text, as in a CSV."""
    column = (
        pd.Series(values, dtype=object) if isinstance(values, list | tuple) else pd.Series(values)
    )
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if column.dtype == object and pd.api.types.infer_dtype(column) == "datetime":
        column = column.infer_objects()  # or Arrow would spell them with another precision
    if column.dtype == object and any(hasattr(each, "getbands") for each in column[:100]):
        column = column.map(_as_png, na_action="ignore")
    if column.isna().all():  # pandas has it as floats, whatever it was meant to hold
        return pa.chunked_array([pa.nulls(len(column))])
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        cells = pa.array(column, from_pandas=True)
        kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
        is_tuples = column.dtype == object and len(column) and isinstance(column.iloc[0], tuple)
        if not isinstance(kind, pa.ExtensionType) and not is_tuples:
            return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
    texts = [
        None if is_missing else str(each)
        for each, is_missing in zip(column, column.isna(), strict=True)
    ]
    try:
        return pa.chunked_array([texts], pa.string())
    except UnicodeEncodeError as error:
        where = "a value" if column.name is None else f"column {column.name!r}"
        raise InputError(
            f"{where} holds text that is not Unicode, {quoted(error.object)}; correct it"
        ) from error


def _as_png(image: Any) -> bytes:
    """One of Pillow's pictures, as a column of Parquet would hold it."""
    own = image.convert("RGB") if image.mode == "CMYK" else image
    own.save(stream := io.BytesIO(), "PNG", compress_level=1, exif=image.getexif())
    return stream.getvalue()


def array_vectors(X: Any) -> Vectors:
    if is_dask(X):
        require_room(0 if np.isnan(X.nbytes) else X.nbytes, "the array")
        X = X.compute()
    with blaming_input():
        return as_rows(Vectors("the array", "sparse" if sp.issparse(X) else "NumPy", borrowed(X)))


def borrowed(X: Any) -> Matrix:
    """The user's matrix, in a form that filling and scaling will not change in place."""
    if np.ma.is_masked(X):
        return X.astype(float).filled(np.nan)
    if not sp.issparse(X):
        return read_only(np.asarray(X))
    X = sp.csr_array(X)
    return X.copy() if np.isnan(X.data).any() else X


def as_frame(batch: Batch, numbers: Collection[str], decimal: str | None) -> pd.DataFrame:
    """The rows for a person to read. In a text file, the columns `numbers` are made numbers."""
    if (table := table_of(batch)) is None:
        X = cast(Vectors, batch).X
        return pd.DataFrame.sparse.from_spmatrix(X) if sp.issparse(X) else pd.DataFrame(X)
    if table.typed:
        shown = {name: cells for name, cells in table.typed.items() if name not in table.unread}
        return pa.table(shown).to_pandas()
    reader = NumberReader(table, list(numbers), decimal)
    columns = {
        name: pc.if_else(is_blank(cells), None, cells) for name, cells in table.columns.items()
    }
    return pa.table(columns | {name: reader.read(name).values for name in numbers}).to_pandas()
