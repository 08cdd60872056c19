"""What the user has said about a data file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Settings:
    """Each field is the option of the same name. `edges` is a path, or a graph in memory.

    Two describe a frame instead. Where its index names the rows, `index_name` is its column in
    files. It `is_shuffled` if its index has numbers that are out of order. And `has_views` says
    that the model weighs views, and so has a use for a text's words beside its meaning.
    `source` is the data's own full path, from which those of its pictures start.
    """

    label_column: str | None = None
    labels: Sequence[str] = ()
    unlabeled: str | None = None
    task: str = "classes"
    tag_separator: str = ";"
    id_column: str | None = None
    group_column: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    impute: bool = False
    scale: str = "none"
    decimal: str | None = None
    encoding: str | None = None
    no_header: bool = False
    show: Sequence[str] = ()
    text: Sequence[str] = ()
    text_column: str | None = None
    encoder: str | None = None
    image: Sequence[str] = ()
    image_encoder: str | None = None
    source: str | None = None
    cache: str | None = None
    sheet: str | None = None
    obsm: str | None = None
    edges: Any = None
    index_name: str | None = None
    is_shuffled: bool = False
    has_views: bool = False

    @property
    def texts(self) -> list[str]:
        """The columns of free text."""
        return [name for name in (self.text_column, *self.text) if name]

    @property
    def first_text(self) -> str | None:
        return next(iter(self.texts), None)

    @property
    def named_columns(self) -> list[str]:
        names = (self.label_column, self.id_column, *self.ignore, *self.categorical, *self.numeric)
        return [
            name
            for name in (*names, self.group_column, *self.show, *self.texts, *self.image)
            if name
        ]
