"""Turn the rows of another file into X, by a saved `Preprocessing`."""

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._batch import Batch, Vectors
from sparsetc.data._cells import listed
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import UNNAMED, Table
from sparsetc.data._typed import is_vector
from sparsetc.data.columns import _scaling
from sparsetc.data.columns._choosing import Column
from sparsetc.data.columns._encoded import EncodedColumn
from sparsetc.data.columns._image_column import ImageColumn
from sparsetc.data.columns._joining import join_columns
from sparsetc.data.columns._kinds import ColumnValues, NumberColumn, VectorColumn
from sparsetc.data.columns._narrow import narrowed
from sparsetc.data.columns._numbers import NumberReader
from sparsetc.data.columns._preprocessing import Preprocessing, first_index
from sparsetc.data.columns._text_column import TextColumn
from sparsetc.data.columns._vector_cells import spelt_width
from sparsetc.data.formats._libsvm import LIBSVM

EMPTY_ROWS = 10  # in fewer, a column may be empty by chance


def read_alike(steps: Preprocessing, batch: Batch, settings: Settings) -> Matrix:
    """The rows of another file, as the model saw its own."""
    impute = steps.impute or settings.impute
    if isinstance(batch, Table):
        X = _from_table(steps, batch, settings, impute)
    else:
        X = _from_vectors(steps, batch)
    if X.shape[1] != steps.width_in_files:
        raise Place(batch.path).error(
            f"has {X.shape[1]:,} columns of features, but the model was fitted "
            f"on {steps.width_in_files:,}"
        )
    if steps.kept is not None:
        X = narrowed(X, steps.kept)
    X, impute = steps.with_marks(X), impute or (steps.fills_gaps and isinstance(batch, Table))
    if (gaps := _scaling.count_gaps(X, batch, impute, steps.kept)).any():
        _report_gaps(steps, batch, gaps)
        X = _scaling.filled(X, steps.fill)
    return steps.weighted(steps.rescaled(X))


def _report_gaps(steps: Preprocessing, batch: Batch, gaps: Array) -> None:
    among = "" if batch.file_rows is None else f" among {batch.n_rows:,} of the rows"
    batch.notes.append(f"missing numbers filled in: {gaps.sum():,}{among}")
    if (names := steps.names()) and batch.n_rows >= EMPTY_ROWS:
        is_empty = gaps == batch.n_rows
        if empty := list(dict.fromkeys(names[place] for place in np.flatnonzero(is_empty))):
            warn(f"{batch.path} has only gaps in {listed(empty)}{among}, which the model uses")


def _from_table(steps: Preprocessing, table: Table, settings: Settings, impute: bool) -> Matrix:
    columns = steps.columns or _columns_by_position(steps, table, settings.id_column)
    lacking = [each.name for each in columns if each.is_optional and not table.get(each.name)]
    _warn_of_lacking(table, lacking)
    names = {
        each.name: table.find(each.name, "the model")
        for each in columns
        if each.name not in lacking
    }
    plain = [
        names[each.name]
        for each in columns
        if not isinstance(each, EncodedColumn) and each.name in names
    ]
    reader = NumberReader(table, plain, settings.decimal)
    if reader.mark is None and table.delimiter not in (",", None):
        reader.mark = steps.decimal
    parts = list[ColumnValues]()
    for column in columns:
        if column.name in lacking:
            start = sum(part.width for part in parts)
            usual = _usual(steps)[start : start + column.width]
            parts.append(ColumnValues(len(usual), np.tile(usual, (table.n_rows, 1))))
        elif isinstance(column, TextColumn):
            own = table, names[column.name], settings.cache
            parts.append(column.encoded(*own, has_words=steps.has_words))
        elif isinstance(column, ImageColumn):
            parts.append(column.encoded(table, names[column.name], settings))
        else:
            fills = impute or (steps.fills_gaps and not isinstance(column, VectorColumn))
            parts.append(column.read(reader, names[column.name], fills))
    return join_columns(parts, table)


def _usual(steps: Preprocessing) -> Array:
    return np.zeros(steps.width) if steps.fill is None else steps.fill


def _warn_of_lacking(batch: Batch, names: list[str]) -> None:
    if names:
        warn(
            f"{batch.path} lacks {listed(names)}, which the model uses; every row gets the "
            "usual value, so its label may be less accurate than its confidence says"
        )


def _columns_by_position(steps: Preprocessing, table: Table, id_column: str | None) -> list[Column]:
    """The table's features in order, for a model that was fitted on columns without names."""
    taken = id_column and table.find(id_column, option("id_column"))
    names = [
        name
        for name in table.columns
        if name not in (taken, table.key_column) and not name.startswith(UNNAMED)
    ]
    only = table.columns[names[0]] if len(names) == 1 else None
    if only is not None and (is_vector(only.type) or spelt_width(only)):
        return [VectorColumn(names[0], steps.width)]
    if len(names) != steps.width_in_files:
        raise InputError(
            f"the model was fitted on {steps.width_in_files:,} columns without names, but "
            f"{table.path} has {len(names):,}: {listed(names)}; keep only the features and "
            f"any {option('id_column')}",
            path=table.path,
            option="id_column",
        )
    return [NumberColumn(name, "") for name in names]


def _from_vectors(steps: Preprocessing, vectors: Vectors) -> Matrix:
    needed = [each for each in steps.columns or () if not each.is_optional]
    if any(each.kind in ("category", "text", "image") for each in needed):
        raise InputError(
            f"the model was fitted on a table with text columns, which {vectors.path} lacks; "
            "give it CSV or Parquet with the same columns",
            path=vectors.path,
        )
    is_given = ~steps.for_each(lambda each: each.is_optional)[: steps.width_in_files]
    if is_given.all():
        return _given_columns(steps, vectors, needed, steps.width_in_files)
    _warn_of_lacking(vectors, [each.name for each in steps.columns or () if each.is_optional])
    if (given := _given_columns(steps, vectors, needed, is_given.sum())).shape[1] != is_given.sum():
        fault = f"has {given.shape[1]:,} columns, but the model needs {is_given.sum():,}"
        raise Place(vectors.path).error(fault)
    X = np.tile(_usual(steps)[: len(is_given)], (given.shape[0], 1))
    X[:, is_given] = given.toarray() if sp.issparse(given) else given
    return X


def _given_columns(
    steps: Preprocessing, vectors: Vectors, needed: list[Column], width: int
) -> Matrix:
    if vectors.column_names and needed and all(each.kind == "number" for each in needed):
        return vectors.by_name([column.name for column in needed])
    if vectors.format != LIBSVM:
        return vectors.X
    first = first_index(vectors.X) if steps.first_index is None else steps.first_index
    X = vectors.X[:, first : first + width]
    if X.nnz < vectors.X.nnz:
        warn(
            f"{vectors.path} has values outside the indices {first} to "
            f"{first + width - 1} on which the model was fitted; they are left out"
        )
    X.resize((X.shape[0], width))
    return X
