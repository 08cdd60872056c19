"""Eq. 3 through G = (R + C_u I)⁻¹, which leaves one unknown for each anchored row.

With ρ = (C − C_u) / C, the scores are G w, where (I / C + ρ G_LL) w = y on the anchored rows.
"""

import numpy as np
import scipy.linalg

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.threads import factorising
from sparsetc.linalg._direct import cholesky
from sparsetc.linalg._stopping import Stop
from sparsetc.linalg._system import Anchors, Solution, System


class DenseGreen:
    def __init__(self, factor: Array) -> None:
        with factorising(len(factor)):
            lower = scipy.linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        self.matrix = np.ascontiguousarray(lower + np.tril(lower, -1).T)

    def block(self, rows: Array) -> Array:
        return self.matrix[np.ix_(rows, rows)]

    def spread(self, rows: Array, loads: Array) -> Array:
        return (loads.T @ self.matrix[rows]).T


class GreenSystem(System):
    def __init__(self, green: DenseGreen, anchors: Anchors) -> None:
        super().__init__(anchors)
        self.green = green
        self.block = green.block(anchors.rows)
        matrix = (1 - anchors.C_u / anchors.C) * self.block + np.eye(len(self.block)) / anchors.C
        self.factor = cholesky(matrix), True

    def solve(
        self, targets: Array, start: Array | None = None, stop: Stop | None = None
    ) -> Solution:
        loads = scipy.linalg.cho_solve(self.factor, targets, check_finite=False)
        scores = self.green.spread(self.anchors.rows, loads)
        if self.anchors.clamped:
            scores[self.anchors.rows] = targets
        return Solution(scores, loads - self.anchors.C_u * scores[self.anchors.rows])

    def forces(self, targets: Array, start: Array | None = None) -> tuple[Array, bool]:
        loads = scipy.linalg.cho_solve(self.factor, targets, check_finite=False)
        return loads - self.anchors.C_u * (self.block @ loads), True
