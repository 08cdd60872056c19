"""A column of pictures, which an encoder turns into vectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from sparsetc._runtime.errors import quoted
from sparsetc._runtime.notices import warn
from sparsetc.data._cells import MOST_LISTED
from sparsetc.data._picture_cells import PictureCells
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.columns._encoded import EncodedColumn
from sparsetc.data.columns._kinds import ColumnValues
from sparsetc.encoders._choosing import picture_encoder
from sparsetc.encoders._embedding import embedded, encoding_bytes, learnt_state
from sparsetc.encoders._encoder import Encoder
from sparsetc.encoders._names import DEFAULT_IMAGE_ENCODER
from sparsetc.encoders._pictures import Picture


@dataclass(frozen=True)
class ImageColumn(EncodedColumn):
    kind: ClassVar[str] = "image"

    def encoded(self, table: Table, name: str, settings: Settings) -> ColumnValues:
        encoder = picture_encoder(self.encoder, self.revision, self.version)
        cells = PictureCells(table, name, settings.source)
        return UnencodedPictures(self, encoder, cells, settings.cache).encoded()


@dataclass(frozen=True, eq=False)
class UnencodedPictures:
    """A column whose width is known, while the slow work of encoding its `cells` is still to do."""

    column: ImageColumn
    encoder: Encoder
    cells: PictureCells
    cache: str | None

    @classmethod
    def of(cls, table: Table, name: str, settings: Settings, *, knows_blanks: bool) -> Self:
        cells, cause = PictureCells(table, name, settings.source), ""
        for first in cells.at(np.arange(table.n_rows)):
            if first.opened():
                break
            cause = cause or (first.problem and f"; {_named(first, 'the first')} {first.problem}")
        else:
            fault = f"has no picture that can be read in column {quoted(name)}{cause}"
            raise Place(table.path).error(fault, "image")
        encoder = picture_encoder(settings.image_encoder or DEFAULT_IMAGE_ENCODER)
        state = learnt_state(encoder, [first], settings.cache)
        own = encoder.name, state, encoder.revision, encoder.version, knows_blanks
        return cls(ImageColumn(name, encoder.width(state), *own), encoder, cells, settings.cache)

    @property
    def n_bytes(self) -> float:
        return encoding_bytes(self.cells.table.n_rows, self.column.width)

    def encoded(self) -> ColumnValues:
        """The table's `unreadable` gains the rows that are to get no label."""
        table, name, width = self.cells.table, self.cells.name, self.column.width
        pictures = list[Picture]()

        def each_picture() -> Iterator[Picture]:
            for picture in self.cells.at(np.arange(table.n_rows)):
                pictures.append(picture)
                yield picture
                if len(pictures) > 2 * self.encoder.items_per_block:  # only its problem is needed
                    done = pictures[-2 * self.encoder.items_per_block]
                    done.source = None if isinstance(done.source, bytes) else done.source

        vectors = embedded(
            self.encoder, self.column.state, each_picture(), self.cache, table.n_rows
        )
        lacking, problems = np.flatnonzero(np.isnan(vectors[:, 0])).tolist(), {}
        vectors[lacking] = width**-0.5  # far from every picture, where zero would be near them all
        for row in lacking:
            if (own := pictures[row]).problem or not self.column.knows_blanks:
                problems[row] = (
                    f"{_named(own, str(table.where(row, name)))} {own.problem or 'is blank'}"
                )
        table.unreadable = table.unreadable | problems
        if n_blank := len(lacking) - len(problems):
            table.notes.append(f"rows with no picture in {quoted(name)}: {n_blank:,}")
        if causes := list(problems.values()):
            more = f"; and {len(causes) - MOST_LISTED:,} more" * (len(causes) > MOST_LISTED)
            warn(
                f"{len(causes):,} pictures cannot be read, so their rows get no label, and are "
                f"flagged in the column 'unreadable': {'; '.join(causes[:MOST_LISTED])}{more}"
            )
        return ColumnValues(width, vectors)


def _named(picture: Picture, otherwise: str) -> str:
    return (
        otherwise
        if picture.source is None or isinstance(picture.source, bytes)
        else str(picture.source)
    )
