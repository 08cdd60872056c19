"""Encode many texts, block by block. A block that is in the cache is not encoded again."""

import hashlib
import time
import zipfile
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np

from sparsetc import __version__
from sparsetc._runtime import progress
from sparsetc._runtime.atomic import WriteError, atomic_write
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.notices import warn
from sparsetc.encoders._names import TFIDF
from sparsetc.encoders._network import Network
from sparsetc.encoders._tfidf import Tfidf

State = dict[str, Array]
STAGE = "encoding the texts"


class Encoder(Protocol):
    name: str
    texts_per_block: int

    def depends_on(self, texts: Sequence[str]) -> list[str]:
        """All that decides what it learns."""

    def learn(self, texts: Sequence[str]) -> State:
        """What a saved model needs beside the name, to encode other texts alike."""

    def width(self, state: State) -> int:
        """The length of its vectors."""

    def encode(self, texts: Sequence[str], state: State) -> Array:
        """A float32 vector of unit length for each text."""


@lru_cache(maxsize=1)  # the rows and the class names share one network
def encoder_named(name: str) -> Encoder:
    return Tfidf() if name.lower() == TFIDF else Network(name)


def learnt_state(encoder: Encoder, texts: Sequence[str], cache: str | None) -> State:
    progress.report(STAGE)
    key = (text.encode() for text in encoder.depends_on(texts))
    return _cached(cache, "encoder", key, partial(encoder.learn, texts))


def encoding_bytes(n_texts: int, width: int) -> float:
    """For the vectors, and for their copy in the order of the rows."""
    return 2 * 4 * n_texts * width


def embedded(encoder: Encoder, state: State, texts: Sequence[str], cache: str | None) -> Array:
    """The vectors of one or more texts."""
    identity = _digest(state[name].tobytes() for name in sorted(state)).encode()
    width, work = encoder.width(state), f"keeping the vectors of {len(texts):,} texts"
    require_memory(encoding_bytes(len(texts), width), work, "use fewer rows")
    vectors, clock = np.empty((len(texts), width), np.float32), _Clock(sum(map(len, texts)))

    def encode(block: Sequence[str]) -> State:
        started = time.monotonic()
        encoded = encoder.encode(block, state)
        clock.note(sum(map(len, block)), time.monotonic() - started)
        return {"vectors": encoded}

    for start in range(0, len(texts), encoder.texts_per_block):
        progress.report(STAGE, f"{start:,} of {len(texts):,}{clock.time_left()}")
        block = texts[start : start + encoder.texts_per_block]
        key = (identity, *(text.encode() for text in block))
        part = _cached(cache, "vectors", key, partial(encode, block))["vectors"]
        vectors[start : start + len(block)] = part
        clock.characters_left -= sum(map(len, block))
    return vectors


class _Clock:
    """Times the blocks that were encoded, as those from the cache say nothing of the rest."""

    def __init__(self, n_characters: int) -> None:
        self.characters_left, self.characters, self.seconds = n_characters, 0, 0.0

    def note(self, n_characters: int, seconds: float) -> None:
        self.characters += n_characters
        self.seconds += seconds

    def time_left(self) -> str:
        if not self.characters:
            return ""
        left = self.seconds * self.characters_left / self.characters
        return f", about {left / 60:,.0f} min left" if left >= 120 else f", about {left:.0f} s left"


def _cached(
    folder: str | None, kind: str, key: Iterable[bytes], compute: Callable[[], State]
) -> State:
    """A fault of the cache never stops the job."""
    if folder is None:
        return compute()
    path = Path(folder, f"{kind}-{_digest(key)}.npz")
    if path.exists():
        try:
            with np.load(path) as arrays:
                return dict(arrays)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            warn(f"some cached vectors in {folder} cannot be read, so they are encoded again")
    arrays = compute()
    try:
        with atomic_write(path) as stream:
            np.savez(stream, **cast(dict[str, Any], arrays))
    except WriteError as error:
        warn(f"the vectors are not cached in {folder}: {error.strerror}")
    return arrays


def _digest(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256(__version__.encode())
    for part in parts:
        digest.update(len(part).to_bytes(8) + part)
    return digest.hexdigest()[:32]
