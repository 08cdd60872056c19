"""A user's own function from a batch to vectors, as an encoder."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc.encoders._encoder import Encoder, State, TextEncoder, of_unit_length
from sparsetc.encoders._pictures import Picture, vectors_of

PREFIX = "the function "
PICTURES_PER_BATCH = 16


class NamedFunction(str):
    """A name that carries its `function`, and so goes wherever the name of a model does."""

    function: Callable[[list[Any]], Any]

    @classmethod
    def of(cls, function: Any) -> Self:
        named = function if hasattr(function, "__qualname__") else type(function)
        name = cls(f"{PREFIX}{named.__module__}.{named.__qualname__}")
        name.function = getattr(function, "encode", function)  # as a SentenceTransformer has
        return name


class _Function(Encoder):
    """It may know only the user's own items, so its state is the vector of the first."""

    may_change = True

    def __init__(self, name: NamedFunction) -> None:
        self.name, self._function = name, name.function
        self._first: tuple[Any, Array] | None = None

    def _call(self, batch: list[Any], width: int | None = None) -> Array:
        found = self._function(batch)
        found = found.detach().cpu().float() if hasattr(found, "detach") else found
        try:
            vectors = np.asarray(
                found.toarray() if hasattr(found, "toarray") else found, np.float32
            )
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.name} must return vectors of one length: {error}") from error
        if vectors.ndim != 2 or vectors.shape != (len(batch), width or vectors.shape[1] or 1):
            raise InputError(
                f"{self.name} returned the shape {vectors.shape} for {len(batch):,} items; it "
                "must give each a vector" + (f" of {width:,} values, as before" if width else "")
            )
        if not np.isfinite(vectors).all():
            raise InputError(f"{self.name} returned NaN or infinity")
        return of_unit_length(vectors)


class TextFunction(_Function, TextEncoder):
    items_per_block = 256

    def learn(self, items: Sequence[str]) -> State:
        self._first = items[0], self._call([items[0]])[0]
        return {"probe": self._first[1]}

    def encode(self, items: Sequence[str], state: State) -> Array:
        known = dict([self._first] if self._first else [])
        if others := [each for each in items if each not in known]:
            known |= zip(others, self._call(others, self.width(state)), strict=True)
        return np.array([known[each] for each in items])


class PictureFunction(_Function):
    items_per_block = 64

    def learn(self, items: Sequence[Picture]) -> State:
        self._first = items[0].digest(), self._call([items[0].opened()])[0]
        return {"probe": self._first[1]}

    def encode(self, items: Sequence[Picture], state: State) -> Array:
        width, is_known = self.width(state), np.zeros(len(items), bool)
        vectors = np.empty((len(items), width), np.float32)
        if (
            self._first
            and (is_known := np.array([each.digest() == self._first[0] for each in items])).any()
        ):
            vectors[is_known], self._first = self._first[1], None
        others = [each for each, known in zip(items, is_known, strict=True) if not known]
        vectors[~is_known] = vectors_of(
            others,
            lambda image: image,
            lambda batch: self._call(batch, width),
            PICTURES_PER_BATCH,
            width,
        )
        return vectors
