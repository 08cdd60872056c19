"""The core of rows that are too many to fit: every labelled row, and a sample of the others."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sparsetc._runtime import memory
from sparsetc._runtime.matrix import Array
from sparsetc.model._decisions import Decided

FEWEST_SAMPLED = 5000  # a sparser sample would be a poor graph, passed off as the data's
MOST_SAMPLED = 1_000_000  # more gains little, and every other row must search it
ADVICE = "allow more memory, or give fewer labels"


@dataclass(frozen=True, eq=False)
class AllRows:
    """The results of the core's rows and of all the others, in their own order."""

    scores: Array
    reached: Array
    novelty: Array
    decided: Decided


@dataclass(frozen=True, eq=False)
class Core:
    """The fitted `rows` among `n_rows`. The command line writes `results` to a file instead."""

    rows: Array
    n_rows: int
    results: AllRows | None = None


def core_size(bytes_for: Callable[[int], float], n_rows: int, n_labels: int) -> int:
    """The most rows that fit, where `bytes_for` never falls as they grow."""
    sizes = range(min(n_rows, n_labels + FEWEST_SAMPLED), min(n_rows, n_labels + MOST_SAMPLED) + 1)
    if not (count := bisect_right(sizes, memory.room(), key=bytes_for)):
        work = f"labelling {n_rows:,} rows from even a core of {sizes[0]:,}"
        raise memory.out_of_memory(bytes_for(sizes[0]), work, ADVICE)
    return sizes[count - 1]


def core_rows(n_rows: int, labelled: Array, size: int, seed: int) -> Array:
    """The labelled rows, and one at random from each stretch of the rest, which may be sorted."""
    n_free, n_sampled = n_rows - len(labelled), size - len(labelled)
    edges = np.arange(n_sampled + 1) * n_free // max(n_sampled, 1)
    free = np.random.default_rng(seed).integers(edges[:-1], edges[1:])
    skipped = np.searchsorted(labelled - np.arange(len(labelled)), free, side="right")
    return np.union1d(labelled, free + skipped)
