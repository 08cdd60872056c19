"""What the heads share: their interface, their folds, and scoring many rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sparsetc._runtime.grouping import ranks_within
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.threads import map_blas_ranges

ROWS_PER_BLOCK = 256  # their kernel values stay in the second-level cache


class Head(Protocol):
    def scores(self, rows: Matrix) -> Array:
        """A column for each class. Zero is no evidence for or against it."""


@dataclass(frozen=True)
class Given:
    """For rows that are scores already."""

    def scores(self, rows: Matrix) -> Array:
        return np.asarray(rows, np.float32)


@dataclass(frozen=True, eq=False)
class Trained:
    """A head, and for each row that it learnt from, the scores that it has without that label."""

    head: Head
    withheld: Array


def one_hot(codes: Array, n_classes: int) -> Array:
    return (codes[:, None] == np.arange(n_classes)).astype(np.float32)


def shares_of_others(targets: Array) -> Array:
    """Leaving a row out tilts the classes' shares against its own, so it is measured from these."""
    return (targets.sum(axis=0) - targets) / (len(targets) - 1)


def stratified_folds(codes: Array, n_folds: int, seed: int) -> Array:
    """Each row's fold. A class's only row is in none, −1, since the class would go with it."""
    order = np.lexsort((np.random.default_rng(seed).random(len(codes)), codes))
    folds = np.empty(len(codes), np.intp)
    folds[order] = np.arange(len(codes)) % n_folds
    return np.where(np.bincount(codes)[codes] > 1, folds, -1)


def stratified_sample(codes: Array, size: int, seed: int, fewest: int = 3) -> Array:
    """Ascending positions: `fewest` of each class as far as `size` allows, and others at random."""
    luck = np.random.default_rng(seed).random(len(codes))
    order = np.lexsort((luck, np.minimum(ranks_within(codes, luck), fewest)))
    return np.sort(order[: max(size, codes.max() + 1)])


def in_blocks(
    scores: Callable[[Matrix], Array], source: Matrix, rows: Array | None, out: Array
) -> Array:
    """Add the scores of these rows of `source`, or of all, to `out`, on all cores."""

    def add(start: int, stop: int) -> None:
        for first in range(start, stop, ROWS_PER_BLOCK):
            block = slice(first, min(first + ROWS_PER_BLOCK, stop))
            out[block] += scores(source[block if rows is None else rows[block]])

    stage = "scoring the rows" if rows is None else None
    map_blas_ranges(add, len(out), step=4 * ROWS_PER_BLOCK, stage=stage)
    return out
