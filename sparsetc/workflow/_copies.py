"""Make sure that a worker reads the same bytes as the machine that planned the job."""

import hashlib
import os
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from sparsetc._runtime.errors import InputError
from sparsetc.data._input import stamps_of

MOST_FILES = 100_000  # whose digests a worker remembers


@dataclass(frozen=True)
class Original:
    """The files at `path`, each with its stamp and the digest of its content."""

    path: str
    files: dict[str, tuple[tuple[int, ...], bytes]]

    @classmethod
    def at(cls, path: str) -> Self:
        return cls(path, {f: (own, _digest(f, own)) for f, own in _stamps(path).items()})

    def check(self) -> None:
        """Raise unless this machine has those files. A copy, whose time is its own, is read."""
        os.stat(self.path)
        found = _stamps(self.path)
        for file, (stamp, digest) in self.files.items():
            if (own := found.get(file)) != stamp and (not own or _digest(file, own) != digest):
                raise InputError(
                    f"a worker's {file} differs from the one that the job began with; keep the "
                    "data unchanged while it runs, and the same on every machine",
                    path=file,
                )


def _stamps(path: str) -> dict[str, tuple[int, ...]]:
    return {file: (*stamp, os.stat(file).st_ino) for file, stamp in stamps_of([path]).items()}


@lru_cache(MOST_FILES)
def _digest(file: str, stamp: tuple[int, ...]) -> bytes:
    """`stamp` only keys the cache."""
    with open(file, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
