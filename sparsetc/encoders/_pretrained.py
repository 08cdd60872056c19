"""What the pretrained networks share, whichever library runs them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.grouping import membership
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.options import option
from sparsetc.encoders._encoder import Encoder, State, TextEncoder, agree, of_unit_length
from sparsetc.encoders._files import TOKENIZER, Files
from sparsetc.encoders._names import DEFAULT_ENCODER
from sparsetc.encoders._pictures import Picture, probe_picture, vectors_of
from sparsetc.encoders._scripts import not_english, unreadable
from sparsetc.encoders._tokenizer import Tokenizer

PROBE = "Is this still the encoder that the 12 vectors came from?"


class Pretrained(Encoder, ABC):
    """Its state is the vector of one item, by which a later run knows that it is the same."""

    def __init__(self, files: Files, version: int) -> None:
        self.files, self.version = files, version
        self.name, self.revision = files.name, files.revision

    @abstractmethod
    def vectors(self, items: Sequence[Any]) -> Array: ...

    @property
    @abstractmethod
    def probe(self) -> Array: ...

    def learn(self, items: Sequence[Any]) -> State:
        return {"probe": self.probe}

    def encode(self, items: Sequence[Any], state: State) -> Array:
        if not agree(state["probe"], self.probe):
            raise InputError(
                f"{self.name} is not the encoder that the model was fitted with; name that one "
                f"with {option(self.files.option)}, or fit again",
                option=self.files.option,
            )
        return self.vectors(items)

    def finite(self, vectors: Array) -> Array:
        if not np.isfinite(vectors).all():
            raise self.files.damaged("its vectors are not finite")
        return of_unit_length(vectors)


class PretrainedForText(Pretrained, TextEncoder, ABC):
    """A long text is the mean of its chunks, weighted by their tokens."""

    items_per_block, characters_per_block = 2048, 120_000

    @abstractmethod
    def chunks(self, texts: Sequence[str]) -> list[list[tuple[Any, int]]]:
        """For each text, its parts, each with its number of tokens."""

    @abstractmethod
    def chunk_vectors(self, chunks: list[Any]) -> Array: ...

    def vectors(self, items: Sequence[str]) -> Array:
        by_text = self.chunks(items)
        chunks, sizes = zip(*(chunk for own in by_text for chunk in own), strict=True)
        vectors = self.finite(self.chunk_vectors(list(chunks)))
        if len(chunks) == len(items):
            return vectors
        members = membership(np.repeat(np.arange(len(items)), list(map(len, by_text))))
        return of_unit_length(members @ (vectors * np.maximum(sizes, 1)[:, None]))

    @cached_property
    def probe(self) -> Array:
        return self.vectors([PROBE])[0]

    def is_unreadable(self, texts: Sequence[str], state: State) -> Array:
        if self.files.find(TOKENIZER) is None:
            return super().is_unreadable(texts, state)
        mask = unreadable(texts, lambda script, own: self.tokenizer.reads(script, self.cased(own)))
        return (
            mask | not_english(texts, self.tokenizer.n_tokens)
            if self.name == DEFAULT_ENCODER
            else mask
        )

    def cased(self, texts: Sequence[str]) -> Sequence[str]:
        return texts

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return self.files.loaded(_tokenizer_at, TOKENIZER)


class PretrainedForPictures(Pretrained, ABC):
    items_per_block = 64
    batch_size = 4  # on two cores, larger ones were slower

    @abstractmethod
    def pixels(self, image: Any) -> Array:
        """The network's input for one picture."""

    @abstractmethod
    def states(self, pixels: Array) -> Array:
        """A vector for each of a batch of those."""

    def vectors(self, items: Sequence[Picture]) -> Array:
        return vectors_of(items, self.pixels, self._unit_states, self.batch_size, len(self.probe))

    @cached_property
    def probe(self) -> Array:
        return self._unit_states([self.pixels(probe_picture())])[0]

    def _unit_states(self, batch: list[Array]) -> Array:
        if len({each.shape for each in batch}) > 1:  # it takes each picture in its own shape
            return np.vstack([self._unit_states([each]) for each in batch])
        return self.finite(self.states(np.stack(batch)))


def pooled(states: Array, has_class_token: bool) -> Array:
    """One vector for each picture, from one for each of its patches or places."""
    if states.ndim == 3:
        return states[:, 0] if has_class_token else states.mean(axis=1)
    return states.mean(axis=tuple(range(2, states.ndim)))


# A fit names an encoder, and its model then names the revision too. They share what is loaded.
@lru_cache(maxsize=1)
def _tokenizer_at(path: Path, revision: str) -> Tokenizer:
    return Tokenizer(path)
