"""Preconditioned conjugate gradients on one block of columns, in one precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.linalg._blocks import advance, new_block, redirect, width_for
from sparsetc.linalg._layout import Operator
from sparsetc.linalg._multigrid import Multigrid, NoCoarseSpace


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
        self.shift, self.jacobi = prepared.shift.astype(dtype), prepared.jacobi.astype(dtype)
        self.x, self.r, self.p, self.q, self.spare = (new_block(n, width, dtype) for _ in range(5))
        self.coarse = new_block(prepared.coarse.basis.shape[1], width, dtype)
        self.guess = np.zeros((len(targets), width), dtype)
        self.guess[:, : self.n_columns] = (1 - prepared.free_weight)[:, None] * targets
        self._load()
        self.first_norms = self.norms = self._measure()[0]
        self.energy = np.zeros(width)
        self.active = np.ones(width, bool)

    def move_to(self, scores: Array) -> None:
        """Continue from these scores, on the rows that are free."""
        self.x[:, : self.n_columns] = scores
        self.x[self.prepared.anchored] -= self.guess
        self.x[self.jacobi == 0] = 0
        self.check()

    def step(self) -> bool:
        """One iteration on the `active` columns. False if rounding has broken the recurrence."""
        last = self.energy
        self.energy = self.scaled + self.prepared.coarse.correct(self.r, self.coarse)
        keep = np.divide(self.energy, last, out=np.zeros_like(last), where=self.active & (last > 0))
        redirect(keep, self.p, self.jacobi, self.r, self.prepared.coarse.basis, self.coarse)
        curvature = self.operator.apply(self.p, self.shift, self.spare, self.q)
        if not (np.isfinite(curvature) & (curvature > 0) & (self.energy > 0))[self.active].all():
            return False
        self._measure(np.divide(self.energy, curvature, out=np.zeros_like(last), where=self.active))
        return True

    def check(self) -> Array:
        """Replace the recurrence's residual by the true one, and restart. Returns the forces."""
        rows = self.prepared.anchored
        forces = self._load()
        self.operator.apply(self.x, self.shift, self.spare, self.q)
        forces += self.q[rows] - self.shift[rows, None] * self.x[rows]
        self.r -= self.q
        self._measure()
        self.energy = np.zeros_like(self.energy)
        # One Jacobi step on the anchored rows takes their own residual out of the forces.
        return (forces + self.prepared.free_weight[:, None] * self.r[rows])[:, : self.n_columns]

    def scores(self) -> Array:
        """Ends the iteration."""
        self.x[self.prepared.anchored] += self.guess
        return self.x[:, : self.n_columns]

    def _load(self) -> Array:
        """Set r to the right-hand side, and return R @ guess on the anchored rows."""
        rows = self.prepared.anchored
        self.p.fill(0)
        self.p[rows] = -self.guess
        self.operator.apply(self.p, np.zeros_like(self.shift), self.spare, self.r)
        self.p[rows] = 0
        self.guess_forces = -self.r[rows].astype(np.float64)
        self.r[rows] += self.prepared.diagonal[:, None] * self.guess
        return self.guess_forces.copy()

    def _measure(self, step: Array | None = None) -> tuple[Array, Array]:
        step = np.zeros(self.x.shape[1]) if step is None else step
        plain, self.scaled = advance(step, self.p, self.q, self.x, self.r, self.jacobi)
        self.norms = np.sqrt(plain)
        return self.norms, self.scaled
