"""Encode many items, block by block. One that is in the cache is not encoded again."""

import io
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.memory import require_memory
from sparsetc.encoders._encoder import Encoder, State, TextEncoder, agree
from sparsetc.encoders._pictures import Picture
from sparsetc.encoders._store import Store, key_of


def learnt_state(encoder: Encoder, items: Sequence[Any], cache: str | None) -> State:
    progress.report(f"encoding the {_noun(encoder)}")
    if encoder.may_change:
        return encoder.learn(items)
    store = _store(cache, encoder)
    key = key_of(b"state", *(text.encode() for text in encoder.depends_on(items)))
    if content := store.get([key]).get(key):
        return dict(np.load(io.BytesIO(content)))
    state = encoder.learn(items)
    np.savez(stream := io.BytesIO(), **cast(dict[str, Any], state))
    store.put({key: stream.getvalue()})
    return state


def encoding_bytes(n_items: int, width: int) -> float:
    """For the vectors, and for their copy in the order of the rows."""
    return 2 * 4 * n_items * width


def embedded(
    encoder: Encoder,
    state: State,
    items: Iterable[Any],
    cache: str | None,
    n_items: int | None = None,
) -> Array:
    """The vectors of texts, or of `n_items` pictures, of which only a block is held at once."""
    if n_items is None:
        n_items, work = len(items := list(items)), sum(map(_work, items))
    else:
        work = n_items
    width, noun = encoder.width(state), _noun(encoder)
    require_memory(
        encoding_bytes(n_items, width),
        f"keeping the vectors of {n_items:,} {noun}",
        "use fewer rows",
    )
    vectors, clock, start = np.empty((n_items, width), np.float32), _Clock(work), 0
    parts = (
        [str(width).encode()]
        if encoder.may_change
        else [state[name].tobytes() for name in sorted(state)]
    )
    store, is_verified = _store(cache, encoder, *parts), not encoder.may_change
    for block in _blocks(items, encoder):
        progress.report(f"encoding the {noun}", f"{start:,} of {n_items:,}{clock.time_left()}")
        keys: list[Any] = list(map(_key, block)) if store.path else list(range(len(block)))
        known: dict[Any, Array] = {
            key: np.frombuffer(own, np.float32) for key, own in store.get(keys).items()
        }
        if known and not is_verified:  # a function may have changed since, and kept its name
            key, is_verified = next(iter(known)), True
            if not agree(encoder.encode([block[keys.index(key)]], state)[0], known[key]):
                store.clear()
                known = {}
        new, began = (
            {key: item for key, item in zip(keys, block, strict=True) if key not in known},
            time.monotonic(),
        )
        if new:
            found = dict(zip(new, encoder.encode(list(new.values()), state), strict=True))
            clock.note(sum(map(_work, new.values())), time.monotonic() - began)
            store.put({key: own.tobytes() for key, own in found.items() if not np.isnan(own[0])})
            known |= found
        vectors[start : start + len(block)] = [known[key] for key in keys]
        start, clock.work_left = start + len(block), clock.work_left - sum(map(_work, block))
        for key, item in zip(keys, block, strict=True):
            if isinstance(item, Picture) and key in new and item.source is not None:
                item.problem = item.problem or new[key].problem  # its copy was tried for it
    return vectors


def _blocks(items: Iterable[Any], encoder: Encoder) -> Iterator[list[Any]]:
    block, work = [], 0
    for item in items:
        block.append(item)
        work += _work(item)
        if len(block) == encoder.items_per_block or work >= encoder.characters_per_block:
            yield block
            block, work = [], 0
    if block:
        yield block


def _key(item: str | Picture) -> Any:
    return (
        key_of(item.encode())
        if isinstance(item, str)
        else key_of(item.digest(), b"%d" % (item.source is None))
    )


def _work(item: str | Picture) -> int:
    return len(item) if isinstance(item, str) else 1


def _noun(encoder: Encoder) -> str:
    return "texts" if isinstance(encoder, TextEncoder) else "pictures"


def _store(folder: str | None, encoder: Encoder, *state: bytes) -> Store:
    """The vectors of an encoder in this state, or without one, its states."""
    key = key_of(f"{encoder.revision or encoder.name} {encoder.version}".encode(), *state)
    name = f"{'vectors' if state else 'encoder'}-{key.hex()}.sqlite"
    return Store.named(name, folder, by_default=encoder.revision is not None)


class _Clock:
    """Times the blocks that were encoded, as those from the cache say nothing of the rest."""

    def __init__(self, work: int) -> None:
        self.work_left, self.work, self.seconds = work, 0, 0.0

    def note(self, work: int, seconds: float) -> None:
        self.work += work
        self.seconds += seconds

    def time_left(self) -> str:
        if not self.work:
            return ""
        left = self.seconds * self.work_left / self.work
        return f", about {left / 60:,.0f} min left" if left >= 120 else f", about {left:.0f} s left"
