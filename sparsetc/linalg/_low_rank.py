"""A global model on a few thousand features at most, solved exactly by Woodbury's identity.

With h = s² / (s² + λ), R = I − V Vᵀ, where V holds 1/√n and the left singular vectors times
√(2h − h²). Then f = (C y + V a) / (1 + C), where, with κ = C / (1 + C) and L the anchored rows,

    K a = κ V_Lᵀ y,    K = diag(C_u + (1 − h)²) / (1 + C_u) + (κ − κ_u) V_Lᵀ V_L.
"""

from collections.abc import Iterator

import numpy as np
import scipy.linalg

from sparsetc._runtime.matrix import Array, Matrix, rows_per_block
from sparsetc.linalg._direct import cholesky
from sparsetc.linalg._global import GlobalForm
from sparsetc.linalg._spectrum import Spectrum
from sparsetc.linalg._stopping import Stop
from sparsetc.linalg._system import Anchors, Settings, Solution, System

KEPT_VALUES = 30_000_000  # V_L is kept up to this size, and recomputed in blocks beyond it


class LowRankForm(GlobalForm):
    def __init__(self, spectrum: Spectrum, ridge: float) -> None:
        self._spectrum, self.ridge = spectrum, ridge
        self.n_rows = spectrum.X.shape[0]

    def _coefficients(self, values: Array) -> Array:
        return self._spectrum.correlate(values) / (self._spectrum.squares + self.ridge)[:, None]

    def _combine(self, rows: Matrix, coefficients: Array) -> Array:
        return self._spectrum.combine(rows, coefficients)

    def _centred_hat(self) -> Array:
        coordinates = self._spectrum.coordinates(self._spectrum.X)
        return coordinates / (self._spectrum.squares + self.ridge) @ coordinates.T

    def system(self, anchors: Anchors, settings: Settings) -> System:
        return LowRankSystem(self._spectrum, self.ridge, anchors)


class LowRankSystem(System):
    def __init__(self, spectrum: Spectrum, ridge: float, anchors: Anchors) -> None:
        super().__init__(anchors)
        self.spectrum = spectrum
        misses = ridge / (spectrum.squares + ridge)  # 1 − h
        self.scales = np.sqrt((1 + misses) / (spectrum.squares + ridge))
        self.constant = spectrum.X.shape[0] ** -0.5
        self.kappa = 1 / (1 + 1 / anchors.C)
        self.kept: list[tuple[slice, Array]] = []
        if len(anchors.rows) * len(misses) <= KEPT_VALUES:
            self.kept = list(self._blocks())
        self.prior = (anchors.C_u + np.append(0.0, misses**2)) / (1 + anchors.C_u)
        self.delta = self.kappa - anchors.C_u / (1 + anchors.C_u)
        gram = sum(block.T @ block for _, block in self._blocks())
        self.factor = cholesky(np.diag(self.prior) + self.delta * gram)

    def _blocks(self) -> Iterator[tuple[slice, Array]]:
        """V_L, a range of anchored rows at a time."""
        if self.kept:
            yield from self.kept
            return
        step = rows_per_block(self.spectrum.features.n_features)
        for start in range(0, len(self.anchors.rows), step):
            rows = self.spectrum.X[self.anchors.rows[start : start + step]]
            columns = (
                np.full(rows.shape[0], self.constant),
                self.spectrum.coordinates(rows) * self.scales,
            )
            yield slice(start, start + step), np.column_stack(columns)

    def _fit(self, targets: Array) -> tuple[Array, Array]:
        """a, and V_L a. The second round wins back the digits that forming K lost."""
        a = np.zeros((len(self.prior), targets.shape[1]))
        for _ in range(2):
            residual = -self.prior[:, None] * a
            for rows, block in self._blocks():
                residual += block.T @ (self.kappa * targets[rows] - self.delta * (block @ a))
            a += scipy.linalg.cho_solve((self.factor, True), residual, check_finite=False)
        return a, np.vstack([block @ a for _, block in self._blocks()])

    def solve(
        self, targets: Array, start: Array | None = None, stop: Stop | None = None
    ) -> Solution:
        a, fitted = self._fit(targets)
        scores = self.spectrum.combine(self.spectrum.X, self.scales[:, None] * a[1:])
        scores += self.constant * a[0]
        scores /= 1 + self.anchors.C_u
        scores[self.anchors.rows] = self.kappa * targets + (1 - self.kappa) * fitted
        return Solution(scores, self.kappa * (targets - fitted))

    def forces(self, targets: Array, start: Array | None = None) -> tuple[Array, bool]:
        return self.kappa * (targets - self._fit(targets)[1]), True

    def stiffness(self, anchors: Array) -> tuple[Array, bool]:
        leverages = [
            np.square(scipy.linalg.solve_triangular(self.factor, block.T, lower=True)).sum(axis=0)
            for _, block in self._blocks()
        ]
        return self.kappa * (1 - self.kappa * np.concatenate(leverages)[anchors]), True
