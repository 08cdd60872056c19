"""A column of free text, which an encoder turns into vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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
from sparsetc.data.columns._encoded import EncodedColumn
from sparsetc.data.columns._kinds import ColumnValues, require_plain
from sparsetc.encoders._choosing import text_encoder
from sparsetc.encoders._embedding import embedded, encoding_bytes, learnt_state
from sparsetc.encoders._encoder import VERSION, TextEncoder
from sparsetc.encoders._names import DEFAULT_ENCODER, TFIDF, WORDS
from sparsetc.encoders._scripts import is_latin

RARE = 0.01  # of the rows; a few texts in another script are no reason to change the encoder
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Where the median text is this long, or this share is unreadable, the words do better alone.
LONG_CHARACTERS, MANY_UNREADABLE = 1000, 0.2


@dataclass(frozen=True)
class TextColumn(EncodedColumn):
    """A column of words that `stands_alone` is a view without the text's meaning beside it."""

    kind: ClassVar[str] = "text"
    stands_alone: bool = False

    def encoded(
        self, table: Table, name: str, cache: str | None, *, has_words: bool
    ) -> ColumnValues:
        texts, positions = _different_texts(table, name, self.loaded, self.knows_blanks)
        self.report_unreadable(table, name, texts, positions, has_words=has_words)
        return UnencodedText(self, self.loaded, texts, positions, cache).encoded()

    def vectors(self, texts: Sequence[str], cache: str | None) -> Array:
        """For the texts that describe the classes."""
        if names := list(compress(texts, self.loaded.is_unreadable(texts, self.state))):
            warn(f"{self.encoder} cannot read the classes {listed(names)}; {self._cure}")
        return embedded(self.loaded, self.state, texts, cache)

    def report_unreadable(
        self, table: Table, name: str, texts: Sequence[str], positions: Array, *, has_words: bool
    ) -> float:
        """The share of the rows that the encoder cannot read, after any warning of them."""
        rows = self.loaded.is_unreadable(texts, self.state)[positions]
        if rows.mean() >= RARE:
            what = "language" if is_latin(texts[positions[first_true(rows)]]) else "script"
            fate = "their labels are guesses, whatever their confidence"
            fate = (
                "they are known by their words alone, and not by their meaning"
                if has_words
                else fate
            )
            warn(
                f"{self.encoder} cannot read the {what} of {rows.sum():,} of {len(rows):,} texts "
                f"(the first is {table.where(first_true(rows), name)}), so {fate}; {self._cure}"
            )
        elif rows.any():
            _note(table, "texts in a script that the encoder cannot read", rows)
        return float(rows.mean())

    def is_sound(self) -> bool:
        if self.encoder not in (TFIDF, WORDS):
            return super().is_sound()
        if self.version not in range(1, VERSION + 1):
            return False
        pieces, rarities, axes = (self.state[part] for part in ("pieces", "rarities", "axes"))
        is_finite = np.isfinite(rarities).all() and np.isfinite(axes).all()
        fits = pieces.shape == rarities.shape and axes.shape == (len(pieces), self.width - 1)
        return bool(is_finite and fits and pieces.dtype.kind == "i")

    @property
    def loaded(self) -> TextEncoder:
        return text_encoder(self.encoder, self.revision, self.version)

    @property
    def _cure(self) -> str:
        other = "" if self.encoder == TFIDF else f", or with {option('encoder', TFIDF)}"
        return f"fit with a multilingual model, as with {option('encoder', MULTILINGUAL)}{other}"


@dataclass(frozen=True, eq=False)
class UnencodedText:
    """A column whose width is known, while the slow work of encoding its `texts` is still to do."""

    column: TextColumn
    encoder: TextEncoder
    texts: list[str]
    positions: Array
    cache: str | None

    @classmethod
    def of(
        cls, table: Table, name: str, choice: str, cache: str | None, knows_blanks: bool
    ) -> Self:
        encoder = text_encoder(choice)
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
        return cls(column, encoder, texts, positions, cache)

    @property
    def n_bytes(self) -> float:
        return encoding_bytes(len(self.texts), self.column.width)

    def encoded(self) -> ColumnValues:
        vectors = embedded(self.encoder, self.column.state, self.texts, self.cache)
        return ColumnValues(self.column.width, vectors[self.positions])


def unencoded_texts(
    table: Table, name: str, settings: Settings, *, knows_blanks: bool
) -> list[UnencodedText]:
    """A text's meaning; and for a model that weighs views, its words, which that can miss."""
    choice = settings.encoder or DEFAULT_ENCODER
    has_words = settings.has_views and choice.lower() != TFIDF
    meaning = UnencodedText.of(table, name, choice, settings.cache, knows_blanks)
    own = meaning.texts, meaning.positions
    unreadable = meaning.column.report_unreadable(table, name, *own, has_words=has_words)
    if not has_words:
        return [meaning]
    words = UnencodedText.of(table, name, WORDS, settings.cache, knows_blanks)
    is_long = np.median(list(map(len, meaning.texts))) >= LONG_CHARACTERS
    column = replace(words.column, stands_alone=bool(is_long or unreadable >= MANY_UNREADABLE))
    return [meaning, replace(words, column=column)]


def is_blank(cells: Cells) -> Array:
    return to_array(pc.equal(trimmed(as_text(cells)), ""))


def _different_texts(
    table: Table, name: str, encoder: TextEncoder, knows_blanks: bool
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
