"""`HeldRows`: every row of a job as a person reads it, for work that lasts."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.options import option
from sparsetc.data._batch import Vectors, table_of
from sparsetc.data._cells import Cells, as_text, first_true, taken, to_array
from sparsetc.data._dataset import identifiers
from sparsetc.data._picture_cells import PictureCells
from sparsetc.data._table import UNNAMED
from sparsetc.data._typed import is_number
from sparsetc.data.columns._choosing import find_all
from sparsetc.data.side_files._identifiers import plain_ids
from sparsetc.workflow._reader import Reader

SHOWN_VALUES = 12  # of a vector


class HeldRows:
    """`columns` leaves out the labels and the identifiers. Those are `ids`, if there are any."""

    def __init__(self, reader: Reader) -> None:
        batch, options = reader.every_row(), reader.options
        self.n_rows, self._X = batch.n_rows, batch.X if isinstance(batch, Vectors) else None
        if self._X is not None and (options.scale == "standard" or options.impute):
            self._X = self._X.copy()  # the job changes its own in place
        self.id_column, self.ids = identifiers(batch, options.id_column)
        # A frame's nameless index may be numbered afresh when it gains rows.
        frame = reader.input.frame
        self.has_own_keys = bool(options.id_column) or frame is None or frame.index.name is not None
        self.columns: dict[str, Cells] = {}
        self.texts: list[str] = []
        self.pictures: dict[str, PictureCells] = {}
        if table := table_of(batch):
            others = self.id_column, table.key_column, table.get(options.label_column or "")
            self.columns = {
                name: cells
                for name, cells in table.columns.items()
                if name not in others and name not in table.unread and not name.startswith(UNNAMED)
            }
            self.texts = find_all(table, options.texts, option("text"))
            images = find_all(table, options.image, option("image"))
            self.pictures = {name: PictureCells(table, name, options.source) for name in images}
        self.keys = None if self.ids is None else pd.Index(to_array(plain_ids(self.ids)))
        if self.keys is not None and not self.keys.is_unique:
            raise InputError(
                f"several rows have the key {quoted(self.keys[first_true(self.keys.duplicated())])}"
                f", so a file of answers could not name them; give each its own, in the index or "
                f"by {option('id_column')}",
                option="id_column",
            )

    def cells(self, rows: Array) -> list[dict[str, str]]:
        """Each row's values as text, by column."""
        found = {name: _texts(taken(cells, rows)) for name, cells in self.columns.items()}
        if self._X is not None:
            found["values"] = [_abridged(values) for values in self._vectors(rows)]
        return [{name: own[place] for name, own in found.items()} for place in range(len(rows))]

    def hashes(self, rows: Array) -> list[str]:
        """What tells each row by its content, wherever in the data it comes to stand."""
        parts: list[Any] = [
            _values(taken(self.columns[name], rows)) for name in sorted(self.columns)
        ]
        if self._X is not None:
            parts = [map(np.ndarray.tobytes, self._vectors(rows))]
        if self.ids is not None and self.has_own_keys:
            parts.append(_values(taken(self.ids, rows)))
        contents = zip(*parts, strict=True) if parts else rows.tolist()
        # The letter keeps a spreadsheet from reading it as a number.
        return ["h" + hashlib.sha256(repr(each).encode()).hexdigest()[:15] for each in contents]

    def search(self, query: str) -> Array:
        """The rows that have each of its words in some column, whatever the case."""
        own = [cells for cells in self.columns.values() if pa.types.is_string(cells.type)]
        own += [] if self.ids is None else [as_text(self.ids)]
        found = np.ones(self.n_rows, bool)
        for word in query.split():
            matches = (pc.match_substring(cells, word, ignore_case=True) for cells in own)
            found &= np.any([to_array(each.fill_null(False)) for each in matches], axis=0)
        return np.flatnonzero(found)

    def _vectors(self, rows: Array) -> Iterator[Array]:
        assert self._X is not None
        for row in rows:
            values = self._X[row : row + 1]
            yield np.asarray(values.toarray() if sp.issparse(values) else values, float)[0]


def _values(cells: Cells) -> list[Any]:
    return list((as_text(cells) if is_number(cells.type) else cells).to_pylist())


def _texts(cells: Cells) -> list[str]:
    def spelt(value: Any) -> str:
        if isinstance(value, list):
            return _abridged(value)
        return "" if value is None or isinstance(value, bytes | dict) else str(value)

    return list(map(spelt, _values(cells)))


def _abridged(values: Any) -> str:
    shown = (
        f"{each:.4g}" if isinstance(each, float) else str(each) for each in values[:SHOWN_VALUES]
    )
    return ", ".join(shown) + f", … ({len(values):,} values)" * (len(values) > SHOWN_VALUES)
