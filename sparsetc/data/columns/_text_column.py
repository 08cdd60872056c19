"""A column of free text, which an encoder turns into vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc.data._cells import Cells, as_text, first_true, spellings, to_array, trimmed
from sparsetc.data._place import Place
from sparsetc.data._table import Table
from sparsetc.data.columns._kinds import ColumnValues, require_plain
from sparsetc.data.columns._numbers import NumberReader
from sparsetc.encoders._embedding import embedded, encoder_named, encoding_bytes, learnt_state
from sparsetc.encoders._names import TFIDF

# About the 256 tokens that a sentence encoder reads; and a long article, for TF-IDF.
NETWORK_CHARACTERS, TFIDF_CHARACTERS = 1500, 50_000


@dataclass(frozen=True)
class TextColumn:
    """`state` is what the encoder needs to give other texts vectors of the same meaning."""

    kind: ClassVar[str] = "text"
    name: str
    width: int
    encoder: str
    state: dict[str, Array] = field(compare=False)

    def read(self, reader: NumberReader, name: str, impute: bool) -> ColumnValues:
        texts, positions = _different_texts(reader.table, name, self.encoder)
        return ColumnValues(self.width, self.vectors(texts, None)[positions])

    def vectors(self, texts: Sequence[str], cache: str | None) -> Array:
        return embedded(encoder_named(self.encoder), self.state, texts, cache)

    def is_sound(self) -> bool:
        if self.encoder != TFIDF:
            return isinstance(self.encoder, str) and self.state["probe"].shape == (self.width,)
        pieces, rarities, axes = (self.state[part] for part in ("pieces", "rarities", "axes"))
        is_finite = np.isfinite(rarities).all() and np.isfinite(axes).all()
        fits = pieces.shape == rarities.shape and axes.shape == (len(pieces), self.width - 1)
        return bool(is_finite and fits and pieces.dtype.kind == "i")


@dataclass(frozen=True, eq=False)
class UnencodedText:
    """A column whose width is known, while the slow work of encoding its `texts` is still to do."""

    column: TextColumn
    texts: list[str]
    positions: Array
    cache: str | None

    @classmethod
    def of(cls, table: Table, name: str, choice: str, cache: str | None) -> Self:
        encoder = encoder_named(choice)
        texts, positions = _different_texts(table, name, encoder.name)
        if len(texts) < 2:
            raise Place(table.path).error(f"has the same in every row of column {quoted(name)}")
        state = learnt_state(encoder, texts, cache)
        return cls(
            TextColumn(name, encoder.width(state), encoder.name, state), texts, positions, cache
        )

    @property
    def n_bytes(self) -> float:
        return encoding_bytes(len(self.texts), self.column.width)

    def encoded(self) -> ColumnValues:
        return ColumnValues(
            self.column.width, self.column.vectors(self.texts, self.cache)[self.positions]
        )


def is_blank(cells: Cells) -> Array:
    return to_array(pc.equal(trimmed(as_text(cells)), ""))


def _different_texts(table: Table, name: str, encoder: str) -> tuple[list[str], Array]:
    require_plain(table, name)
    cells = trimmed(as_text(table.columns[name]))
    if not pa.types.is_string(table.columns[name].type):
        raise Place(table.path).error(f"has numbers in column {quoted(name)}, and not text")
    if (blank := is_blank(cells)).any():
        first = table.where(first_true(blank), name)
        warn(f"{blank.sum():,} rows have no text (the first is {first}); their label is a guess")
    most = TFIDF_CHARACTERS if encoder == TFIDF else NETWORK_CHARACTERS
    if n_long := np.count_nonzero(to_array(pc.utf8_length(cells)) > most):
        table.notes.append(f"texts of over {most:,} characters, whose start counts: {n_long:,}")
    return spellings(pc.utf8_slice_codeunits(cells, 0, most))
