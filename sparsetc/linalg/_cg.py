"""Preconditioned conjugate gradients on one block of columns, in one precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.linalg._blocks import new_block, width_for
from sparsetc.linalg._layout import Operator
from sparsetc.linalg._multigrid import Multigrid, NoCoarseSpace
from sparsetc.linalg._passes import Passes


@dataclass(frozen=True)
class Prepared:
    """R + C in the layout's order. `jacobi` is 0 on the rows that are fixed."""

    anchored: Array
    shift: Array
    jacobi: Array
    free_weight: Array
    diagonal: Array  # of R, on the anchored rows
    coarse: Multigrid | NoCoarseSpace


class ConjugateGradients:
    """The unknown `x` is f less a first guess on the anchored rows, so a huge C loses no digits."""

    def __init__(self, prepared: Prepared, operator: Operator, targets: Array, dtype: Any) -> None:
        self.prepared, self.operator = prepared, operator
        self.n_columns = targets.shape[1]
        n, width = len(prepared.shift), width_for(self.n_columns)
        self.passes = Passes(
            operator, prepared.shift, prepared.jacobi, prepared.coarse.basis, width
        )
        self.x, self.r, self.p = (new_block(n, width, dtype) for _ in range(3))
        self.coarse = new_block(prepared.coarse.basis.shape[1], width, dtype)
        self.guess = np.zeros((len(targets), width), dtype)
        self.guess[:, : self.n_columns] = (1 - prepared.free_weight)[:, None] * targets
        self._load()
        self.first_norms = self.norms
        self.energy = np.zeros(width)
        self.active = np.ones(width, bool)

    def move_to(self, scores: Array) -> None:
        """Continue from these scores, on the rows that are free."""
        self.x[:, : self.n_columns] = scores
        self.x[self.prepared.anchored] -= self.guess
        self.x[self.passes.jacobi == 0] = 0
        self.check()

    def step(self) -> bool:
        """One iteration on the `active` columns. False if rounding has broken the recurrence."""
        last = self.energy
        self.energy = self.scaled + self.prepared.coarse.correct(self.loads, self.coarse)
        keep = np.divide(self.energy, last, out=np.zeros_like(last), where=self.active & (last > 0))
        self.passes.redirect(keep, self.p, self.r, self.coarse)
        curvature = self.passes.apply(self.p)
        if not (np.isfinite(curvature) & (curvature > 0) & (self.energy > 0))[self.active].all():
            return False
        step = np.divide(self.energy, curvature, out=np.zeros_like(last), where=self.active)
        self._advance(step, step, self.p)
        return True

    def check(self) -> Array:
        """Replace the recurrence's residual by the true one, and restart. Returns the forces."""
        rows = self.prepared.anchored
        self.p.fill(0)
        self.r.fill(0)
        self._load()
        self.passes.apply(self.x)
        forces = self.guess_forces + self._forces()
        self._advance(1, 0, self.x)
        self.energy = np.zeros_like(self.energy)
        # One Jacobi step on the anchored rows takes their own residual out of the forces.
        return (forces + self.prepared.free_weight[:, None] * self.r[rows])[:, : self.n_columns]

    def scores(self) -> Array:
        """Ends the iteration."""
        self.x[self.prepared.anchored] += self.guess
        return self.x[:, : self.n_columns]

    def _load(self) -> None:
        """From zeros in p and r: r is the right-hand side, and `guess_forces` is R @ guess."""
        rows = self.prepared.anchored
        self.p[rows] = self.guess
        self.passes.apply(self.p)
        self.p[rows] = 0
        self.guess_forces = self._forces()
        self.r[rows] = self.prepared.diagonal[:, None] * self.guess
        self._advance(1, 0, self.p)

    def _forces(self) -> Array:
        """On the anchored rows, R times the block that was last applied."""
        rows, spare = self.prepared.anchored, self.passes.spare
        forces = self.operator.outer[rows] @ spare if self.operator.factored else spare[rows]
        return forces.astype(np.float64)

    def _advance(self, for_r: Array | float, for_x: Array | float, p: Array) -> None:
        steps = np.empty((2, p.shape[1]))
        steps[0], steps[1] = for_r, for_x
        plain, self.scaled, self.loads = self.passes.advance(steps, p, self.x, self.r)
        self.norms = np.sqrt(plain)
