"""`Preprocessing`: how a file became X, kept so that another file can become X in the same way.

A model file holds it as this tree, which is part of version 1 of the format:

    "width"        the number of columns of X
    "columns"      null if the data had no column names; else a list, in the order of X, of
                     {"kind": "number", "name": ..., "unit": ...}             "kg", "%", "" for
                                                                  none, or "duration[ms]"; and a
                                                                  row of units' "stated_unit"
                     {"kind": "category", "name": ..., "categories": [...]}   one 0/1 column each;
                                                                  "" is the missing value; typed
                                                                  times have a "unit", such as "ms"
                     {"kind": "vector", "name": ..., "width": ...}            lists, or an obsm
                     {"kind": "text", "name": ..., "width": ..., "encoder": ..., "state": ...}
                                                                  first if at all; from version 2
                   From version 5 there is a "unit", and a text has its encoder's "revision": if
                   absent or null, any is taken. A text's "version" of encoding is 1 if absent.
    "id_column"    null, or the column that is copied to the output if a file has it
    "decimal"      null, "point" or "comma": the mark for a file that does not show its own
    "first_index"  null, or for LIBSVM text the index (0 or 1) of the first column
    "impute"       whether missing values are filled in without being asked
    "fill"         an array of `width` values for missing numbers, or null for zeros
    "offset", "scale"   both null, or arrays of `width`: X is (filled − offset) / scale
    "kept", "file_width"   only for sparse data that was mostly empty columns: X is those `kept`
                           of the file's `file_width`, and the length of the rest of the row
"""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.errors import DAMAGE, InputError, shortened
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
from sparsetc.data.columns._joining import join_columns
from sparsetc.data.columns._kinds import CategoryColumn, NumberColumn, VectorColumn
from sparsetc.data.columns._narrow import narrowed
from sparsetc.data.columns._numbers import NumberReader
from sparsetc.data.columns._text_column import TextColumn
from sparsetc.data.columns._units import TICKS
from sparsetc.data.columns._vector_cells import spelt_width
from sparsetc.data.formats._libsvm import LIBSVM
from sparsetc.encoders._names import TFIDF

KINDS = {kind.kind: kind for kind in (NumberColumn, CategoryColumn, VectorColumn, TextColumn)}
SCALED_KINDS = {"auto": ("number",), "standard": ("number", "vector"), "none": ()}


@dataclass
class Preprocessing:
    width: int
    columns: list[Column] | None = None
    id_column: str | None = None
    decimal: str | None = None
    first_index: int | None = None
    impute: bool = False
    fill: Array | None = None
    offset: Array | None = None
    scale: Array | None = None
    kept: Array | None = None
    file_width: int | None = None

    def to_tree(self) -> dict[str, Any]:
        columns = [{"kind": each.kind, **asdict(each)} for each in self.columns or ()]
        tree = {**vars(self), "columns": columns or None}
        if self.kept is None:  # earlier releases refuse these keys
            del tree["kept"], tree["file_width"]
        return tree

    @classmethod
    def from_tree(cls, tree: dict[str, Any], width: int, path: str) -> Self:
        """The steps saved in `path`, beside a model of `width` columns."""
        try:
            columns = tree["columns"] and [
                KINDS[each["kind"]](**{key: each[key] for key in each if key != "kind"})
                for each in tree["columns"]
            ]
            steps = cls(**{**tree, "columns": columns})
            if not steps._is_sound(width):
                raise ValueError("its columns are not the model's")
        except DAMAGE as error:
            cause = shortened(str(error))
            raise Place(path).error(f"is damaged ({cause}); copy it or save it again") from error
        return steps

    def _is_sound(self, width: int) -> bool:
        columns = self.columns or [VectorColumn("", self.width)]
        texts = [text for each in columns for text in (each.name, *getattr(each, "categories", ()))]
        counts = [self.width, self.file_width or 1, *(each.width for each in columns)]
        arrays = [each for each in (self.fill, self.offset, self.scale) if each is not None]
        return (
            all(isinstance(text, str) for text in texts)
            and isinstance(self.id_column, str | None)
            and all(isinstance(getattr(each, "unit", None), str | None) for each in columns)
            and all(
                each.unit in (None, *TICKS) for each in columns if isinstance(each, CategoryColumn)
            )
            and all(type(count) is int and count > 0 for count in counts)
            and sum(each.width for each in columns) == self.width == width
            and all(each.shape == (width,) and np.isfinite(each).all() for each in arrays)
            and (self.offset is None) == (self.scale is None)
            and (self.kept is None or self.kept.shape == (width - 1,))
            and (self.text_column is None or self.text_column.is_sound())
            and self.decimal in (None, "point", "comma")
            and self.first_index in (None, 0, 1)
        )

    @property
    def text_column(self) -> TextColumn | None:
        first = self.columns[0] if self.columns else None
        return first if isinstance(first, TextColumn) else None

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns or ()]

    def names(self) -> list[str] | None:
        """For each column of X, the table's column that it came from."""
        if self.columns is None:
            return None
        return [column.name for column in self.columns for _ in range(column.width)]

    def learn(self, X: Matrix, batch: Batch, scaling: str) -> tuple[Matrix, int]:
        """Take the medians and scales from X. Returns X finished, and how many gaps it had."""
        if X.shape[1] == 0:
            return X, 0
        gaps = _scaling.count_gaps(X, batch, self.impute, self.kept)
        self.fill = None if sp.issparse(X) else _scaling.column_medians(X, gaps)
        if gaps.any():
            X = _scaling.filled(X, self.fill)
        # Two categories are already as far apart as two standardised numbers are on average.
        scaled = self._is_of(SCALED_KINDS[scaling])
        if scaled.any():
            offset, scale = _scaling.standardisation(X)
            self.offset, self.scale = np.where(scaled, offset, 0.0), np.where(scaled, scale, 1.0)
        return self._rescaled(X), int(gaps.sum())

    def with_text_of(self, settings: Settings) -> Self:
        """For a file that names its text otherwise, or an encoder that has moved."""
        if settings.text_column is None and settings.encoder is None:
            return self
        if (text := self.text_column) is None or self.columns is None:
            raise InputError(
                f"the model was fitted without {option('text_column')}, so it takes no text"
            )
        encoder, fitted = settings.encoder or text.encoder, text.encoder
        if (encoder.lower() == TFIDF) != (text.encoder == TFIDF):
            raise InputError(f"the model was fitted with {option('encoder', text.encoder)}")
        text = replace(text, name=settings.text_column or text.name, encoder=encoder)
        if encoder != fitted:  # only its vectors can show that it is the same
            text = replace(text, revision=None)
        return replace(self, columns=[text, *self.columns[1:]])

    def apply(self, batch: Batch, settings: Settings) -> Matrix:
        """The rows of another file, as the model saw its own."""
        impute = self.impute or settings.impute
        if isinstance(batch, Table):
            X = self._from_table(batch, settings, impute)
        else:
            X = self._from_vectors(batch)
        if X.shape[1] != self._width_in_files:
            raise Place(batch.path).error(
                f"has {X.shape[1]:,} columns of features, but the model was fitted "
                f"on {self._width_in_files:,}"
            )
        if self.kept is not None:
            X = narrowed(X, self.kept)
        if _scaling.count_gaps(X, batch, impute, self.kept).any():
            X = _scaling.filled(X, self.fill)
        return self._rescaled(X)

    @property
    def _width_in_files(self) -> int:
        return self.file_width or self.width

    def _is_of(self, kinds: tuple[str, ...]) -> Array:
        """A mask of the columns of X of these kinds. Data without column names is one vector."""
        columns = self.columns or [VectorColumn("", self.width)]
        return np.repeat([each.kind in kinds for each in columns], [each.width for each in columns])

    def _rescaled(self, X: Matrix) -> Matrix:
        if self.offset is None or self.scale is None:
            return X
        return _scaling.standardised(X, self.offset, self.scale)

    def _from_table(self, table: Table, settings: Settings, impute: bool) -> Matrix:
        columns = self.columns or self._columns_by_position(table, settings.id_column)
        names = [table.find(column.name, "the model") for column in columns]
        reader = NumberReader(table, names, settings.decimal)
        if reader.mark is None and table.delimiter not in (",", None):
            reader.mark = self.decimal
        parts = [
            column.encoded(table, name, settings.cache)
            if isinstance(column, TextColumn)
            else column.read(reader, name, impute)
            for column, name in zip(columns, names, strict=True)
        ]
        return join_columns(parts, table)

    def _columns_by_position(self, table: Table, id_column: str | None) -> list[Column]:
        """The table's features in order, for a model that was fitted on columns without names."""
        taken = id_column and table.find(id_column, option("id_column"))
        names = [
            name
            for name in table.columns
            if name not in (taken, table.key_column) and not name.startswith(UNNAMED)
        ]
        only = table.columns[names[0]] if len(names) == 1 else None
        if only is not None and (is_vector(only.type) or spelt_width(only)):
            return [VectorColumn(names[0], self.width)]
        if len(names) != self._width_in_files:
            raise InputError(
                f"the model was fitted on {self._width_in_files:,} columns without names, but "
                f"{table.path} has {len(names):,}: {listed(names)}; keep only the features and "
                f"any {option('id_column')}",
                path=table.path,
                option="id_column",
            )
        return [NumberColumn(name, "") for name in names]

    def _from_vectors(self, vectors: Vectors) -> Matrix:
        if self._is_of(("category", "text")).any():
            raise InputError(
                f"the model was fitted on a table with text columns, which {vectors.path} lacks; "
                "give it CSV or Parquet with the same columns",
                path=vectors.path,
            )
        if vectors.column_names and self.columns and self._is_of(("number",)).all():
            return vectors.by_name([column.name for column in self.columns])
        if vectors.format != LIBSVM:
            return vectors.X
        first = first_index(vectors.X) if self.first_index is None else self.first_index
        width = self._width_in_files
        X = vectors.X[:, first : first + width]
        if X.nnz < vectors.X.nnz:
            warn(
                f"{vectors.path} has values outside the indices {first} to "
                f"{first + width - 1} on which the model was fitted; they are left out"
            )
        X.resize((X.shape[0], width))
        return X


def first_index(X: Matrix) -> int:
    """The first column's index: 1 as LIBSVM counts, or 0 as scikit-learn writes."""
    return int(X.shape[1] > 1 and not (X.indices == 0).any())
