"""`DataFile`: a path, and all that is known of it before it is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from sparsetc.data._batch import Batch
from sparsetc.data._settings import Settings

Spool: TypeAlias = Callable[[], Path]  # makes an empty folder, which lasts as long as the work
Reading: TypeAlias = tuple[float, Callable[[], Batch]]  # the memory that it will take; the reading


@dataclass(frozen=True)
class DataFile:
    """`known_names` are columns that it should have, such as a model's."""

    path: str
    settings: Settings = Settings()  # noqa: RUF009  (frozen)
    known_names: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        """Every column that is known or that an option names. They mark the header."""
        return [*self.known_names, *self.settings.named_columns]
