"""`Encoder`: the one interface of all that turns items into vectors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from sparsetc._runtime.matrix import Array

State = dict[str, Array]

# Of the way in which items are encoded. Raise it with any change to the vectors: a saved model
# keeps the version that it was fitted with, and the cache keeps the versions apart.
VERSION = 3
LEAST_AGREEMENT = 0.999  # another processor rounds differently


class Encoder(ABC):
    """A `revision` tells its files from others of its name, so its vectors may be kept unasked.

    A block, which is encoded and kept at once, has at most so many items and characters.
    """

    name: str
    version: int = VERSION
    revision: str | None = None
    items_per_block: int
    characters_per_block: float = np.inf
    may_change: ClassVar[bool] = False  # under the same name, revision and state

    def depends_on(self, items: Sequence[Any]) -> list[str]:
        """The texts that decide what it learns."""
        return []

    @abstractmethod
    def learn(self, items: Sequence[Any]) -> State:
        """What a saved model needs beside the name, to encode other items alike."""

    def width(self, state: State) -> int:
        return len(state["probe"])

    @abstractmethod
    def encode(self, items: Sequence[Any], state: State) -> Array:
        """A float32 vector for each item; of NaN for a picture that cannot be read."""


class TextEncoder(Encoder, ABC):
    """It reads at most `most_characters` of a text."""

    most_characters = 50_000  # a long article

    @property
    def limit(self) -> str:
        return f"{self.most_characters:,} characters"

    def is_cut(self, texts: Sequence[str]) -> Array:
        """A mask of the texts of which it reads only the start, though they are short enough."""
        return np.zeros(len(texts), bool)

    def is_unreadable(self, texts: Sequence[str], state: State) -> Array:
        """A mask of the texts whose vectors say little or nothing of them."""
        return np.zeros(len(texts), bool)


def of_unit_length(vectors: Array) -> Array:
    vectors = np.asarray(vectors, np.float32)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))


def agree(one: Array, other: Array) -> bool:
    """Whether two unit vectors are the same, but for rounding."""
    return one.shape == other.shape and bool(
        np.square(one - other).sum() < 2 * (1 - LEAST_AGREEMENT)
    )
