"""`Store`: bytes by key in a file that outlasts the job. Its faults never stop the job."""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Self, TypeVar

from platformdirs import user_cache_path

from sparsetc._runtime.notices import warn

T = TypeVar("T")

FOLDER_VARIABLE, MOST_UNASKED_BYTES = "SPARSETC_VECTORS", 2e9
WAIT_SECONDS = 60  # for another job or worker that is writing
SCHEMA = """
    PRAGMA page_size = 16384;  -- the usual page is a quarter empty with vectors of 1.5 kB
    CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB, checksum INTEGER);
"""
# Any other error is taken for damage, which can show itself in almost any way.
NO_DAMAGE = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class Store:
    """It is SQLite's, whose locks let several processes share it. Without a `path` it is empty.

    One that `is_unasked` has a limited size, and gives no warnings.
    """

    def __init__(self, path: Path | None, *, is_unasked: bool = False) -> None:
        self.path, self.can_write, self._is_unasked = path, True, is_unasked

    @classmethod
    def named(cls, name: str, folder: str | None, *, by_default: bool) -> Self:
        """In that folder; or if there is none, and it is kept `by_default`, in the user's own."""
        if folder is not None:
            return cls(Path(folder, name))
        own = os.environ.get(FOLDER_VARIABLE, user_cache_path("sparsetc") / "vectors")
        return cls(Path(own, name) if own and by_default else None, is_unasked=True)

    def clear(self) -> None:
        self._attempt(lambda database: database.execute("DELETE FROM entries"))

    def get(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """The values of those keys that it has whole."""
        if self.path is None or not os.path.exists(self.path):
            return {}
        return self._attempt(lambda database: _read(database, keys)) or {}

    def put(self, values: Mapping[bytes, bytes]) -> None:
        if self.path and self._is_unasked:
            with suppress(OSError):
                self.can_write &= self.path.stat().st_size < MOST_UNASKED_BYTES
        if self.path and self.can_write:
            self._attempt(lambda database: _write(database, values))

    def _attempt(self, work: Callable[[sqlite3.Connection], T]) -> T | None:
        assert self.path is not None
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, WAIT_SECONDS)) as database, database:
                database.executescript(SCHEMA)
                return work(database)
        except (sqlite3.Error, OSError, UnicodeError, MemoryError) as error:
            if getattr(error, "sqlite_errorcode", 0) % 256 not in NO_DAMAGE:
                with suppress(OSError):
                    self.path.unlink()
                    self._warn(
                        f"the cached vectors in {self.path} cannot be read, so they are made anew"
                    )
                    return None
            if self.can_write:
                self._warn(f"the vectors are not cached in {self.path.parent}: {error}")
            self.can_write = False
            return None

    def _warn(self, text: str) -> None:
        if not self._is_unasked:
            warn(text)


def key_of(*parts: bytes) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8) + part)
    return digest.digest()[:16]


def _read(database: sqlite3.Connection, keys: Iterable[bytes]) -> dict[bytes, bytes]:
    database.execute("BEGIN")  # one lock for all
    query = "SELECT CAST(value AS BLOB), checksum FROM entries WHERE key = ?"
    rows = ((key, *row) for key in keys for row in database.execute(query, [key]))
    return {key: value for key, value, own in rows if value and _sum(key, value) == own}


def _write(database: sqlite3.Connection, values: Mapping[bytes, bytes]) -> None:
    rows = ((key, value, _sum(key, value)) for key, value in values.items())
    database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
    database.commit()
    if len(_read(database, values)) < len(values):  # a damaged index loses rows without an error
        raise sqlite3.DatabaseError("it does not keep what is written")


def _sum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))
