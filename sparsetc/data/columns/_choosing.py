"""Decide what each column of a table is."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import full_summary, option
from sparsetc.data._cells import MISSING_WORDS, MOST_LISTED, distinct, folded, listed, look_alikes
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import UNNAMED, Table
from sparsetc.data._typed import is_vector
from sparsetc.data.columns import _roles
from sparsetc.data.columns._dates import DateColumn
from sparsetc.data.columns._image_column import ImageColumn, UnencodedPictures
from sparsetc.data.columns._kinds import (
    CategoryColumn,
    ColumnValues,
    NumberColumn,
    VectorColumn,
    categories_of,
    list_lengths,
    number_values,
    require_plain,
    with_gaps,
)
from sparsetc.data.columns._numbers import NumberReader, Numbers
from sparsetc.data.columns._ranges import with_ranges
from sparsetc.data.columns._text_column import TextColumn, UnencodedText, is_blank, unencoded_texts
from sparsetc.data.columns._units import stated_unit, time_unit
from sparsetc.data.columns._vector_cells import spelt_width

Column: TypeAlias = (
    NumberColumn | CategoryColumn | DateColumn | VectorColumn | TextColumn | ImageColumn
)

MOST_CODED_COLUMNS = 32  # more columns of a few whole numbers are pixels, counts or ratings
# A column of categories may add so many values to X, within these widths. Rarer ones share columns.
CATEGORY_VALUES, CATEGORY_WIDTHS = 64_000_000, (256, 1024)
LEAST_COVERED = 0.1  # of the rows, by the categories that are kept
FEWEST_MARKED = 3  # gaps; fewer say nothing of the labels
RECURRING = 10  # a word that stands so often among numbers is a code, and no slip
ONLY_BY_DEFAULT = "which only the default method can weigh"
FREE_TEXT = "like an identifier or free text"


@dataclass
class ChosenColumns:
    """The chosen `columns`, their `values`, and why the others were `left_out`.

    The `unencoded` are the first columns, and have no values yet. `partly_filled` has the masks of
    the used columns that further labels could show to follow the labels.
    """

    decimal: str | None
    columns: list[Column] = field(default_factory=list)
    values: list[ColumnValues] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    unencoded: list[UnencodedText | UnencodedPictures] = field(default_factory=list)
    partly_filled: dict[str, Array] = field(default_factory=dict)

    def marked(self) -> Array:
        """The columns of X whose gaps are enough to be evidence themselves."""
        starts = np.cumsum([0, *(column.width for column in self.columns)])[len(self.unencoded) :]
        parts = zip(starts, self.columns[len(self.unencoded) :], self.values, strict=False)
        return np.array(
            [
                start
                for start, column, part in parts
                if isinstance(column, NumberColumn | DateColumn)
                and np.isnan(part.values[:, 0]).sum() >= FEWEST_MARKED
            ],
            np.intp,
        )


def choose_features(
    table: Table, settings: Settings, taken: Collection[str | None], labelled: Array
) -> ChosenColumns:
    """The features among the columns, other than those `taken` for labels and identifiers."""
    ignored = set(find_all(table, settings.ignore, option("ignore")))
    names = [name for name in table.columns if name not in taken and name not in ignored]
    wanted_by = option("text_column") if settings.text_column else option("text")
    alone = [table.find(settings.text_column, wanted_by)] if settings.text_column else []
    texts = list(dict.fromkeys([*alone, *find_all(table, settings.text, option("text"))]))
    for text in texts:
        require_plain(table, text)
    asked = find_all(table, [*settings.numeric, *settings.categorical], option("numeric"))
    if clashing := [text for text in texts if text not in names or (text in asked and not alone)]:
        raise InputError(f"{wanted_by} names {listed(clashing)}, which another option names too")
    images = find_all(table, settings.image, option("image"))
    if clashing := [name for name in images if name in (*texts, *asked, *ignored)]:
        raise InputError(
            f"{option('image')} names {listed(clashing)}, which another option names too"
        )
    names = [name for name in names if name not in (*texts, *images)]
    unasked = [name for name in names if alone and name not in asked]
    names = [name for name in names if not alone or name in asked]
    chooser = _Chooser(table, names, settings, labelled)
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
    for text in texts:
        blank, is_alone = (
            is_blank(table.columns[text]),
            len(texts) == 1 and not (features.values or images),
        )
        if not is_alone and len(distinct(table.columns[text])[0]) < 2:
            features.left_out[text] = reason = (
                "is empty" if blank.all() else "is the same in every row"
            )
            warn(f"column {quoted(text)} {reason}, and is left out")
            continue
        # Only labels among them can teach what to make of the rows without a text.
        knows_blanks = not is_alone and (
            blank[labelled].sum() >= FEWEST_MARKED or not len(labelled)
        )
        features.unencoded += unencoded_texts(table, text, settings, knows_blanks=knows_blanks)
    for image in images:
        knows_blanks = bool(texts or features.values or len(images) > 1)
        features.unencoded.append(
            UnencodedPictures.of(table, image, settings, knows_blanks=knows_blanks)
        )
    features.columns[:0] = [each.column for each in features.unencoded]
    features.left_out |= dict.fromkeys(unasked, f"is not the text; see {option('text')}")
    if unused := [name for name in unasked if name not in chooser.shown]:
        table.notes.append(
            f"{option('text_column')} uses the text alone; to use {listed(unused)} beside it, name "
            f"the text in {option('text')} instead"
        )
    if not features.columns and settings.edges is None:
        first = list(features.left_out.items())[:MOST_LISTED]
        reasons = "".join(f"; {quoted(name)} {reason}" for name, reason in first)
        cure = f"; name any free text in {option('text')}" if FREE_TEXT in reasons else ""
        raise Place(table.path).error(f"has no column left to use as a feature{reasons}{cure}")
    return features


def find_all(table: Table, names: Sequence[str], wanted_by: str) -> list[str]:
    """The columns that an option names. A name that the table lacks is split at commas."""
    parts = (part for name in names for part in ([name] if table.get(name) else name.split(",")))
    return list(dict.fromkeys(table.find(part, wanted_by) for part in parts))


class _Chooser:
    def __init__(
        self, table: Table, names: Sequence[str], settings: Settings, labelled: Array
    ) -> None:
        self.table, self.is_labelled = table, np.isin(np.arange(table.n_rows), labelled)
        self.categorical = set(find_all(table, settings.categorical, option("categorical")))
        self.numeric = set(find_all(table, settings.numeric, option("numeric")))
        if both := self.categorical & self.numeric:
            raise InputError(
                f"{option('categorical')} and {option('numeric')} both name {listed(sorted(both))}",
                option="categorical",
            )
        self.impute, self.has_views = settings.impute, settings.has_views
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
                return self._consider_dates(name)
        numbers = self.reader.read(name)
        if name in self.numeric or not self._is_text(name, numbers):
            return self._consider_numbers(name, with_ranges(self.table, name, numbers))
        return self._consider_text(name)

    def _leaks(self, name: str, is_filled: Array) -> bool:
        """Leave the column out if it is filled in along with the label, and no option names it."""
        if name in self.numeric | self.categorical:
            return False
        if not _roles.follows_labels(is_filled, self.is_labelled):
            if is_filled.mean() < 1 / 2:
                self.features.partly_filled[name] = is_filled
            return False
        cure = f"{option('numeric')} or {option('categorical')}"
        self._leave_out(name, "is filled in only where the label is", cure)
        return True

    def _consider_dates(self, name: str) -> None:
        if self._leaks(name, _are_filled(*categories_of(self.table.columns[name]))):
            return
        if not self.has_views:  # among the other columns, useless ones would double the error
            return self._leave_out(
                name, f"holds dates or times, {ONLY_BY_DEFAULT}", option("categorical")
            )
        if isinstance(column := DateColumn.of(self.table, name), str):
            return self._leave_out(name, column, option("categorical"))
        self._use(column)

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
        if not numbers.is_complete and self._leaks(name, ~np.isnan(numbers.values) | numbers.words):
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
        gaps = self._codes_among(name, numbers)
        values = number_values(self.table, name, with_gaps(self.table, name, numbers, gaps), True)
        self._use(NumberColumn(name, numbers.unit, stated_unit(self.table, name), gaps), values)

    def _codes_among(self, name: str, numbers: Numbers) -> list[str]:
        """The words among numbers that keep recurring, such as "trace" or "unknown"."""
        if numbers.is_complete or not 0 < numbers.words.mean() < 1 / 2:
            return []
        texts, positions = categories_of(self.table.columns[name])
        counts = np.bincount(positions[numbers.words], minlength=len(texts))
        words = {texts[place] for place in np.flatnonzero(counts >= RECURRING)}
        if codes := sorted(word for word in words if not any(map(str.isdigit, word))):
            self.warnings.append(
                f"column {quoted(name)} has {listed(codes)} among its numbers, which counts as a "
                f"gap; name the column in {option('categorical')} if the numbers are codes too"
            )
        return codes

    def _consider_text(self, name: str) -> None:
        # Parquet has nulls for what is missing, so its NA is a value.
        known = MISSING_WORDS if self.table.typed else ()
        texts, positions = categories_of(self.table.columns[name], known)
        categories, is_filled = set(texts), _are_filled(texts, positions)
        if self._leaks(name, is_filled):
            return
        # A word such as "open" may stand for a gap. Without labels, only later ones can tell.
        is_other = positions != np.bincount(positions).argmax()
        may_be_gap = not self.is_labelled.any() or not is_other[~self.is_labelled].any()
        if may_be_gap and is_filled.all() and self._leaks(name, is_other):
            return
        ordered = sorted(categories, key=lambda text: (folded(text), text))
        column = CategoryColumn(name, ordered, time_unit(self.table, name))
        if name not in self.categorical:
            if name.startswith(UNNAMED) and is_filled.mean() < 1 / 2:
                return self._leave_out(name, "has no name and few values", option("categorical"))
            covered = 1.0
            if len(categories) > CATEGORY_WIDTHS[0]:
                column, covered = self._commonest(column, texts, positions)
                covered *= self.has_views  # other methods would be swamped
            if (
                _roles.too_many_categories(len(categories), is_filled.sum())
                or covered < LEAST_COVERED
            ):
                reason = f"has {len(categories):,} different texts, {FREE_TEXT}"
                cure = f"{option('text')} if it is free text, or else {option('categorical')}"
                return self._leave_out(name, reason, cure)
            if alike := look_alikes(categories):
                self.warnings.append(
                    f"column {quoted(name)} has values that differ only in case, spaces or a "
                    f"full stop, and are kept apart: {alike}"
                )
        self._use(column)

    def _commonest(
        self, column: CategoryColumn, texts: list[str], positions: Array
    ) -> tuple[CategoryColumn, float]:
        """The column of the recurring categories that it has room for, and their share of rows."""
        counts = Counter[str]()
        for text, count in zip(texts, np.bincount(positions).tolist(), strict=True):
            counts[text] += count
        n_rows = self.table.n_file_rows or self.table.n_rows
        half = int(np.clip(CATEGORY_VALUES // n_rows, *CATEGORY_WIDTHS)) // 2
        ranked = sorted(column.categories, key=lambda text: -counts[text])[: half * half // 2]
        kept = [text for text in ranked if counts[text] > 1]
        n_columns = 2 * half if len(kept) > 2 * half else None
        covered = sum(counts[text] for text in kept if text) / (len(positions) - counts[""])
        return replace(column, categories=kept, n_columns=n_columns, is_optional=True), covered

    def _use(
        self,
        column: NumberColumn | CategoryColumn | DateColumn | VectorColumn,
        values: ColumnValues | None = None,
    ) -> None:
        fills = self.impute or not isinstance(column, VectorColumn)  # NaN in those is a fault
        self.features.values.append(values or column.read(self.reader, column.name, fills))
        self.features.columns.append(column)

    def _leave_out(self, name: str, reason: str, cure: str) -> None:
        self.features.left_out[name] = reason
        if name in self.shown:  # it is there to be read
            return
        self.warnings.append(
            f"column {quoted(name)} {reason}, and is left out; confirm that with "
            f"{option('id_column')} or {option('ignore')}, or make it a feature with {cure}"
        )


def _are_filled(texts: list[str], positions: Array) -> Array:
    return np.array([bool(text) for text in texts])[positions]
