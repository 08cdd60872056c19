"""`Walk`: a random walk along a graph's links, and the averages that it takes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.threads import map_ranges
from sparsetc.linalg._blocks import WIDTHS, multiply, new_block, width_for
from sparsetc.linalg._layout import Layout

# Lightly is Z ← 0.7 W Z + 0.3 Z₀, four times. Far is sixteen more steps of Z ← W Z.
MOVING, LIGHT_STEPS, FAR_STEPS = 0.7, 4, 16


class Walk:
    """It follows symmetric `links`, or the `one_way` ones in both directions.

    A row with no link stays where it is. Row i of `matrix`, and of a block, is row `order[i]`,
    which keeps neighbours close in memory; unless it is given, it is found from the links.
    """

    def __init__(self, links: Any, order: Array | None = None, *, one_way: bool = False) -> None:
        layout = Layout(links, False, order)
        self.order, self.position = layout.order, layout.position
        self.components = layout.components
        W = layout.walk + layout.walk.T if one_way else layout.walk
        degrees = W @ np.ones(len(self.order), np.float32)
        if (is_alone := degrees < 1e-20).any():
            W = sp.csr_array(W + sp.diags_array(is_alone * np.float32(1e-20)))
            degrees[is_alone] += 1e-20
        W.data /= np.repeat(degrees, np.diff(W.indptr))
        self.matrix, self.degrees = W, degrees[self.position]

    def spread(self, rows: Array, sources: Array, moving: float, steps: int) -> Array:
        """Σ (moving × W)^t D⁻¹ s, up to t = `steps` and up to a factor, for `sources` on `rows`."""
        degrees = self.degrees[rows, None]
        weighted = sources * (np.median(degrees) / degrees).clip(1e-6, 1e6)
        sums = np.empty((len(self.order), sources.shape[1]), np.float32)
        for columns, start, now, spare in self._blocks(rows, weighted):
            self._put(self._summed(start, moving, 1, steps, now, spare), sums[:, columns])
        return sums

    def around(self, values: Array, moving: float, steps: int) -> Array:
        """The same sum for `values` on all rows, and one more step, in place of `values`."""
        for columns, start, now, spare in self._blocks(slice(None), values):
            self._summed(start, moving, 1, steps, now, spare)
            self._put(multiply(self.matrix, now, spare), values[:, columns])
        return values

    def smooth(self, values: Array, light: Array, far: Array | None = None) -> None:
        """Fill `light` and `far` with averages of `values`."""
        for columns, start, now, spare in self._blocks(slice(None), values):
            self._put(self.lightly(start, now, spare), light[:, columns])
            if far is not None:
                self._put(self.filtered(now, np.zeros(FAR_STEPS), start, spare), far[:, columns])

    def lightly(self, block: Array, out: Array, spare: Array) -> Array:
        return self._summed(block, MOVING, 1 - MOVING, LIGHT_STEPS, out, spare)

    def filtered(self, block: Array, roots: Array, out: Array, spare: Array) -> Array:
        """Π (W − root) / (1 − root) times the block."""
        for root, target in zip(roots, _in_turn(len(roots), out, spare), strict=True):
            block = multiply(self.matrix, block, target, 1 / (1 - root), (root / (root - 1), block))
        return out

    def _summed(
        self, start: Array, moving: float, pull: float, steps: int, out: Array, spare: Array
    ) -> Array:
        """Z ← moving × W Z + pull × start, from Z = start."""
        block = start
        for target in _in_turn(steps, out, spare):
            block = multiply(self.matrix, block, target, moving, (pull, start))
        return out

    def _blocks(self, rows: Any, values: Array) -> Iterator[tuple[slice, Array, Array, Array]]:
        """Some columns, a block that holds them on the `rows`, and two blocks to work in."""
        for first in range(0, values.shape[1], WIDTHS[-1]):
            own = values[:, (columns := slice(first, first + WIDTHS[-1]))]
            shape = len(self.order), width_for(own.shape[1])
            start, now, spare = (new_block(*shape, np.float32) for _ in range(3))
            start[self.position[rows], : own.shape[1]] = own
            yield columns, start, now, spare

    def _put(self, block: Array, out: Array) -> None:
        def part(start: int, stop: int) -> None:
            out[start:stop] = block.take(self.position[start:stop], axis=0)[:, : out.shape[1]]

        map_ranges(part, len(out))


def _in_turn(steps: int, last: Array, other: Array) -> list[Array]:
    """The block that each step writes, so that none writes what it reads."""
    return [other if left % 2 else last for left in reversed(range(steps))]
