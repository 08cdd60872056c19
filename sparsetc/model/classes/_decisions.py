"""`Decided`: each row's class, and what is added to the scores to decide it."""

from dataclasses import dataclass

import numpy as np

from sparsetc._runtime.matrix import Array

TILT = 1e-9  # marks the borrowed class of a row that is not informed, and adds no confidence


@dataclass(frozen=True, eq=False)
class Decided:
    """`offsets` are what the class prior adds to each class's scores.

    A row that is not `informed` has only zero scores, and borrows the class of a row that is.
    """

    informed: Array
    offsets: Array
    codes: Array

    def shifted(self, scores: Array, informed: Array, borrowed: Array) -> Array:
        """Values whose largest is the class: scores with the prior, or else the `borrowed` one."""
        decisions = scores + self.offsets
        decisions[~informed] = 0
        decisions[~informed, borrowed[~informed]] = TILT
        return decisions


def is_informed(scores: Array) -> Array:
    """Which rows have a score other than zero.

    Eq. 3 gives exact zeros where no label reaches a row, and where all of them cancel.
    """
    return np.asarray(scores.any(axis=1))
