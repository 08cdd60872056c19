"""`DataFile`: a path, and all that is known of it before it is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import TypeAlias

from sparsetc.data._batch import Batch
from sparsetc.data._cells import folded
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table

Spool: TypeAlias = Callable[[], Path]  # makes an empty folder, which lasts as long as the work
Reading: TypeAlias = tuple[float, Callable[[], Batch]]  # the memory that it will take; the reading


class Reads(Enum):
    """The columns to read, in a format that can leave some out."""

    NOT_IGNORED = auto()
    NAMED = auto()
    ALL = auto()


@dataclass(frozen=True)
class DataFile:
    """`known_names` are columns that it should have, such as a model's. It may have `known_id`."""

    path: str
    settings: Settings = Settings()  # noqa: RUF009  (frozen)
    known_names: Sequence[str] = ()
    known_id: str | None = None
    reads: Reads = Reads.NOT_IGNORED

    @property
    def names(self) -> list[str]:
        """Every column that is known or that an option names. They mark the header."""
        return [*self.known_names, *self.settings.named_columns]

    def asks_for(self, name: str) -> bool:
        return folded(name) in map(folded, [*self.names, self.known_id or ""])

    def pictures(self, names: Sequence[str]) -> set[str]:
        """Those of the file's columns that are needed only for their pictures."""
        if self.reads is Reads.ALL or self.settings.source is None:
            return set()
        wanted = {folded(part) for name in self.settings.image for part in (name, *name.split(","))}
        return {name for name in names if folded(name) in wanted}

    def unread(self, names: Sequence[str]) -> frozenset[str]:
        """Those of the file's columns that are not needed."""
        table = Table(self.path, "", dict.fromkeys(names), 0)

        def found(wanted: Sequence[str]) -> set[str | None]:
            lists = ([name] if table.get(name) else name.split(",") for name in wanted)
            return {table.get(name) for each in lists for name in each}

        if self.reads is Reads.ALL:
            return frozenset()
        spare = names if self.reads is Reads.NAMED else filter(None, found(self.settings.ignore))
        needed = replace(self, settings=replace(self.settings, ignore=())).names
        return frozenset(spare) - found([*needed, self.known_id or ""])
