"""What every solver of (R + C) f = C y is given, and what it answers.

Leave-one-out is written in terms of the *forces* g = C (y − f) = R f on the anchored rows, and of
their *stiffness* s_i = C − C² m_ii, the force that a unit target at row i alone exerts there.
Unlike eq. 24's own terms, both keep their precision for a large C, and exist for an infinite one.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array
from sparsetc.linalg._stopping import Stop

SOLVERS = ("auto", "direct", "cg", "amg")
DENSE_ROWS = 2000  # a Cholesky factorisation of this size takes about 50 ms


@dataclass(frozen=True)
class Anchors:
    """The diagonal matrix C of eq. 2: `C` on `rows`, ascending, and `C_u` on every other row.

    Each is a number. For a sparse R, `C` may also have one for each of `rows`, and `C_u` one for
    each of all rows.

    With `holds_traps`, the other rows of traps get a little more than `C_u`: see `_traps`.
    """

    rows: Array
    C: Any
    C_u: Any
    holds_traps: bool = False

    @property
    def clamped(self) -> bool:
        return bool(np.isinf(self.C).all())

    @property
    def are_uniform(self) -> bool:
        return np.ndim(self.C) == np.ndim(self.C_u) == 0

    def free_weight(self, diagonal: Array) -> Array:
        """R_ii / (R_ii + C): how far an anchored row follows its neighbours, not its target."""
        return diagonal / (diagonal + self.C)


@dataclass(frozen=True)
class Settings:
    """A `tol` of None stops when the answer has settled; a number is a relative residual."""

    solver: str = "auto"
    tol: float | None = None
    max_iter: int | None = None


@dataclass(frozen=True)
class Solution:
    """If the forces are `rough`, `System.forces` must improve them before they are divided.

    `scores` is None where only the forces were wanted.
    """

    scores: Array | None
    forces: Array
    converged: bool = True
    n_iter: int = 1
    rough: bool = False

    def parts(self) -> list[Array]:
        """What is linear in the targets."""
        return [part for part in (self.scores, self.forces) if part is not None]


class System(ABC):
    """R + C, prepared once for any number of targets, which are given on the anchored rows only."""

    block_width = 256

    def __init__(self, anchors: Anchors) -> None:
        self.anchors = anchors

    @abstractmethod
    def solve(
        self, targets: Array, start: Array | None = None, stop: Stop | None = None
    ) -> Solution:
        """Eq. 3. An iterative solver begins at the scores `start`, and ends as `stop` says."""

    def forces(self, targets: Array, start: Array | None = None) -> tuple[Array, bool]:
        """The forces alone, and whether they converged."""
        solution = self.solve(targets, start)
        return solution.forces, solution.converged

    def exact_is_cheap(self) -> bool:
        """Whether `stiffness` of every anchored row costs no more than a few solves."""
        return True

    def stiffness(self, anchors: Array) -> tuple[Array, bool]:
        """s_i for these positions in `anchors.rows`, and whether it converged."""
        values, converged = np.empty(len(anchors)), True
        for first in range(0, len(anchors), self.block_width):
            progress.report("leave-one-out", f"{first:,} of {len(anchors):,} exact rows")
            chosen = anchors[first : first + self.block_width]
            own = chosen, np.arange(len(chosen))
            units = np.zeros((len(self.anchors.rows), len(chosen)))
            units[own] = 1
            forces, done = self.forces(units)
            values[first : first + len(chosen)], converged = forces[own], converged and done
        return values, converged
