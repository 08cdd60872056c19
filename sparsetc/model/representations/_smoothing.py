"""Walks over the graph, and every row's principal components averaged by them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, Matrix, rows_per_block
from sparsetc._runtime.stored import StoredRows
from sparsetc._runtime.threads import blas_threads, map_blas_ranges
from sparsetc.linalg._blocks import WIDTHS, multiply, multiply_shifted, new_block, width_for
from sparsetc.linalg._layout import Layout
from sparsetc.model.representations._transforms import Affine, Principal

# Lightly is Z ← 0.7 W Z + 0.3 Z₀, four times. Far is sixteen more steps of Z ← W Z.
MOVING, LIGHT_STEPS, FAR_STEPS = 0.7, 4, 16
MOST_FLOAT32_VALUES = 32_000_000  # larger tables are kept as float16
STAGE = "smoothing over the graph"


class Walk:
    """A random walk along symmetric `links`, which may also stay where it is."""

    def __init__(self, links: Any) -> None:
        W = sp.csr_array(links + sp.diags_array(1e-6 * links.sum(axis=1) + 1e-20), dtype=np.float32)
        self.degrees = W.sum(axis=1)
        W.data /= np.repeat(self.degrees, np.diff(W.indptr))
        layout = Layout(W, factored=False)
        self.matrix, self.order, self.position = layout.walk, layout.order, layout.position

    def spread(self, rows: Array, sources: Array, moving: float, steps: int) -> Array:
        """Σ (moving × W)^t D⁻¹ s, up to t = `steps` and up to a factor, for `sources` on `rows`."""
        degrees = self.degrees[rows, None]
        weighted = sources * (np.median(degrees) / degrees).clip(1e-6, 1e6)
        return self._summed(rows, weighted, moving, steps, 0)

    def around(self, values: Array, moving: float, steps: int) -> Array:
        """The same sum for `values` on all rows, and one more step, in place of `values`."""
        return self._summed(slice(None), values, moving, steps, 1)

    def _summed(self, rows: Any, values: Array, moving: float, steps: int, more: int) -> Array:
        n, d = len(self.order), values.shape[1]
        sums = values if isinstance(rows, slice) else np.empty((n, d), np.float32)
        for first in range(0, d, WIDTHS[-1]):
            columns, width = slice(first, first + WIDTHS[-1]), min(WIDTHS[-1], d - first)
            start, now, spare = (new_block(n, width_for(width), np.float32) for _ in range(3))
            start[self.position[rows], :width] = values[:, columns]
            now[:] = start
            for step in range(1, steps + 1):  # divided by `moving` at each, as in `smooth`
                multiply_shifted(self.matrix, now, np.full(n, moving**-step, "f"), start, spare)
                now, spare = spare, now
            for _ in range(more):
                now, spare = multiply(self.matrix, now, spare), now
            sums[:, columns] = np.take(now, self.position, axis=0, out=spare)[:, :width]
        return sums

    def smooth(self, values: Array, light: Array, far: Array | None = None) -> None:
        """Fill `light` and `far` with averages of `values`, which may be one of those arrays."""
        n, d = values.shape
        for first in range(0, d, WIDTHS[-1]):
            progress.report(STAGE, f"{first / d:.0%}")
            columns, width = slice(first, first + WIDTHS[-1]), min(WIDTHS[-1], d - first)
            start, now, spare = (new_block(n, width_for(width), np.float32) for _ in range(3))
            start[:, :width] = np.take(values[:, columns], self.order, axis=0)
            now[:] = start
            with blas_threads(1):
                # Kept divided by MOVING to the power of the steps, so that W itself serves.
                for step in range(1, LIGHT_STEPS + 1):
                    pull = np.full(n, (1 - MOVING) / MOVING**step, np.float32)
                    multiply_shifted(self.matrix, now, pull, start, spare)
                    now, spare = spare, now
                now *= MOVING**LIGHT_STEPS
                light[:, columns] = np.take(now, self.position, axis=0, out=spare)[:, :width]
                if far is not None:
                    for _ in range(FAR_STEPS):
                        now, spare = multiply(self.matrix, now, spare), now
                    far[:, columns] = np.take(now, self.position, axis=0, out=spare)[:, :width]


@dataclass(frozen=True, eq=False)
class Smoothed:
    """Every row's principal components, averaged over the graph by a short and by a long walk.

    `light` is in the coordinates of `transform`. `far` is centred and half whitened.
    """

    transform: Affine
    light: Matrix
    far: Matrix

    @classmethod
    def of(cls, X: Matrix, transform: Affine, walk: Walk) -> Self:
        shape = X.shape[0], transform(X[:1]).shape[1]
        light, far = new_table(*shape), new_table(*shape)
        _fill(light, transform, X)
        walk.smooth(light, light, far)
        _fill(far, Principal.of(readable(far)).leading(shape[1], 0.25, 1e-3), readable(far))
        return cls(transform, readable(light), readable(far))


def _fill(table: Array, transform: Affine, source: Matrix) -> None:
    def part(start: int, stop: int) -> None:
        points = transform(source[start:stop]).clip(-1e4, 1e4)  # float16 ends at 65,504
        table[start:stop, : points.shape[1]] = points
        table[start:stop, points.shape[1] :] = 0

    width = table.shape[1] if sp.issparse(source) else source.shape[1]
    map_blas_ranges(part, len(table), step=rows_per_block(8 * width), stage=STAGE)


def new_table(n_rows: int, n_columns: int) -> Array:
    is_large = n_rows * n_columns > MOST_FLOAT32_VALUES
    return np.empty((n_rows, n_columns), np.float16 if is_large else np.float32)


def readable(table: Array) -> Matrix:
    return StoredRows(table) if table.dtype == np.float16 else table
