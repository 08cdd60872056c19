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
                     {"kind": "date", "name": ..., "span": ..., "cycles": ..., "day_first": ...}
                                                                  from version 5
                     {"kind": "vector", "name": ..., "width": ...}            lists, or an obsm
                     {"kind": "text", "name": ..., "width": ..., "encoder": ..., "state": ...}
                                                                  before all others; from version 2
                     {"kind": "image", ...}                       as a text, and after those; from
                                                                  version 7, as is "stands_alone"
                   From version 5 there is a "unit", and a text has its encoder's "revision": if
                   absent or null, any is taken. A text's "version" of encoding is 1 if absent.
    "id_column"    null, or the column that is copied to the output if a file has it
    "decimal"      null, "point" or "comma": the mark for a file that does not show its own
    "first_index"  null, or for LIBSVM text the index (0 or 1) of the first column
    "impute"       whether missing values are filled in without being asked
    "fills_gaps"   from version 5: the same, for all but vectors
    "fill"         an array of `width` values for missing numbers, or null for zeros
    "offset", "scale"   both null, or arrays of `width`: X is (filled − offset) / scale
    "marked"       from version 5: null, or the columns of X whose gaps are marked by its last ones
    "table_weight" from version 5: what multiplies all but texts and pictures, at the end
    "kept", "file_width"   only for sparse data that was mostly empty columns: X is those `kept`
                           of the file's `file_width`, and the length of the rest of the row
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, get_args

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.errors import DAMAGE, InputError, shortened
from sparsetc._runtime.matrix import Array, Matrix, sample_rows
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc._runtime.saved import are_below, values_of
from sparsetc.data._batch import Batch
from sparsetc.data._cells import folded, listed
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data.columns import _scaling
from sparsetc.data.columns._choosing import Column
from sparsetc.data.columns._dates import DateColumn
from sparsetc.data.columns._encoded import EncodedColumn
from sparsetc.data.columns._image_column import ImageColumn
from sparsetc.data.columns._kinds import CategoryColumn, VectorColumn
from sparsetc.data.columns._text_column import TextColumn
from sparsetc.data.columns._units import TICKS
from sparsetc.data.columns._views import views_of
from sparsetc.encoders._function import PREFIX, NamedFunction
from sparsetc.encoders._names import TFIDF, WORDS
from sparsetc.model._views import checked_views, view_widths

KINDS = {kind.kind: kind for kind in get_args(Column)}
ARGUMENTS = {"text": "encoder", "image": "image_encoder"}
VARIANCE_ROWS = 5000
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
    marked: Array | None = None
    table_weight: float = 1.0
    fills_gaps: bool = False

    def to_tree(self) -> dict[str, Any]:
        columns = [{"kind": each.kind, **_plain_values(each)} for each in self.columns or ()]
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
        marked = self.marked
        texts = [
            text
            for each in columns
            for text in (each.name, *getattr(each, "categories", ()), *getattr(each, "gaps", ()))
        ]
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
            and sum(each.width for each in columns) + self._n_marks == self.width == width
            and (marked is None or (marked.ndim == 1 and are_below(marked, width - len(marked))))
            and isinstance(self.fills_gaps, bool)
            and isinstance(self.table_weight, float)
            and 0 < self.table_weight < np.inf
            and all(each.shape == (width,) and np.isfinite(each).all() for each in arrays)
            and (self.offset is None) == (self.scale is None)
            and (self.kept is None or self.kept.shape == (width - 1,))
            and all(
                each.is_sound() for each in columns if isinstance(each, EncodedColumn | DateColumn)
            )
            and self.decimal in (None, "point", "comma")
            and self.first_index in (None, 0, 1)
        )

    @property
    def texts(self) -> list[TextColumn]:
        """Each column of text as its encoder reads it, without the columns of its words."""
        texts = (each for each in self.columns or () if isinstance(each, TextColumn))
        return [each for each in texts if each.encoder != WORDS]

    @property
    def text_column(self) -> TextColumn | None:
        return next(iter(self.texts), None)

    @property
    def images(self) -> list[ImageColumn]:
        return [each for each in self.columns or () if isinstance(each, ImageColumn)]

    @property
    def has_words(self) -> bool:
        return any(getattr(each, "encoder", None) == WORDS for each in self.columns or ())

    @property
    def is_text_alone(self) -> bool:
        return bool(self.texts) and not self.images and self._encoded_width == self.width

    @property
    def views(self) -> dict[str, slice | list[int]] | None:
        """For `AutoClassifier`; None if there would be only one."""
        views = views_of(self.columns or (), self.width) if self.columns else {}
        return views if len(views) > 1 else None

    @property
    def view_widths(self) -> list[int]:
        return view_widths(checked_views(self.views, self.width, None)) if self.views else []

    @property
    def column_names(self) -> list[str]:
        return list(dict.fromkeys(column.name for column in self.columns or ()))

    def names(self) -> list[str] | None:
        """For each column of X, the table's column that it came from."""
        if self.columns is None:
            return None
        names = [column.name for column in self.columns for _ in range(column.width)]
        return names + [names[place] for place in (() if self.marked is None else self.marked)]

    def learn(self, X: Matrix, batch: Batch, scaling: str) -> tuple[Matrix, int]:
        """Take the medians and scales from X. Returns X finished, and how many gaps it had."""
        if X.shape[1] == 0:
            return X, 0
        X = self.with_marks(X)
        gaps = _scaling.count_gaps(X, batch, self.impute or self.fills_gaps, self.kept)
        self.fill = None if sp.issparse(X) else _scaling.column_medians(X, gaps)
        if gaps.any():
            X = _scaling.filled(X, self.fill)
        # Two categories are already as far apart as two standardised numbers are on average.
        # A date's trend is in days, which nobody means to be weighed as they are.
        scaled = self._is_of(SCALED_KINDS[scaling]) | self._are_trends()
        if scaled.any():
            offset, scale = _scaling.standardisation(X)
            self.offset, self.scale = np.where(scaled, offset, 0.0), np.where(scaled, scale, 1.0)
        X = self.rescaled(X)
        if 0 < self._encoded_width < self.width:  # or one column would weigh as much as a text
            rest = X[sample_rows(len(X), VARIANCE_ROWS), self._encoded_width :]
            self.table_weight = float(max(rest.var(axis=0, dtype=float).sum(), 1) ** -0.5)
        return self.weighted(X), int(gaps.sum())

    def with_encoded_of(self, settings: Settings) -> Self:
        """For a file that names its texts or pictures otherwise, or an encoder that has moved."""
        steps = self._renamed("text", self.texts, settings.texts, settings.encoder)
        return steps._renamed("image", self.images, settings.image, settings.image_encoder)  # noqa: SLF001

    def _renamed(
        self, kind: str, columns: Sequence[EncodedColumn], names: Sequence[str], encoder: str | None
    ) -> Self:
        if not names and encoder is None:
            return self
        if not (own := [each.name for each in columns]):
            raise InputError(f"the model was fitted without {option(kind)}, so it takes no {kind}")
        # A column that kept its name keeps its place, and the others follow in order.
        named = [part for name in names for part in ([name] if len(own) == 1 else name.split(","))]
        new = [name for name in named if folded(name) not in map(folded, own)]
        old = [name for name in own if folded(name) not in map(folded, named)]
        if new and len(new) != len(old):
            raise InputError(
                f"the model reads the {kind}s {listed(own)}; name as many, in that order"
            )
        renamed = dict(zip(old, new, strict=False))

        def changed(column: Column) -> Column:
            if not isinstance(column, TextColumn | ImageColumn) or column.kind != kind:
                return column
            column = replace(column, name=renamed.get(column.name, column.name))
            fitted, is_function = column.encoder, isinstance(encoder, NamedFunction)
            if encoder is None or fitted == WORDS or (fitted == encoder and not is_function):
                return column
            if (encoder.lower() == TFIDF) != (fitted == TFIDF) or is_function != fitted.startswith(
                PREFIX
            ):
                raise InputError(f"the model was fitted with {option(ARGUMENTS[kind], fitted)}")
            if is_function and fitted != encoder:
                warn(
                    f"the model was fitted with {fitted}, and {encoder} must give the same vectors"
                )
            # Only its vectors can show that it is the same.
            return column if fitted == TFIDF else replace(column, encoder=encoder, revision=None)

        return replace(self, columns=list(map(changed, self.columns or ())))

    @property
    def _n_marks(self) -> int:
        return 0 if self.marked is None else len(self.marked)

    @property
    def width_in_files(self) -> int:
        return self.file_width or self.width - self._n_marks

    @property
    def _encoded_width(self) -> int:
        return int(self._is_of(("text", "image")).sum())

    def for_each(self, values_of: Callable[[Column], Any]) -> Array:
        """A mask of the columns of X. Data without column names is one vector."""
        columns = self.columns or [VectorColumn("", self.width)]
        parts = [np.broadcast_to(values_of(each), each.width) for each in columns]
        return np.concatenate([*parts, np.zeros(self._n_marks, bool)])

    def _is_of(self, kinds: tuple[str, ...]) -> Array:
        return self.for_each(lambda column: column.kind in kinds)

    def _are_trends(self) -> Array:
        return self.for_each(lambda each: each.kind == "date" and np.arange(each.width) == 0)

    def with_marks(self, X: Matrix) -> Matrix:
        if self.marked is None:
            return X
        X = X.toarray() if sp.issparse(X) else X
        return np.hstack([X, np.isnan(X[:, self.marked])], dtype=np.result_type(X, np.float32))

    def weighted(self, X: Matrix) -> Matrix:
        if self.table_weight != 1:
            X[:, self._encoded_width :] *= self.table_weight
        return X

    def rescaled(self, X: Matrix) -> Matrix:
        if self.offset is None or self.scale is None:
            return X
        return _scaling.standardised(X, self.offset, self.scale)


def _plain_values(column: Column) -> dict[str, Any]:
    """Of a function, only its name is saved."""
    values = values_of(column)
    return values | (
        {"encoder": "".join(column.encoder)} if isinstance(column, EncodedColumn) else {}
    )


def first_index(X: Matrix) -> int:
    """The first column's index: 1 as LIBSVM counts, or 0 as scikit-learn writes."""
    return int(X.shape[1] > 1 and not (X.indices == 0).any())
