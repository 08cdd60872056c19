"""`Plan`: how many rows are solved, and how many are read at a time, where not all fit."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsetc._runtime import memory
from sparsetc._runtime.matrix import Array
from sparsetc.model._space import Core

FEWEST_SAMPLED = 5000  # a sparser sample would be a poor graph, passed off as the data's
MOST_SAMPLED = 1_000_000  # more gains little, and every other row must search it
PIECE_SHARE, MOST_PIECE_BYTES, FEWEST_PIECE_ROWS = 0.1, 128e6, 64


@dataclass(frozen=True)
class Plan:
    """Of `n_rows` rows, `n_core` are solved: every labelled one, and a sample of the others.

    It follows from sizes alone, before anything large is made. Data that fits needs no plan.
    """

    n_rows: int
    n_core: int

    @classmethod
    def largest(cls, n_rows: int, n_labels: int, core_bytes: Callable[[int], float]) -> Self:
        """The largest core whose `core_bytes` fit, which must not fall as it grows.

        Raises MemoryError if even the smallest is too large.
        """
        fewest, most = (min(n_rows, n_labels + n) for n in (FEWEST_SAMPLED, MOST_SAMPLED))
        if not (count := bisect_right(range(fewest, most + 1), memory.room(), key=core_bytes)):
            work = f"labelling {n_rows:,} rows from even a core of {fewest:,}"
            advice = "allow more memory, or give fewer labels"
            raise memory.out_of_memory(core_bytes(fewest), work, advice)
        return cls(n_rows, fewest + count - 1)

    def core(self, labelled: Array, seed: int) -> Core:
        """The labelled rows, and one at random from each stretch of the (maybe sorted) rest."""
        n_free, n_sampled = self.n_rows - len(labelled), self.n_core - len(labelled)
        edges = np.arange(n_sampled + 1) * n_free // max(n_sampled, 1)
        free = np.random.default_rng(seed).integers(edges[:-1], edges[1:])
        skipped = np.searchsorted(labelled - np.arange(len(labelled)), free, side="right")
        return Core(np.union1d(labelled, free + skipped), self.n_rows)


def piece_rows(row_bytes: float) -> int:
    """How many rows of this size to read and label at a time."""
    n_bytes = min(PIECE_SHARE * memory.room(), MOST_PIECE_BYTES)
    return max(int(n_bytes / row_bytes), FEWEST_PIECE_ROWS)
