"""Encode many texts, block by block. A text that is in the cache is not encoded again."""

import io
import time
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.memory import require_memory
from sparsetc.encoders._names import TFIDF, WORDS
from sparsetc.encoders._network import Network
from sparsetc.encoders._store import Store, key_of
from sparsetc.encoders._tfidf import Tfidf, Words

State = dict[str, Array]
STAGE = "encoding the texts"
# Of the way in which texts are encoded. Raise it with any change to the vectors: a saved model
# keeps the version that it was fitted with, and the cache keeps the versions apart.
VERSION = 2


class Encoder(Protocol):
    """It reads at most `most_characters` of a text; `limit` puts all its limits into words."""

    name: str
    version: int
    texts_per_block: int
    most_characters: int
    limit: str

    @property
    def revision(self) -> str | None:
        """What tells its files from others of the same name, if it has any."""

    def depends_on(self, texts: Sequence[str]) -> list[str]:
        """The texts that decide what it learns."""

    def learn(self, texts: Sequence[str]) -> State:
        """What a saved model needs beside the name, to encode other texts alike."""

    def width(self, state: State) -> int:
        """The length of its vectors."""

    def is_cut(self, texts: Sequence[str]) -> Array:
        """A mask of the texts of which it reads only the start, though they are short enough."""

    def is_unreadable(self, texts: Sequence[str], state: State) -> Array:
        """A mask of the texts whose vectors say little or nothing of them."""

    def encode(self, texts: Sequence[str], state: State) -> Array:
        """A float32 vector for each text, all of one length."""


@lru_cache(maxsize=2)  # every text and the class names share one network, beside the words
def encoder_named(name: str, revision: str | None = None, version: int = VERSION) -> Encoder:
    if name == WORDS:
        return Words(version)
    return Tfidf(version) if name.lower() == TFIDF else Network(name, revision, version)


def learnt_state(encoder: Encoder, texts: Sequence[str], cache: str | None) -> State:
    progress.report(STAGE)
    store = _store(cache, encoder)
    key = key_of(b"state", *(text.encode() for text in encoder.depends_on(texts)))
    if content := store.get([key]).get(key):
        return dict(np.load(io.BytesIO(content)))
    state = encoder.learn(texts)
    np.savez(stream := io.BytesIO(), **cast(dict[str, Any], state))
    store.put({key: stream.getvalue()})
    return state


def encoding_bytes(n_texts: int, width: int) -> float:
    """For the vectors, and for their copy in the order of the rows."""
    return 2 * 4 * n_texts * width


def embedded(encoder: Encoder, state: State, texts: Sequence[str], cache: str | None) -> Array:
    """The vectors of one or more texts."""
    width, work = encoder.width(state), f"keeping the vectors of {len(texts):,} texts"
    require_memory(encoding_bytes(len(texts), width), work, "use fewer rows")
    vectors, clock = np.empty((len(texts), width), np.float32), _Clock(sum(map(len, texts)))
    store = _store(cache, encoder, *(state[name].tobytes() for name in sorted(state)))
    for start in range(0, len(texts), encoder.texts_per_block):
        progress.report(STAGE, f"{start:,} of {len(texts):,}{clock.time_left()}")
        rows = range(start, min(start + encoder.texts_per_block, len(texts)))
        keys = {row: key_of(texts[row].encode()) for row in rows} if cache else {}
        known = store.get(keys.values())
        for row, key in keys.items():
            if key in known:
                vectors[row] = np.frombuffer(known[key], np.float32)
        if new := [row for row in rows if keys.get(row) not in known]:
            block, started = [texts[row] for row in new], time.monotonic()
            vectors[new] = encoder.encode(block, state)
            clock.note(sum(map(len, block)), time.monotonic() - started)
            store.put({keys[row]: vectors[row].tobytes() for row in new if cache})
        clock.characters_left -= sum(len(texts[row]) for row in rows)
    return vectors


def _store(folder: str | None, encoder: Encoder, *state: bytes) -> Store:
    """The vectors of an encoder in this state, or without one, its states."""
    key = key_of(f"{encoder.revision or encoder.name} {encoder.version}".encode(), *state)
    name = f"{'vectors' if state else 'encoder'}-{key.hex()}.sqlite"
    return Store(None if folder is None else Path(folder, name))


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
