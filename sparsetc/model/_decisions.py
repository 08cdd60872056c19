"""From scores to classes. A row that is not `informed` takes the class of a row that is."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsetc._runtime.matrix import Array, row_blocks
from sparsetc.model._labels import Labels
from sparsetc.model._space import Space
from sparsetc.selection._calibration import balancing_offsets

TILT = 1e-9  # marks the borrowed class of a row that is not informed, and adds no confidence


@dataclass(frozen=True, eq=False)
class Decided:
    """What the prior adds to each class's scores, and each fitted row's class."""

    informed: Array
    offsets: Array
    codes: Array

    @classmethod
    def of(
        cls, space: Space, labels: Labels, scores: Array, shares: Array | None, clamped: Array
    ) -> Self:
        """`shares` is the prior, and `clamped` the rows whose label not even it may overrule."""
        informed = is_informed(scores)
        blank = np.flatnonzero(~informed)
        nearest_informed = space.nearest_among(informed, blank)
        offsets = np.zeros(len(labels.classes))
        if shares is not None:
            sources = np.arange(len(informed))
            sources[blank] = np.where(nearest_informed < 0, blank, nearest_informed)
            offsets = balancing_offsets(scores[sources], shares)
        parts = [(scores[rows] + offsets).argmax(axis=1) for rows in row_blocks(scores)]
        codes = np.concatenate(parts).astype(np.int32)
        codes[clamped] = scores[clamped].argmax(axis=1)
        commonest = labels.counts.argmax()
        codes[blank] = np.where(nearest_informed < 0, commonest, codes[nearest_informed])
        copies, originals = space.alike_copies(labels.rows)
        codes[copies] = codes[originals]
        return cls(informed, offsets, codes)

    def shifted(self, scores: Array, informed: Array, borrowed: Array) -> Array:
        """Values whose largest is the class: scores with the prior, or else the `borrowed` one."""
        decisions = scores + self.offsets
        decisions[~informed] = 0
        decisions[~informed, borrowed[~informed]] = TILT
        return decisions


def is_informed(scores: Array) -> Array:
    """Eq. 3 gives exact zeros where no label reaches a row, and where all of them cancel."""
    return np.asarray(scores.any(axis=1))
