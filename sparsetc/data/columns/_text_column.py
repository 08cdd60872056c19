"""A column of free text, which an encoder turns into vectors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._cells import Cells, as_text, first_true, listed, spellings, to_array, trimmed
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.columns._kinds import ColumnValues, require_plain
from sparsetc.encoders._embedding import (
    VERSION,
    Encoder,
    embedded,
    encoder_named,
    encoding_bytes,
    learnt_state,
)
from sparsetc.encoders._names import DEFAULT_ENCODER, TFIDF, WORDS

RARE = 0.01  # of the rows; a few texts in another script are no reason to change the encoder


@dataclass(frozen=True)
class TextColumn:
    """`state` is what the encoder needs to give other texts vectors of the same meaning.

    `revision` is that of the encoder's files, and `version` that of our way to use them. A model
    `knows_blanks` if it has labels, and other columns, for rows without this text.
    """

    kind: ClassVar[str] = "text"
    is_optional: ClassVar[bool] = False
    name: str
    width: int
    encoder: str
    state: dict[str, Array] = field(compare=False)
    revision: str | None = None
    version: int = 1
    knows_blanks: bool = False

    def encoded(self, table: Table, name: str, cache: str | None) -> ColumnValues:
        texts, positions = _different_texts(table, name, self.loaded, self.knows_blanks)
        self.report_unreadable(table, name, texts, positions)
        return UnencodedText(self, texts, positions, cache).encoded()

    def vectors(self, texts: Sequence[str], cache: str | None) -> Array:
        """For the texts that describe the classes."""
        if names := list(compress(texts, self.loaded.is_unreadable(texts, self.state))):
            warn(f"{self.encoder} cannot read the classes {listed(names)}; {self._cure}")
        return embedded(self.loaded, self.state, texts, cache)

    def report_unreadable(
        self, table: Table, name: str, texts: Sequence[str], positions: Array
    ) -> None:
        rows = self.loaded.is_unreadable(texts, self.state)[positions]
        if rows.mean() >= RARE:
            warn(
                f"{self.encoder} cannot read the script of {rows.sum():,} of {len(rows):,} texts "
                f"(the first is {table.where(first_true(rows), name)}), so their labels are "
                f"guesses, whatever their confidence; {self._cure}"
            )
        elif rows.any():
            _note(table, "texts in a script that the encoder cannot read", rows)

    def is_sound(self) -> bool:
        if self.version not in range(1, VERSION + 1):
            return False
        if self.encoder not in (TFIDF, WORDS):
            is_named = isinstance(self.encoder, str) and re.fullmatch(r"\w*", self.revision or "")
            return bool(is_named) and self.state["probe"].shape == (self.width,)
        pieces, rarities, axes = (self.state[part] for part in ("pieces", "rarities", "axes"))
        is_finite = np.isfinite(rarities).all() and np.isfinite(axes).all()
        fits = pieces.shape == rarities.shape and axes.shape == (len(pieces), self.width - 1)
        return bool(is_finite and fits and pieces.dtype.kind == "i")

    @property
    def loaded(self) -> Encoder:
        return encoder_named(self.encoder, self.revision, self.version)

    @property
    def _cure(self) -> str:
        other = "" if self.encoder == TFIDF else f", or with {option('encoder', TFIDF)}"
        return f"fit with a multilingual model in {option('encoder')}{other}"


@dataclass(frozen=True, eq=False)
class UnencodedText:
    """A column whose width is known, while the slow work of encoding its `texts` is still to do."""

    column: TextColumn
    texts: list[str]
    positions: Array
    cache: str | None

    @classmethod
    def of(
        cls, table: Table, name: str, choice: str, cache: str | None, knows_blanks: bool
    ) -> Self:
        encoder = encoder_named(choice)
        texts, positions = _different_texts(table, name, encoder, knows_blanks)
        if len(texts) < 2:
            raise Place(table.path).error(f"has the same in every row of column {quoted(name)}")
        state = learnt_state(encoder, texts, cache)
        column = TextColumn(
            name,
            encoder.width(state),
            encoder.name,
            state,
            encoder.revision,
            encoder.version,
            knows_blanks,
        )
        column.report_unreadable(table, name, texts, positions)
        return cls(column, texts, positions, cache)

    @property
    def n_bytes(self) -> float:
        return encoding_bytes(len(self.texts), self.column.width)

    def encoded(self) -> ColumnValues:
        vectors = embedded(self.column.loaded, self.column.state, self.texts, self.cache)
        return ColumnValues(self.column.width, vectors[self.positions])


def unencoded_texts(
    table: Table, name: str, settings: Settings, *, knows_blanks: bool
) -> list[UnencodedText]:
    """A text's meaning; and for a model that weighs views, its words, which that can miss."""
    choice = settings.encoder or DEFAULT_ENCODER
    has_words = settings.has_views and choice.lower() != TFIDF
    choices = [choice, WORDS] if has_words else [choice]
    return [UnencodedText.of(table, name, each, settings.cache, knows_blanks) for each in choices]


def is_blank(cells: Cells) -> Array:
    return to_array(pc.equal(trimmed(as_text(cells)), ""))


def _different_texts(
    table: Table, name: str, encoder: Encoder, knows_blanks: bool
) -> tuple[list[str], Array]:
    require_plain(table, name)
    cells = trimmed(as_text(table.columns[name]))
    if not pa.types.is_string(table.columns[name].type):
        raise Place(table.path).error(f"has numbers in column {quoted(name)}, and not text")
    if encoder.name == WORDS:  # the text's meaning has been read, and reported on
        return spellings(pc.utf8_slice_codeunits(cells, 0, encoder.most_characters))
    if (blank := is_blank(cells)).any() and knows_blanks:
        _note(table, f"rows with no text in {quoted(name)}", blank)
    elif blank.any():
        first = table.where(first_true(blank), name)
        warn(f"{blank.sum():,} rows have no text (the first is {first}); their label is a guess")
    texts, positions = spellings(pc.utf8_slice_codeunits(cells, 0, encoder.most_characters))
    is_long = to_array(pc.utf8_length(cells)) > encoder.most_characters
    if (is_cut := is_long | encoder.is_cut(texts)[positions]).any():
        _note(table, f"texts of over {encoder.limit}, whose start counts", is_cut)
    return texts, positions


def _note(table: Table, what: str, rows: Array) -> None:
    among = "" if table.file_rows is None else f" among {len(rows):,} of the rows"
    table.notes.append(f"{what}: {rows.sum():,}{among}")
