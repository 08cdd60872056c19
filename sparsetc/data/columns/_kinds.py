"""The kinds of feature column, each of which turns its cells into columns of numbers."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import LARGEST_VALUE, Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._cells import (
    MISSING_WORDS,
    Cells,
    as_spelt_now,
    first_true,
    folded,
    spellings,
    tidy,
    to_array,
)
from sparsetc.data._table import Table
from sparsetc.data._typed import is_number, is_vector
from sparsetc.data.columns._numbers import NumberReader, Numbers
from sparsetc.data.columns._ranges import with_ranges
from sparsetc.data.columns._units import check_stated_unit, in_unit, spelt_in
from sparsetc.data.columns._vector_cells import spelt_vectors

MANY_ROWS = 20


@dataclass(frozen=True)
class ColumnValues:
    """A column's part of X: `values` of shape (n, width), or the positions of each row's 1s."""

    width: int
    values: Array
    one_hot: bool = False


@dataclass(frozen=True)
class NumberColumn:
    """`unit` is that of `Numbers`. None takes any, as in a model from before units were kept.

    `stated_unit` is from a row of units below the header. The words `gaps` stand for no number.
    """

    kind: ClassVar[str] = "number"
    width: ClassVar[int] = 1
    is_optional: ClassVar[bool] = False
    name: str
    unit: str | None = None
    stated_unit: str | None = None
    gaps: list[str] = field(default_factory=list)

    def read(self, reader: NumberReader, name: str, impute: bool) -> ColumnValues:
        require_plain(reader.table, name)
        check_stated_unit(reader.table, name, self.stated_unit or self.unit)
        numbers = reader.read(name) if self.unit is None else in_unit(reader, name, self.unit)
        numbers = with_gaps(reader.table, name, with_ranges(reader.table, name, numbers), self.gaps)
        return number_values(reader.table, name, numbers, impute)


@dataclass(frozen=True)
class CategoryColumn:
    """The empty category stands for missing values. Typed times are spelt in their `unit`.

    Each category has a column. With `n_columns`, only the first half as many have one, and each
    other has its own pair among the remaining columns. New rows may lack an optional column.
    """

    kind: ClassVar[str] = "category"
    name: str
    categories: list[str]
    unit: str | None = None
    n_columns: int | None = None
    is_optional: bool = False

    @property
    def width(self) -> int:
        return self.n_columns or len(self.categories)

    def read(self, reader: NumberReader, name: str, impute: bool) -> ColumnValues:
        table = reader.table
        require_plain(table, name)
        texts, positions = categories_of(spelt_in(table, name, self.unit), self.categories)
        if "" in texts and not impute:
            missing = np.array([not text for text in texts])[positions]
            raise _missing(table, name, missing)
        known = as_spelt_now(self.categories, texts)
        exact = {category: code for code, category in enumerate(known)}
        loose = {folded(category): code for category, code in exact.items()}
        codes = np.array([exact.get(text, loose.get(folded(text), -1)) for text in texts])
        unseen = codes[positions] < 0
        # Among hundreds of values, new ones are to be expected, but not in every row.
        if unseen.all() and len(unseen) >= MANY_ROWS if self.is_optional else unseen.any():
            row = first_true(unseen)
            warn(
                f"{table.where(row, name)} is {quoted(texts[positions[row]])}, which the model has "
                f"not seen; rows like it ({unseen.sum():,}) count as none of the categories"
            )
        return ColumnValues(self.width, self._ones(codes)[positions], one_hot=True)

    def _ones(self, codes: Array) -> Array:
        if self.n_columns is None:
            return codes[:, None]
        half = self.n_columns // 2
        pairs = half + np.column_stack([codes, codes + codes // half]) % half
        return np.where(codes[:, None] < half, codes[:, None], pairs)


@dataclass(frozen=True)
class VectorColumn:
    """A column of equally long lists, such as embeddings, or of text that spells them."""

    kind: ClassVar[str] = "vector"
    is_optional: ClassVar[bool] = False
    name: str
    width: int

    def read(self, reader: NumberReader, name: str, impute: bool) -> ColumnValues:
        table, cells = reader.table, reader.table.columns[name]
        if pa.types.is_string(cells.type):
            cells = spelt_vectors(table, name)
        if not is_vector(cells.type):
            raise InputError(
                f"column {name!r} of {table.path} must hold lists of numbers",
                path=table.path,
                column=name,
            )
        lengths = list_lengths(cells)
        if (wrong := lengths != self.width).any():
            row = first_true(wrong)
            raise table.where(row, name).error(
                f"has {lengths[row]} numbers, and not {self.width}; correct or remove the row"
            )
        flat = pc.list_flatten(cells)
        flat = flat if flat.type == pa.float32() else flat.cast(pa.float64(), safe=False)
        return _finite_values(table, name, to_array(flat).reshape(-1, self.width), impute)


def categories_of(cells: Cells, known: Collection[str] = ()) -> tuple[list[str], Array]:
    """The category of each different spelling, and each cell's position among those.

    A word such as NA is a missing value, unless it is `known` to be a category.
    """
    texts, positions = spellings(cells)
    missing = MISSING_WORDS.difference(known)
    return ["" if text in missing else _category(text) for text in map(tidy, texts)], positions


def list_lengths(cells: Cells) -> Array:
    return to_array(pc.list_value_length(cells).fill_null(0))


def require_plain(table: Table, name: str) -> None:
    kind = table.columns[name].type
    if not (is_number(kind) or pa.types.is_string(kind)):
        raise InputError(
            f"column {name!r} of {table.path} holds {kind}, and not numbers or text; convert it, "
            f"or leave it out with {option('ignore')}",
            path=table.path,
            column=name,
            option="ignore",
        )


def with_gaps(table: Table, name: str, numbers: Numbers, words: Collection[str]) -> Numbers:
    """The numbers, among which these words are gaps."""
    if not words:
        return numbers
    texts, positions = categories_of(table.columns[name])
    is_gap = np.array([text in words for text in texts])[positions]
    return replace(numbers, words=numbers.words & ~is_gap)


def number_values(table: Table, name: str, numbers: Numbers, impute: bool) -> ColumnValues:
    if numbers.is_complete:
        return ColumnValues(1, numbers.values[:, None])
    if numbers.words.any():
        row = first_true(numbers.words)
        raise table.where(row, name).error(
            f"is {quoted(table.columns[name][row].as_py())} in a column of "
            f"numbers{_and_others(numbers.words)}; correct it, or fit with the column named in "
            f"{option('categorical')} or {option('ignore')}",
            "categorical",
        )
    return _finite_values(table, name, numbers.values[:, None], impute)


def _finite_values(table: Table, name: str, values: Array, impute: bool) -> ColumnValues:
    limit = min(LARGEST_VALUE, float(np.finfo(values.dtype).max))
    if not -limit <= values.min() <= values.max() <= limit:
        if len(huge := (np.abs(values) > limit).nonzero()[0]):
            raise table.where(huge[0], name).error(
                f"is infinite or beyond {limit:.0e}; correct it, or empty the cell"
            )
        if not impute:
            raise _missing(table, name, np.isnan(values.sum(axis=1)))
    return ColumnValues(values.shape[1], values)


def _missing(table: Table, name: str, missing: Array) -> InputError:
    row = first_true(missing)
    cell = table.columns[name][row].as_py()
    shown = f" ({quoted(cell)})" if isinstance(cell, str) and cell.strip() else ""
    return table.where(row, name).error(
        f"has a missing value{shown}{_and_others(missing)}; fill it in, or add {option('impute')}",
        "impute",
    )


def _and_others(faulty: Array) -> str:
    count = np.count_nonzero(faulty)
    return f", the first of {count:,}" if count > 1 else ""


def _category(text: str) -> str:
    if text.lower() in ("true", "false"):
        return text.lower()
    whole = text.removesuffix(".0")  # pandas writes codes so, once a column has had a gap
    return whole if whole.removeprefix("-").isdecimal() else text
