"""Decide what each column of a table is."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import full_summary, option
from sparsetc.data._cells import MISSING_WORDS, MOST_LISTED, folded, listed, look_alikes
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import UNNAMED, Table
from sparsetc.data._typed import is_vector
from sparsetc.data.columns import _roles
from sparsetc.data.columns._kinds import (
    CategoryColumn,
    ColumnValues,
    NumberColumn,
    VectorColumn,
    categories_of,
    list_lengths,
    number_values,
    require_plain,
)
from sparsetc.data.columns._numbers import NumberReader, Numbers
from sparsetc.data.columns._text_column import TextColumn, UnencodedText
from sparsetc.data.columns._units import stated_unit, time_unit
from sparsetc.data.columns._vector_cells import spelt_width
from sparsetc.encoders._names import DEFAULT_ENCODER

Column: TypeAlias = NumberColumn | CategoryColumn | VectorColumn | TextColumn

MOST_CODED_COLUMNS = 32  # more columns of a few whole numbers are pixels, counts or ratings
FREE_TEXT = "like an identifier or free text"


@dataclass
class ChosenColumns:
    """The chosen `columns`, their `values`, and why the others were `left_out`.

    Any `text` is the first column, and has no values yet.
    """

    decimal: str | None
    columns: list[Column] = field(default_factory=list)
    values: list[ColumnValues] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    text: UnencodedText | None = None


def choose_features(
    table: Table, settings: Settings, taken: Collection[str | None]
) -> ChosenColumns:
    """The features among the columns, other than those `taken` for labels and identifiers."""
    ignored = find_all(table, settings.ignore, option("ignore"))
    names = [name for name in table.columns if name not in taken and name not in ignored]
    text = settings.text_column and table.find(settings.text_column, option("text_column"))
    if text and text not in names:
        raise InputError(
            f"{option('text_column')} names {quoted(text)}, which another option names too"
        )
    unasked = []
    if text:  # one standardised column would weigh as much as the whole text
        asked = find_all(table, [*settings.numeric, *settings.categorical], option("numeric"))
        unasked = [name for name in names if name not in asked and name != text]
        names = [name for name in names if name in asked and name != text]
    chooser = _Chooser(table, names, settings)
    try:
        for name in names:
            chooser.consider(name)
    finally:
        for message in chooser.warnings[:MOST_LISTED]:
            warn(message)
        if (n_more := len(chooser.warnings) - MOST_LISTED) > 0:
            warn(
                f"{n_more:,} more columns have such warnings; {full_summary()} lists those left out"
            )
    features = chooser.features
    if 0 < len(chooser.coded) <= MOST_CODED_COLUMNS:
        table.notes.append(
            f"used as numbers, but with only a few whole values: {listed(chooser.coded)}; name "
            f"any that holds codes of categories in {option('categorical')}"
        )
    if text:
        encoder = settings.encoder or DEFAULT_ENCODER
        features.text = UnencodedText.of(table, text, encoder, settings.cache)
        features.columns.insert(0, features.text.column)
        features.left_out |= dict.fromkeys(
            unasked, f"is not the text; see {option('numeric')}, {option('categorical')}"
        )
    if not features.columns and settings.edges is None:
        first = list(features.left_out.items())[:MOST_LISTED]
        reasons = "".join(f"; {quoted(name)} {reason}" for name, reason in first)
        cure = f"; name any free text in {option('text_column')}" if FREE_TEXT in reasons else ""
        raise Place(table.path).error(f"has no column left to use as a feature{reasons}{cure}")
    return features


def find_all(table: Table, names: Sequence[str], wanted_by: str) -> set[str]:
    """The columns that an option names. A name that the table lacks is split at commas."""
    parts = (part for name in names for part in ([name] if table.get(name) else name.split(",")))
    return {table.find(part, wanted_by) for part in parts}


class _Chooser:
    def __init__(self, table: Table, names: Sequence[str], settings: Settings) -> None:
        self.table, self.impute = table, settings.impute
        self.categorical = find_all(table, settings.categorical, option("categorical"))
        self.numeric = find_all(table, settings.numeric, option("numeric"))
        if both := self.categorical & self.numeric:
            raise InputError(
                f"{option('categorical')} and {option('numeric')} both name {listed(sorted(both))}",
                option="categorical",
            )
        self.shown = {table.get(name) for name in settings.show}
        self.reader = NumberReader(table, names, settings.decimal)
        self.features = ChosenColumns(self.reader.mark)
        self.warnings: list[str] = []
        self.coded: list[str] = []

    def consider(self, name: str) -> None:
        cells = self.table.columns[name]
        if is_vector(cells.type):
            return self._use(VectorColumn(name, max(1, int(np.median(list_lengths(cells))))))
        require_plain(self.table, name)
        if name in self.categorical:
            return self._consider_text(name)
        if name not in self.reader.plain and (width := spelt_width(cells)):
            return self._use(VectorColumn(name, width))
        if name not in self.numeric:
            if _roles.is_named_identifier(name):
                return self._leave_out(
                    name, _roles.IDENTIFIER, f"{option('numeric')} or {option('categorical')}"
                )
            if name not in self.reader.plain and _roles.holds_dates(cells):
                return self._leave_out(name, "holds dates or times", option("categorical"))
        numbers = self.reader.read(name)
        if name in self.numeric or not self._is_text(name, numbers):
            return self._consider_numbers(name, numbers)
        return self._consider_text(name)

    def _is_text(self, name: str, numbers: Numbers) -> bool:
        """Whether words outnumber the numbers, both as cells and as different values."""
        if numbers.is_complete or not numbers.words.any():
            return False
        values = numbers.values[~np.isnan(numbers.values)]
        if np.count_nonzero(numbers.words) <= len(values):
            return False
        positions = categories_of(self.table.columns[name])[1] if len(values) else numbers.words
        return len(np.unique(positions[numbers.words])) >= len(np.unique(values))

    def _consider_numbers(self, name: str, numbers: Numbers) -> None:
        if not numbers.is_complete and np.isnan(numbers.values).all() and not numbers.words.any():
            if not name.startswith(UNNAMED):
                self.features.left_out[name] = "is empty"
            return
        if name not in self.numeric:
            if _roles.is_index(name, numbers.values):
                self.features.left_out[name] = "is an index"
                return
            if _roles.is_counter(name, numbers.values, self.table.n_file_rows or self.table.n_rows):
                return self._leave_out(name, _roles.IDENTIFIER, option("numeric"))
            if _roles.may_be_category(numbers.values):
                self.coded.append(name)
            if _roles.may_be_identifier(numbers.values):
                self.warnings.append(
                    f"column {quoted(name)} is used as a feature, but holds a different whole "
                    f"number in each row; name it in {option('id_column')} or {option('ignore')} "
                    f"if it is an identifier, and in {option('numeric')} if it is not"
                )
        values = number_values(self.table, name, numbers, self.impute)
        self._use(NumberColumn(name, numbers.unit, stated_unit(self.table, name)), values)

    def _consider_text(self, name: str) -> None:
        # Parquet has nulls for what is missing, so its NA is a value.
        known = MISSING_WORDS if self.table.typed else ()
        texts, positions = categories_of(self.table.columns[name], known)
        categories = set(texts)
        if name not in self.categorical:
            n_filled = np.count_nonzero(np.array([bool(text) for text in texts])[positions])
            if name.startswith(UNNAMED) and n_filled < self.table.n_rows / 2:
                return self._leave_out(name, "has no name and few values", option("categorical"))
            if _roles.too_many_categories(len(categories), int(n_filled)):
                reason = f"has {len(categories):,} different texts, {FREE_TEXT}"
                cure = (
                    f"{option('text_column')} if it is free text, or else {option('categorical')}"
                )
                return self._leave_out(name, reason, cure)
            if alike := look_alikes(categories):
                self.warnings.append(
                    f"column {quoted(name)} has values that differ only in case, spaces or a "
                    f"full stop, and are kept apart: {alike}"
                )
        ordered = sorted(categories, key=lambda text: (folded(text), text))
        self._use(CategoryColumn(name, ordered, time_unit(self.table, name)))

    def _use(
        self,
        column: NumberColumn | CategoryColumn | VectorColumn,
        values: ColumnValues | None = None,
    ) -> None:
        self.features.values.append(values or column.read(self.reader, column.name, self.impute))
        self.features.columns.append(column)

    def _leave_out(self, name: str, reason: str, cure: str) -> None:
        self.features.left_out[name] = reason
        if name in self.shown:  # it is there to be read
            return
        self.warnings.append(
            f"column {quoted(name)} {reason}, and is left out; confirm that with "
            f"{option('id_column')} or {option('ignore')}, or make it a feature with {cure}"
        )
