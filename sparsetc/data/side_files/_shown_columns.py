"""Find the rows that answers are about, by the text and other columns that were shown with them.

A row number holds only until the data is exported again, with a new row on top or in a new order.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import collecting_warnings, warn
from sparsetc._runtime.options import option
from sparsetc.data._batch import Batch, table_of
from sparsetc.data._cells import (
    MISSING_WORDS,
    Cells,
    as_text,
    first_true,
    listed,
    taken,
    to_array,
    trimmed,
)
from sparsetc.data._output import unguarded
from sparsetc.data._row_source import RowSource
from sparsetc.data._settings import Settings
from sparsetc.data._table import UNNAMED, Table
from sparsetc.data._typed import is_number
from sparsetc.data.side_files._key_column import OWN_COLUMNS
from sparsetc.data.side_files._spreadsheets import mended
from sparsetc.model._plan import piece_rows

SUFFIX = " (data)"  # of a shown column that has the name of one of ours
MOST_EDITED = 0.1  # the share of lines that may differ from their rows without having moved
MOST_COLUMNS = 8  # to compare, since a file of labels may be a copy of a wide table
PLAIN_NUMBER = r"^-?\d{1,15}([.,]\d+)?$"
NO_VALUES = pa.array(sorted(MISSING_WORDS | {"#NAME?", "#VALUE!"}))


@dataclass(frozen=True, eq=False)
class Answered:
    """The data that a file of labels is about. `notes` gains a line on any unusual matching.

    `with_every_column` opens it anew, with any columns that the job itself leaves unread.
    """

    source: RowSource
    ids: Cells | None
    notes: list[str] = field(default_factory=list)
    with_every_column: Callable[[], RowSource] | None = None


@dataclass(frozen=True, eq=False)
class Shown:
    """A file of answers, and its `columns` that the data has too. One of them may be the `text`."""

    table: Table
    columns: dict[str, str]
    text: str | None
    source: RowSource

    @classmethod
    def of(cls, table: Table, label: str, rows: Answered, settings: Settings) -> Self:
        """`columns` leads from each name in the file to that in the data. Labels are left out."""
        source = rows.source
        if (data := _head(source)) is None:
            return cls(table, {}, None, source)
        columns = {
            name: own
            for name in table.columns
            if name.lower() not in (*OWN_COLUMNS, "confidence", "reached", "novelty", label.lower())
            and not name.startswith(UNNAMED)
            and (own := data.get(name) or data.get(name.removesuffix(SUFFIX)))
            and own != data.get(settings.label_column or "")
            and _is_plain(table.columns[name])
        }
        if rows.with_every_column and data.unread.intersection(columns.values()):
            data = _head(source := rows.with_every_column()) or data
        columns = {
            name: own
            for name, own in columns.items()
            if own in data.columns and own not in data.unread and _is_plain(data.columns[own])
        }
        text = data.get(settings.first_text or "")
        first = sorted(columns, key=lambda name: columns[name] != text)[:MOST_COLUMNS]
        columns = {name: columns[name] for name in first}
        return cls(table, columns, next((n for n in columns if columns[n] == text), None), source)

    def moved_rows(self, stated: Array, needed: Array, notes: list[str]) -> Array | None:
        """Each line's row, or None if the `stated` rows still hold. In both, −1 is no row.

        Raises InputError unless each `needed` line is about just one row.
        """
        own = {name: self._own_cells(name) for name in self.columns}
        if (stated >= 0).all() and self._agrees(own, stated):
            return None
        codes = self._codes(own)
        found, counts, stays = _matches(list(codes.values()), stated)
        if self.text and (counts == 0).any():  # another column may have been brought up to date
            by_text = _matches([codes[self.text]], stated)
            usable = (counts == 0) & (by_text[1] > 0)
            found, counts, stays = np.where(usable, by_text, (found, counts, stays))
        differs = (counts >= 0) & (stays == 0)
        if self.text:
            differs |= (codes[self.text][0] < 0) & (to_array(_rough(own[self.text])) != "")
        has_moved = (stated < 0).any() or ((counts == 1) & (found != stated)).any()
        if not has_moved and differs.sum() <= max(1, MOST_EDITED * len(stated)):
            self._warn_of_doubt(differs & needed, counts)
            return None
        if (lost := needed & (counts != 1)).any():
            raise self._refusal(lost, counts)
        notes.append(f"the rows that {self.table.path} names were found by {listed(self.columns)}")
        return np.where(counts == 1, found, -1)

    def require_texts(self, rows: Array) -> None:
        """Raise if many lines have another text than their rows: an export may renumber those."""
        if self.text is None:
            return
        own, theirs = _rough(self._own_cells(self.text)), _rough(self._at(rows)[self.text])
        differs = to_array(pc.and_(pc.not_equal(own, theirs), pc.not_equal(own, "")))
        if differs.sum() > max(1, MOST_EDITED * len(rows)):
            raise self.table.where(first_true(differs), self.text).error(
                f"is not the text of that row of the data, like {differs.sum() - 1:,} more; if the "
                "rows were numbered afresh, use the earlier data, or keep only the text and 'label'"
            )

    def _own_cells(self, name: str) -> Cells:
        texts = unguarded(as_text(self.table.columns[name])).to_pylist()
        return pa.array(map(mended, texts), pa.string())

    def _agrees(self, own: dict[str, Cells], stated: Array) -> bool:
        theirs = self._at(stated)
        return all(
            to_array(pc.equal(_exact(cells), _exact(theirs[name]))).all()
            for name, cells in own.items()
        )

    def _at(self, stated: Array) -> dict[str, Cells]:
        rows, places = np.unique(stated, return_inverse=True)
        with collecting_warnings():
            batch = self.source.taken(rows, piece_rows(self.source.row_bytes))
        return {name: taken(self._cells(batch, name), places) for name in self.columns}

    def _cells(self, batch: Batch, name: str) -> Cells:
        table = table_of(batch)
        assert table is not None
        return unguarded(as_text(table.columns[self.columns[name]]))

    def _codes(self, own: dict[str, Cells]) -> dict[str, tuple[Array, Array]]:
        """For each column, a code for each line and for each row, equal where their cells are.

        A line has −1 if it is blank or no row has its cell, which then says nothing of its row.
        """
        forms = {name: (_exact(cells), _rough(cells)) for name, cells in own.items()}
        parts: dict[str, list[Array]] = {name: [] for name in own}
        with collecting_warnings():
            size = piece_rows(self.source.row_bytes)
            for batch in self.source.pieces(range(self.source.n_rows), size):
                for name, (exact, rough) in forms.items():
                    cells = self._cells(batch, name)
                    places = _places(_exact(cells), exact), _places(_rough(cells), rough)
                    parts[name].append(np.array(places))
        codes = {}
        for name, (exact, rough) in forms.items():
            by_exact, by_rough = np.hstack(parts.pop(name))
            lines, rough_lines, n_lines = _places(exact, exact), _places(rough, rough), len(exact)
            is_exact = np.isin(lines, by_exact) & (lines >= 0)
            # A row that some line spells exactly is not the one that another line has respelt.
            rows = np.where(by_exact >= 0, by_exact, np.where(by_rough < 0, -1, by_rough + n_lines))
            lines = np.where(is_exact, lines, np.where(rough_lines < 0, -1, rough_lines + n_lines))
            codes[name] = np.where(np.isin(lines, rows), lines, -1), rows
        return codes

    def _warn_of_doubt(self, differs: Array, counts: Array) -> None:
        cure = f"check that no rows were sorted, added or removed, or use an {option('id_column')}"
        if differs.any():
            place = self.table.where(first_true(differs), self.text or next(iter(self.columns)))
            warn(f"{place} differs from its row of the data, and is taken by position; {cure}")
        elif (counts < 0).all():
            warn(
                f"the data has none of the values in {listed(self.columns)} of {self.table.path}, "
                f"so its answers are taken by position; {cure}"
            )

    def _refusal(self, lost: Array, counts: Array) -> InputError:
        line, name = first_true(lost), self.text or next(iter(self.columns))
        kind = "text" if self.text else "value"
        fits = f"{counts[line]:,} rows fit" if counts[line] > 1 else "no other row fits"
        start = "cannot be trusted to name" if counts[line] > 1 else f"is not the {kind} of"
        more = f", like {lost.sum() - 1:,} more" * int(lost.sum() > 1)
        return self.table.where(line, name).error(
            f"{start} that row of the data, whose rows seem to have moved, and {fits} it{more}; "
            "use the data as it was, remove such lines, or add their identifiers in the column "
            f"that {option('id_column')} names",
            "id_column",
        )


def _head(source: RowSource) -> Table | None:
    with collecting_warnings():  # those of reading the data are given once, by the job
        return table_of(source.head())


def _matches(codes: list[tuple[Array, Array]], stated: Array) -> tuple[Array, Array, Array]:
    """For each line: a row that fits it, how many do, and whether the stated one does.

    The count is −1 for a line that has nothing to compare.
    """
    lines, rows = (np.column_stack(each) for each in zip(*codes, strict=True))
    found, counts = np.full(len(lines), -1), np.full(len(lines), -1)
    is_known = lines >= 0
    for known in np.unique(is_known[is_known.any(axis=1)], axis=0):
        chosen = np.flatnonzero((is_known == known).all(axis=1))
        near = np.flatnonzero((rows[:, known] >= 0).all(axis=1))
        both = np.vstack([lines[chosen][:, known], rows[near][:, known]])
        groups = np.unique(both, axis=0, return_inverse=True)[1].ravel()
        own, theirs = np.split(groups, [len(chosen)])
        members = np.full(len(groups), -1)
        members[theirs] = near
        found[chosen], counts[chosen] = members[own], np.bincount(theirs, None, len(groups))[own]
    stays = (stated >= 0) & ((lines == rows[stated]) | ~is_known).all(axis=1)
    return found, counts, stays.astype(int)


def _places(forms: Cells, among: Cells) -> Array:
    """Where each is first found, or −1, as it is for a blank."""
    return to_array(pc.if_else(pc.equal(forms, ""), -1, pc.index_in(forms, among).fill_null(-1)))


def _exact(texts: Cells) -> Cells:
    """Without the spacing, the case and the digits that change on the way through a program."""
    texts = trimmed(pc.replace_substring_regex(texts, r"\s+", " "))
    texts = pc.utf8_lower(pc.if_else(pc.is_in(texts, NO_VALUES), "", texts))
    is_plain = pc.match_substring_regex(texts, PLAIN_NUMBER)
    numbers = pc.replace_substring(pc.if_else(is_plain, texts, "0"), ",", ".").cast(pa.float64())
    short = pc.if_else(pc.equal(pc.floor(numbers), numbers), numbers, numbers.cast(pa.float32()))
    return pc.if_else(is_plain, short.cast(pa.string()), texts)


def _rough(texts: Cells) -> Cells:
    """The start of each text in ASCII, which every code page keeps. Blank if that is no word."""
    kept = pc.replace_substring_regex(_exact(texts), "[^a-z0-9]", "")
    has_word = pc.match_substring_regex(kept, "[a-z]{3}")
    return pc.if_else(has_word, pc.utf8_slice_codeunits(kept, 0, 200), "")


def _is_plain(cells: Cells) -> bool:
    return is_number(cells.type) or pa.types.is_string(cells.type)
